"""Why an edit was made: the few passages of its conversation that say so, word for word."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from apx_ls.blame.recorded_edits import RecordedEdit
from apx_ls.blame.requests import Requests
from apx_ls.clock import DAY
from apx_ls.db.find import find, newest
from apx_ls.db.query import where
from apx_ls.db.titles import plan_named
from apx_ls.home.forgotten import generation
from apx_ls.log.message import NO_ANSWER, Message
from apx_ls.log.project_log import Log
from apx_ls.secrets.scanning import shortened

ROOM = 850
"""Characters: with their headings, about what a person reads at a glance."""
_MOST_PASSAGES = 5
_LEAST_SCORE = 0.5
_MOST_INTERJECTIONS = 3
_LONGEST, _SHORTEST = 300, 90
_EXCHANGES = 8
_COMPARED = 30
_MOST_READ = 30_000
"""Characters of one text. What is longer was pasted, not written."""
_TELLING_WORDS = 15
"""A prompt of no more words seldom gives a reason: it takes up what was said before."""

_PLAN_FOOTER = "\nIf you need specific details from before exiting plan mode"
"""Claude Code adds it to a plan."""
_FENCE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_LINE = re.compile(r"\S.*")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]{1,80}\*\*:?$")
_ITEM = re.compile(r"(?:#+ |\*\*|\| *)?#?(\d{1,2})(?:[.):]| *\|)|[-*•|] ")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[。！？])|(?<!:)\n")
_OPENING = re.compile(r"(?:[\w',’-]+ ){0,7}[^\W\d]+[.!]\s+(?=\S.{40})")
_NOT_PROSE = re.compile(r"(?<!\S)(?:[^\w\s]+|[!-.0-~]*/[!-~]*)(?!\S)")
"""A list's signs, and paths."""
_WORD = re.compile(r"[^\W\d]\w{2,}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]")
_CAUSE = re.compile(
    r"\b(?:because|since|so|otherwise|instead|rather than|without|caus\w+|problem\w*|issue|bug|"
    r"gap|reason|prevents?|avoids?|ensures?|allows?|breaks?|broken|fails?|wrong|incorrect\w*|"
    r"missing|silently|stale|duplicat\w+|currently|but|would|should|needs?|cannot|\w+n['’]t|"
    r"porque|para que|perché|parce|weil|damit|потому|чтобы)\b|ため|ので|原因|因为|为了|导致|때문"
)
_PURPOSE = re.compile(r"context|problem|why|cause|background|motivation|goal|overview|summary")
_ROUTINE = re.compile(
    r"\W*(?:(?:now|next|first|good|great|perfect|ok|okay|done)\W+)*"
    r"(?:let me|let.s|i.ll|i will|now\b|here.s)"
)
_LOOKING = re.compile(
    r"(?:i.m |i am )?(?:\w+ly |now |just |re-?)?"
    r"(?:read|check|look|review|inspect|runn|search|verify|validat|confirm|trac|explor|scann)ing\b"
)
_OFFER = r"(?:want me|would you like|shall i|should i|if you(?:.d)? (?:want|like)|next steps?)\b"
_CLOSING_OFFER = re.compile(rf"\n[^\w\n]*(?:\w+ )?{_OFFER}", re.IGNORECASE)
_STATUS = re.compile(
    r"\b(?:tests?|checks?|lint|build|ci)\b[^.\n]{0,30}\b(?:pass\w*|clean|green|succe\w+)"
)
_COMMON = """
the and for that this with from are was not but you can all has have will now let use new its our
also into when then than they them there what which would should could just
yes yeah okay please sure ahead lets continue good thanks thank sounds looks
"""
_FILLER = frozenset(_COMMON.split())


class Passage(NamedTuple):
    message: Message
    """It holds the text, and its author is the speaker."""
    text: str
    place: tuple[int, int] = (0, 0)
    """Sorts the passages of one message as they were said."""

    def follows(self, other: "Passage") -> bool:
        """Whether no more than a blank line lay between them in their message."""
        text, start = other.place
        return self.place <= (text, start + len(other.text) + len("\r\n\r\n"))


class _Piece:
    """A paragraph, a list's item or a few sentences."""

    def __init__(self, text: str, start: int, heading: str, number: str) -> None:
        self.text, self.start, self.heading, self.number = text, start, heading, number
        self.terms, self.length = _terms(text), _length(_NOT_PROSE.sub("", text))

    @cached_property
    def explains(self) -> float:
        """How much it reads as a reason, whatever it is about."""
        text = self.text.lower()
        causes = min(len(set(_CAUSE.findall(text))), 3)
        routine = bool(_ROUTINE.match(text)) + bool(_STATUS.search(text))
        routine += 2 * bool(_LOOKING.match(text))
        # What ends in a colon leads to code or a heading that is not quoted.
        return 0.25 * causes - 0.4 * routine - 0.3 * text.endswith(":")


class _Candidate(NamedTuple):
    passage: Passage
    piece: _Piece
    prior: float
    """What its place in the conversation says for it."""
    part: str
    """Its part in the turn, if each such message must be quoted."""


class Reasons:
    """Made for one job. It splits each text once."""

    def __init__(self, log: Log, requests: Requests) -> None:
        self._log, self._requests = log, requests
        self._pieces: dict[str, list[_Piece]] = {}

    def of(self, reply: Message, edits: Sequence[RecordedEdit], room: int = ROOM) -> list[Passage]:
        """Best first, in about `room` characters. `edits` are the reply's that are asked about."""
        time = max((edit.time for edit in edits), default=reply.time)
        before = [it for it in self._before(reply) if not it.is_interjection or it.time <= time]
        candidates = [*self._in_reply(reply, edits, before), *self._earlier(before)]
        ranked = _ranked(candidates, _subject(edits, before))
        chosen: list[_Candidate] = []
        needed = _needed(ranked)
        for each in [*(each for _, each in ranked[:1]), *needed, *_varied(ranked)]:
            fits = len(each.piece.text) <= room and len(chosen) < _MOST_PASSAGES
            shows = fits or not chosen or (each in needed and each.part == "interjection")
            repeats = each not in needed and any(_repeats(each.piece, it.piece) for it in chosen)
            if shows and not repeats and all(each.piece.text != it.piece.text for it in chosen):
                chosen.append(each)
                room -= len(each.piece.text)
        return [each.passage for _, each in ranked if each in chosen]

    def best(self, reply: Message, edits: Sequence[RecordedEdit]) -> str:
        """The first passage's text. It is kept, since a margin asks at every pause in typing."""
        steps = frozenset((edit.change.step["id"], edit.change.path) for edit in edits)
        known = _known_best(self._log.project.root, type(self._log).__name__, generation())
        if (reply.id, steps) not in known:
            text = "".join(each.text for each in self.of(reply, edits)[:1])
            # An opening such as "I see the issue." would fill a narrow margin.
            while (opening := _OPENING.match(text)) and not _terms(opening[0]) & _subject(
                edits, []
            ):
                text = text[opening.end() :]
            known[reply.id, steps] = text
        return known[reply.id, steps]

    def _in_reply(
        self, reply: Message, edits: Sequence[RecordedEdit], before: list[Message]
    ) -> Iterator[_Candidate]:
        trace = reply.trace or []
        names = {edit.change.step["id"] for edit in edits}
        at = next((at for at, step in enumerate(trace) if step["id"] in names), len(trace))
        # What the agent meant to do before a person broke in may be the very thing they refused.
        broke_in = max((it.time for it in before if it.is_interjection and not it.asked), default=0)
        stale = [n for n, step in enumerate(trace[:at]) if step.get("time", broke_in) < broke_in]
        remarks = reply.remarks
        last = sum(remark.after_steps <= at for remark in remarks) - 1
        stopped = sum(remark.after_steps <= max(stale, default=-1) for remark in remarks) - 1
        for number, (text, _) in enumerate(remarks):
            prior = 0.7 * 0.85 ** (last - number) if number <= last else -0.1
            if number != stopped:
                yield from self._from(reply, number, text, prior - 0.8 * (number < stopped))
        # An offer of more work is a reason only for the turn that takes it up.
        yield from self._from(reply, len(remarks), _CLOSING_OFFER.split(reply.body)[0], 0.4)

    def _earlier(self, before: list[Message]) -> Iterator[_Candidate]:
        """A prompt that says little leaves more weight to what came before it."""
        weight, turns, is_brief, picked = 1.0, 0, False, set[str]()
        for message in before:
            text, is_task = message.body, bool(message.origin.parent_session)
            if message.is_interjection:
                prior, part = (weight - 0.3, "") if turns else (1.5, "interjection")
                yield from self._from(message, 0, text, prior, part)
            elif message.is_prompt and is_task:
                yield from self._from(message, 0, text, weight - 0.3)
            elif message.is_prompt:
                part = "request" * (turns == 0 or (turns == 1 and is_brief))
                is_brief = _length(text) <= _TELLING_WORDS
                yield from self._from(message, 0, text, weight + 0.2 * (not is_brief), part)
                picked = set(re.findall(r"\b\d\d?\b", text)) if is_brief else set()
                weight, turns = weight - 0.1 - min(_length(text), 50) / 100, turns + 1
            else:
                for number, remark in enumerate(message.remarks):
                    yield from self._from(message, number, remark.text, weight - 0.9)
                last, part = len(message.remarks), "proposal" * (turns == 1 and is_brief)
                yield from self._from(message, last, text, weight - 0.2, part, picked)
            if weight < -0.7:
                return

    def _before(self, reply: Message) -> Iterator[Message]:
        """Newest first. A subagent's conversation goes on in the one that started it."""
        prompts, last = 0, reply
        chain = [reply, *reversed(self._requests.behind(reply))]
        for session in dict.fromkeys(each.session for each in chain):
            with closing(
                find(self._log.of_project(reply.owner), where(session=session, until=last.time))
            ) as found:
                for message in found:
                    spoken = message.type in ("user", "agent") and not message.is_rewound
                    if spoken and message.order < reply.order:
                        yield (last := message)
                        prompts += message.is_prompt and not message.is_interjection
                    if prompts == _EXCHANGES:
                        return

    def _from(
        self,
        message: Message,
        index: int,
        text: str,
        prior: float,
        part: str = "",
        picked: Collection[str] = (),
    ) -> Iterator[_Candidate]:
        """`picked` has the numbers of the items that the person then chose."""
        if text.startswith(NO_ANSWER):
            return
        if text not in self._pieces:
            written = text[:_MOST_READ].partition(_PLAN_FOOTER)[0]
            self._pieces[text] = [each for each in _split(written) if each.terms]
        pieces = self._pieces[text]
        others = self._prompts_near(message) if part == "request" and pieces[2:] else []
        purpose = next((it for it in pieces[:6] if _PURPOSE.search(it.heading)), None)
        for number, piece in enumerate(pieces):
            bonus = 0.5 * (piece is purpose) + 0.6 * (piece.number in picked)
            bonus += 0.3 * bool(part == "proposal" and re.search(_OFFER, piece.text.lower()))
            # A text says what it is for at its start, and goes on to details.
            bonus -= (0.7 if message.is_prompt else 0.2) * (1 - 0.7**number)
            # What a template or a script says in every conversation explains none of them.
            if len({it.session for it in others if piece.text in it.body}) < 2:
                passage = Passage(message, piece.text, (index, piece.start))
                yield _Candidate(passage, piece, prior + bonus, part)

    def _prompts_near(self, prompt: Message) -> list[Message]:
        """Those of other conversations. A template's first use has only later ones."""
        times = where(until=prompt.time), where(since=prompt.time, until=prompt.time + DAY)
        found = (newest(self._log, each.where(role="prompt"), _COMPARED) for each in times)
        return [each for some in found for each in some if each.session != prompt.session]


@lru_cache(maxsize=4)
def _known_best(*log: object) -> dict[object, str]:
    """One for each log, and a new one once anything is forgotten."""
    return {}


def _subject(edits: Sequence[RecordedEdit], before: list[Message]) -> set[str]:
    """The terms of the whole edits, and of a short request, which points at something earlier."""
    asked = next((it.body for it in before if it.is_prompt), "")
    terms = _terms(asked) if _length(asked) <= 2 * _TELLING_WORDS else set()
    for change in (edit.change for edit in edits):
        changed = set(change.new.split("\n")) ^ set(change.old.split("\n"))
        text = "\n".join([PurePosixPath(change.path).stem, *sorted(changed)])
        terms |= _terms(text[:_MOST_READ])
    return terms


def _ranked(candidates: list[_Candidate], subject: set[str]) -> list[tuple[float, _Candidate]]:
    """A term that a passage shares with the subject counts by its rarity in the conversation."""
    counts = Counter(term for each in candidates for term in each.piece.terms & subject)
    rarity = {term: math.log(1 + len(candidates) / count) for term, count in counts.items()}
    shared = [
        math.fsum(rarity[term] for term in each.piece.terms & subject)
        / math.sqrt(len(each.piece.terms) + 10)
        for each in candidates
    ]
    most, scored = max(shared, default=0) or 1, []
    for each, share in zip(candidates, shared, strict=True):
        slight = max(1 - each.piece.length / _TELLING_WORDS, 0)
        # A well argued passage about something else is no reason.
        explains = each.piece.explains * (1 if each.piece.explains < 0 else 0.5 + share / most)
        scored.append((each.prior + 1.2 * share / most + explains - 1.2 * slight, each))
    return sorted(scored, key=lambda pair: -pair[0])


def _varied(ranked: list[tuple[float, _Candidate]]) -> list[_Candidate]:
    """Those worth showing. Each one from a text makes its next count for less."""
    taken: Counter[tuple[Message, int]] = Counter()
    scored = []
    for at, (score, each) in enumerate(ranked):
        # Where little was said, a terse sentence is all the reason there is.
        if score < _LEAST_SCORE and (at > 1 or each.piece.length < 4):
            continue
        text = each.passage.message, each.passage.place[0]
        scored.append((score - 0.3 * taken[text], each))
        taken[text] += 1
    return [each for _, each in sorted(scored, key=lambda pair: -pair[0])]


def _needed(ranked: list[tuple[float, _Candidate]]) -> list[_Candidate]:
    """The best of each interjection, of the request, and of the proposal that it took up."""
    best: dict[Message, _Candidate] = {}
    for score, each in ranked:
        says_something = min(len(each.piece.terms), each.piece.length) > 1 and score > -0.2
        if each.part == "interjection" or (each.part and says_something):
            best.setdefault(each.passage.message, each)
    breaks = [each for each in best.values() if each.part == "interjection"]
    return breaks[:_MOST_INTERJECTIONS] + [each for each in best.values() if each not in breaks]


def _repeats(one: _Piece, other: _Piece) -> bool:
    return len(one.terms & other.terms) >= 0.8 * len(one.terms)


def _length(text: str) -> int:
    """In words, of which two characters make one in a script without spaces."""
    return len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)


def _terms(text: str) -> set[str]:
    return set[str]().union(*map(_terms_of_word, _WORD.findall(text)))


@lru_cache(maxsize=20_000)
def _terms_of_word(word: str) -> list[str]:
    """A name, and the openings of the words that it is made of."""
    if _UNSPACED.search(word):
        return [word[at : at + 2] for at in range(len(word) - 1)]
    parts = [part.lower() for part in _PART.findall(word)]
    terms = [part.removesuffix("s")[:6] for part in parts if len(part) > 2 and part not in _FILLER]
    return terms + ["".join(parts)] * (len(parts) > 1)


def _split(text: str) -> Iterator[_Piece]:
    """Headings and fenced code are left out. A short piece takes in the next, as far as it fits."""
    prose = _FENCE.sub(lambda found: "#".ljust(len(found[0])), text)
    heading = number = ""
    start = end = text.find("\n") + 1 if plan_named(text) else 0  # Its title is no reason.
    for line in _LINE.finditer(prose, start):
        is_break, item = _HEADING.match(line[0]), _ITEM.match(line[0])
        apart = item or prose.count("\n", end, line.start()) > 1
        is_whole = end - start >= _SHORTEST and text[start:end].rstrip("*\r")[-1] != ":"
        # What fits stays together, but for numbered items: a person picks from those.
        is_whole &= line.end() - start > _LONGEST or bool(item and item[1])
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
