"""Why an edit was made: the few passages of its conversation that say so, word for word."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from apx_ls.blame.recorded_edits import RecordedEdit
from apx_ls.blame.requests import Requests
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.secrets.scanning import shortened

ROOM = 900
"""Characters: with their headings, about what a person reads at a glance."""
_LONGEST = 300
_SHORTEST = 60
_EXCHANGES = 6
_MOST_READ = 30_000
"""Characters of one text. What is longer was pasted, not written."""
_TELLING_WORDS = 15

_FENCE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#{1,6} |\*\*[^*]{1,80}\*\*:?$")
_ITEM = re.compile(r"(?:#+ |\*\*|\| *)?#?(\d{1,2})(?:[.):]| *\|)|[-*•|] ")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])|\n")
_WORD = re.compile(r"[^\W\d]\w{2,}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")
_CAUSE = re.compile(
    r"\b(?:because|since|so that|so (?:we|it|the|they)|otherwise|instead of|rather than|without|"
    r"(?:root )?caus\w+|problem|issue|bug|gap|why|reason|prevents?|avoids?|ensures?|allows?|"
    r"breaks?|broken|fails?|wrong|incorrect\w*|missing|never|silently|stale|duplicat\w+|"
    r"currently|but|would|should\w*|needs?|must|can't|cannot|\w+n't)\b"
)
_PURPOSE = re.compile(r"context|problem|why|cause|background|motivation|goal|overview|bug|issue\b")
_ROUTINE = re.compile(
    r"\W*(?:(?:now|next|first|good|great|perfect|ok|okay|done)\W+)*"
    r"(?:let me|let's|i'll|i will|i need to|i'm (?:going|now)|now\b|want me|would you like|shall i)"
)
_STATUS = re.compile(
    r"\b(?:tests?|checks?|lint|build|ci)\b[^.\n]{0,30}\b(?:pass\w*|clean|green|succe\w+)"
)
_FILLER = frozenset(
    [
        "the",
        "and",
        "for",
        "that",
        "this",
        "with",
        "from",
        "are",
        "was",
        "not",
        "but",
        "you",
        "can",
        "all",
        "has",
        "have",
        "will",
        "now",
        "let",
        "use",
        "new",
        "its",
        "our",
        "also",
        "into",
        "when",
        "then",
        "than",
        "they",
        "them",
        "there",
        "what",
        "which",
        "would",
        "should",
        "could",
        "just",
        "yes",
        "yeah",
        "okay",
        "please",
        "sure",
        "ahead",
        "lets",
        "continue",
        "good",
        "thanks",
        "thank",
        "sounds",
        "looks",
    ]
)


class Passage(NamedTuple):
    message: Message
    """It holds the text, and its author is the speaker."""
    text: str
    place: tuple[int, int]
    """Sorts the passages of one message as they were said."""


class _Piece:
    """A paragraph, a list's item or a few sentences."""

    def __init__(self, text: str, start: int, heading: str, number: str) -> None:
        self.text, self.start, self.heading, self.number = text, start, heading, number

    @cached_property
    def terms(self) -> set[str]:
        return _terms(self.text)

    @cached_property
    def explains(self) -> float:
        """How much it reads as a reason, whatever it is about."""
        text = self.text.lower()
        causes = min(len(set(_CAUSE.findall(text))), 3)
        routine = bool(_ROUTINE.match(text)) + bool(_STATUS.search(text))
        return 0.3 * causes - 0.4 * routine - 0.8 * max(1 - len(self.terms) / 8, 0)


class _Candidate(NamedTuple):
    passage: Passage
    piece: _Piece
    prior: float
    """What its place in the conversation says for it."""


class Reasons:
    """Made for one job. It splits each text once."""

    def __init__(self, log: Log, requests: Requests) -> None:
        self._log, self._requests = log, requests
        self._pieces: dict[str, list[_Piece]] = {}

    def of(self, reply: Message, edits: Sequence[RecordedEdit], room: int = ROOM) -> list[Passage]:
        """Best first, in about `room` characters. `edits` are the reply's that are asked about."""
        candidates = list(self._candidates(reply, edits))
        scores = _scores(candidates, edits)
        chosen: list[_Candidate] = []
        for at in sorted(range(len(candidates)), key=lambda at: -scores[at]):
            each = candidates[at]
            if chosen and len(each.piece.text) > room:
                continue
            if chosen and scores[at] < 0.5:
                break
            if not any(_repeats(each.piece, other.piece) for other in chosen):
                chosen.append(each)
                room -= len(each.piece.text)
        return [each.passage for each in chosen]

    def _candidates(self, reply: Message, edits: Sequence[RecordedEdit]) -> Iterator[_Candidate]:
        steps = [step["id"] for step in reply.trace or ()]
        at = min((steps.index(edit.change.step["id"]) for edit in edits), default=len(steps))
        time = max((edit.time for edit in edits), default=reply.time)
        before = sum(remark.after_steps <= at for remark in reply.remarks)
        for number, (text, _) in enumerate(reply.remarks):
            away = before - 1 - number
            yield from self._from(reply, number, text, 0.6 * 0.85**away if away >= 0 else -0.1)
        yield from self._from(reply, len(reply.remarks), reply.body, 0.4)
        weight, picked = 1.0, set[str]()
        for message in self._before(reply):
            if message.is_interjection:
                if message.time <= time:
                    yield from self._from(message, 0, message.body, weight + 0.5)
            elif message.is_prompt:
                telling = _length(message.body) > _TELLING_WORDS
                yield from self._from(message, 0, message.body, weight + 0.3 * telling)
                picked = set() if telling else set(re.findall(r"\b\d\d?\b", message.body))
                weight -= 0.5 if telling else 0.15
            else:
                for number, (text, _) in enumerate(message.remarks):
                    yield from self._from(message, number, text, weight - 0.8)
                last = len(message.remarks)
                yield from self._from(message, last, message.body, weight - 0.25, picked)

    def _before(self, reply: Message) -> Iterator[Message]:
        """Newest first. A subagent's conversation goes on in the one that started it."""
        prompts, last = 0, reply
        for session in dict.fromkeys(
            m.session for m in [reply, *self._requests.behind(reply)[::-1]]
        ):
            with closing(find(self._log, where(session=session, until=last.time))) as found:
                for message in found:
                    spoken = message.type in ("user", "agent") and not message.is_rewound
                    if spoken and message.order < reply.order:
                        yield (last := message)
                        prompts += message.is_prompt and not message.is_interjection
                    if prompts == _EXCHANGES:
                        return

    def _from(
        self, message: Message, part: int, text: str, prior: float, picked: Iterable[str] = ()
    ) -> Iterator[_Candidate]:
        if text not in self._pieces:
            self._pieces[text] = list(_split(text[:_MOST_READ]))
        heading = None
        for number, piece in enumerate(self._pieces[text]):
            opens = piece.heading != heading and bool(_PURPOSE.search(piece.heading))
            heading = piece.heading
            bonus = 0.5 * opens + 0.6 * (piece.number in picked)
            if message.is_prompt:
                bonus -= 0.6 * (1 - 0.7**number)
            passage = Passage(message, piece.text, (part, piece.start))
            yield _Candidate(passage, piece, prior + bonus)


def _scores(candidates: list[_Candidate], edits: Sequence[RecordedEdit]) -> list[float]:
    """Words that a passage shares with the edits count by how rare they are in the conversation."""
    wanted: set[str] = set()
    for change in (edit.change for edit in edits):
        changed = set(change.new.split("\n")) ^ set(change.old.split("\n"))
        wanted |= _terms(
            "\n".join([PurePosixPath(change.path).stem, *sorted(changed)])[:_MOST_READ]
        )
    counts = Counter(term for each in candidates for term in each.piece.terms & wanted)
    rarity = {term: math.log(1 + len(candidates) / count) for term, count in counts.items()}
    shared = [
        math.fsum(rarity[term] for term in each.piece.terms & wanted)
        / math.sqrt(len(each.piece.terms) + 10)
        for each in candidates
    ]
    most = max(shared, default=0) or 1
    return [
        each.prior + each.piece.explains + 1.3 * share / most
        for each, share in zip(candidates, shared, strict=True)
    ]


def _repeats(one: _Piece, other: _Piece) -> bool:
    return len(one.terms & other.terms) >= 0.7 * len(one.terms)


def _length(text: str) -> int:
    """In words, of which two characters make one in a script without spaces."""
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def _terms(text: str) -> set[str]:
    """Each name, and the openings of the words that it is made of."""
    terms: set[str] = set()
    for word in set(_WORD.findall(text)):
        if _UNSPACED.search(word):
            terms.update(word[at : at + 2] for at in range(len(word) - 1))
            continue
        parts = [part.lower() for part in _PART.findall(word)]
        terms.update(p.removesuffix("s")[:6] for p in parts if len(p) > 2 and p not in _FILLER)
        if len(parts) > 1:
            terms.add("".join(parts))
    return terms


def _split(text: str) -> Iterator[_Piece]:
    """Headings and fenced code are left out. A short piece takes in the next, as far as it fits."""
    prose = _FENCE.sub(lambda found: "#".ljust(len(found[0])), text)
    heading = number = ""
    start = end = 0
    for line in re.finditer(r"\S.*", prose):
        is_break, item = _HEADING.match(line[0]), _ITEM.match(line[0])
        apart = item or prose.count("\n", end, line.start()) > 1
        is_whole = end - start >= _SHORTEST and text[start:end].rstrip("*\r")[-1] != ":"
        if is_break or (item and item[1] and number) or (apart and is_whole):
            yield from _cut(text, start, end, heading, number)
            start = end
        if item and item[1]:
            number = item[1]
        elif is_break and line[0].strip() != "#":
            number = ""
        if is_break:
            heading = line[0].lower() if line[0].strip() != "#" else heading
            if not item:
                start = end = line.end()
                continue
        start, end = line.start() if start == end else start, line.end()
    yield from _cut(text, start, end, heading, number)


def _cut(text: str, start: int, end: int, heading: str, number: str) -> Iterator[_Piece]:
    """Between sentences, where it is too long."""
    while start < end:
        stop = end
        if end - start > _LONGEST:
            ends = [found.end() for found in _SENTENCE_END.finditer(text, start + 1, end)]
            fitting = [at for at in ends if start + _SHORTEST <= at <= start + _LONGEST]
            stop = max(fitting, default=min([at for at in ends if at > start + _LONGEST] + [end]))
        if words := text[start:stop].strip():
            yield _Piece(shortened(words, _LONGEST + 100), start, heading, number)
        start = stop
