"""Ranking by words (BM25 with recency), and combining that with the ranking by meaning."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2s
from itertools import islice
from operator import itemgetter, mul
from typing import Generic, NamedTuple, TypeVar
from unicodedata import normalize

from Stemmer import Stemmer

from apx_ls import clock
from apx_ls.apc.notes import Note
from apx_ls.db.database import DAY_SHIFT
from apx_ls.db.find import Source, find_rows, messages_named
from apx_ls.db.query import Query
from apx_ls.db.text import UNSPACED, fold
from apx_ls.log.message import Message

_MOST_TERMS = 16
_MOST_PAIRS = 48

_PIECE = re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\w\u0900-\u0dff])+)")
_GRAMMAR = re.compile(
    "为什么|什么|怎么样?|如何|我们|你们|这个|那个|是否|[的了吗呢吧]"
    "|について|教えて|ください|[でま]すか?|[でま]した|なぜ|どうして|を"
    "|[은는을를]$|^(?:왜|언제|어떻게|주세요)$"
)
_HIRAGANA = re.compile("[\u3040-\u309f]")
_CHANGING_END = re.compile("(?<=...)[eiy]$")
_PART_OF_A_WORD = 0.3
_FILLER = """
a about above after again against all also am among an and any anything are aren as at be because
been before being below between both but by can could couldn did didn do does doesn doing don during
each either else ever every everything few for from further get got had hadn has hasn have haven
having he her here him his how i if in instead into is isn it its itself just let ll may me might
more most much must my no nor not now of on once one ones only or other our out over own please
rather re said same say shall she should shouldn so some something still such tell than that the
their them themselves then there these they this those though through to too under until up upon us
ve very was wasn we were weren what when where whether which while who whom whose why will with
within without won would wouldn yet you your
como con cual de del el en es la las los para por que se un una das der die ist und warum wie
des est et le les pourquoi une
"""
_STOP_WORDS = frozenset(_FILLER.split())
T = TypeVar("T")
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
_USUAL_LENGTH = 1000
_LONGEST = 3000
_HALF_LIFE = 30 * clock.DAY
_RECENCY_WEIGHT = 0.05
_NEWEST = 1500
"""How many of a term's messages are listed. A term with fewer is rare."""
_COMBINATIONS = 4
_REPEATS_EVERY = 3000
Holders = dict[str, tuple[int, int]]
"""By id, newest first: a message's number and length."""
DEPTH = 100
"""How far down each ranking counts."""
_FURTHER_MATCH = 0.3
_LEADERS = 10
_BESIDE = 0.15
_SUBAGENT = 0.6


class Term:
    """A folded stem: the start that a word's forms have in common."""

    def __init__(self, stem: str, word: str | None = None) -> None:
        self.stem = stem
        self._root_of = Stemmer("english").stemWord  # One each: it is not safe between threads.
        self.root: str = self._root_of(word or stem)
        # The lookbehind follows the stem so that the search can skip ahead to it.
        self._words = re.compile(f"{re.escape(stem)}(?<![a-z]{'.' * len(stem)})[a-z]{{0,30}}")

    def count(self, folded: str) -> float:
        """A stem inside another word, as in `addToCart`, counts for a part."""
        if self.stem not in folded:
            return 0
        if not self.stem.isascii():
            return folded.count(self.stem)
        forms = sum(self._root_of(word) == self.root for word in self._words.findall(folded))
        return forms or _PART_OF_A_WORD * (len(self.stem) >= 4)


def words_in(text: str) -> list[str]:
    """Its significant words, each as its root, and its pairs of characters."""
    words, pairs = _words_and_pairs(text)
    return [*Stemmer("english").stemWords(words), *pairs]


def _words_and_pairs(text: str) -> tuple[list[str], list[str]]:
    words: list[str] = []
    pairs: list[str] = []
    # Folding takes syllables apart, and a pair is of whole ones.
    for unspaced, word in _PIECE.findall(normalize("NFC", fold(text))):
        for run in filter(None, _GRAMMAR.split(unspaced)):
            pairs += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        if len(word) > 1 and word not in _STOP_WORDS:
            words.append(fold(word[:64]))
    return words, pairs


def terms_of(question: str) -> list[Term]:
    words, pairs = _words_and_pairs(ends_of(question, 4000))
    if len(pairs) > _MOST_TERMS:  # In a Japanese sentence, hiragana is mostly grammar.
        pairs = [pair for pair in pairs if not _HIRAGANA.search(pair)] or pairs
    root_of = Stemmer("english").stemWord
    words = _ends(list({root_of(word): word for word in words}.values()), _MOST_TERMS)
    terms = [Term(_stem(word, root_of(word)), word) for word in words]
    return terms + [Term(fold(pair)) for pair in _ends(list(dict.fromkeys(pairs)), _MOST_PAIRS)]


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def ends_of(question: str, most: int) -> str:
    """What is asked stands before or after what was pasted."""
    half = most // 2
    return question if len(question) < most else f"{question[:half]} {question[-half:]}"


def _stem(word: str, root: str) -> str:
    if not word.isalpha():
        return word
    if not word.isascii():
        return word[: max(len(word) - 2, 4)]
    while not word.startswith(root):
        root = root[:-1]
    return _CHANGING_END.sub("", word[: max(len(root), 3)])


class _Hit(NamedTuple, Generic[T]):
    item: T
    time: int
    strengths: list[float]


class Ranking(Generic[T]):
    """The caller keeps `total` and `frequencies`, which may count texts that it never offers."""

    def __init__(self, terms: list[Term], limit: int) -> None:
        self.terms = terms
        self.total = 0
        self.frequencies = [0.0] * len(terms)
        self._limit = limit
        self._hits: dict[str, _Hit[T]] = {}

    def offer(self, item: T, text: str, time: int) -> list[float]:
        """Gives each term's count. Of texts that are the same, the newest is kept."""
        folded = fold(text)
        counts = [term.count(folded) for term in self.terms]
        if any(counts) and (text not in self._hits or self._hits[text].time < time):
            self._hits[text] = _Hit(item, time, [strength(count, len(text)) for count in counts])
            if len(self._hits) > 4 * self._limit + 4000:
                kept = self._sorted()[: self._limit + 500]
                self._hits = {text: self._hits[text] for _, text in kept}
        return counts

    def count_in(self, item: T, text: str, time: int) -> None:
        """Offer a text, and count it into the frequencies."""
        self.total += 1
        for at, count in enumerate(self.offer(item, text, time)):
            if count:
                self.frequencies[at] += 1

    def weights(self) -> list[float]:
        """The root of BM25's: in a question's own words, a rare one is often rare by accident."""
        odds = ((max(self.total - n, 0) + 0.5) / (n + 0.5) for n in self.frequencies)
        return [math.sqrt(math.log1p(each)) for each in odds]

    def scored(self) -> list[tuple[T, float]]:
        return [(self._hits[text].item, score) for score, text in self._sorted()[: self._limit]]

    def relevance(self, text: str) -> float:
        """Of any text, by the frequencies so far."""
        folded = fold(text)
        strengths = [strength(term.count(folded), len(text)) for term in self.terms]
        return math.fsum(map(mul, self.weights(), strengths))

    def _sorted(self) -> list[tuple[float, str]]:
        weights, now = self.weights(), clock.now()

        def score(hit: _Hit[T]) -> float:
            staleness: float = 1 - 0.5 ** (max(now - hit.time, 0) / _HALF_LIFE)
            return math.fsum(map(mul, weights, hit.strengths)) * (1 - _RECENCY_WEIGHT * staleness)

        rows = sorted(((score(h), h.time, text) for text, h in self._hits.items()), reverse=True)
        return [(value, text) for value, _, text in rows]


def strength(count: float, length: int) -> float:
    """BM25's factor for a term that a text of this length has `count` times."""
    if length > _LONGEST:  # As its best part, so that a pasted log does not bury what was said.
        count, length = max(count * _LONGEST / length, min(count, 1)), _LONGEST
    return count / (count + _SATURATION * (1 + _LENGTH_WEIGHT * (length / _USUAL_LENGTH - 1)))


def offer_best(source: Source, query: Query, ranking: Ranking[Message], size: int) -> None:
    """Counts the store's messages into the ranking, and offers it the likeliest."""

    def holding(stems: list[str], most: int) -> Holders:
        found = find_rows(
            [source], query._replace(terms=tuple(stems), mask=None), "messages.id, number, length"
        )
        return {name: (number, length) for _, (name, number, length), _ in islice(found, most)}

    # Two letters are inside too many words.
    stems = [
        f" {it.stem}" if len(it.stem) == 2 and it.stem.isascii() else it.stem
        for it in ranking.terms
    ]
    holders = [holding([stem], _NEWEST) for stem in stems]
    counts = dict(source.select(query, "SELECT day, used FROM files"))
    ranking.total += sum(counts.values())
    frequencies = [_frequency(each, counts) for each in holders]
    for term, frequency in enumerate(frequencies):
        ranking.frequencies[term] += frequency
    # Older messages count where common terms meet others.
    rarest_first = sorted((t for t, it in enumerate(holders) if it), key=frequencies.__getitem__)
    common = [term for term in rarest_first if len(holders[term]) == _NEWEST]
    trials = [common[:count] for count in range(2, len(common) + 1)][:_COMBINATIONS]
    trials += [
        [rarest_first[0], t] for t in common[:_COMBINATIONS] if rarest_first[0] not in common
    ]
    for together in trials:
        found = holding([stems[term] for term in together], size)
        for term in together:
            holders[term] |= found
    scores: dict[str, float] = defaultdict(float)
    for weight, held in zip(ranking.weights(), holders, strict=True):
        for name, (_, length) in held.items():
            # A long message holds many words by chance, though it also repeats those it is about.
            scores[name] += weight * strength(1 + length / _REPEATS_EVERY, length)
    likeliest = heapq.nlargest(size, scores, key=scores.__getitem__)
    messages = list(filter(can_be_recalled, messages_named(source, likeliest)))
    if query.mask:  # Masking a message scans its whole conversation, so only the best go on.
        messages = heapq.nlargest(size // 6, messages, key=lambda it: ranking.relevance(it.said))
    for message in messages:
        shown = query.shown(message)
        ranking.offer(shown, shown.said, shown.time)


def _frequency(holders: Holders, counts: dict[int, int]) -> float:
    """How many messages have the term, judged from how far back its newest ones reach."""
    if len(holders) < _NEWEST:
        return len(holders)
    day, place = divmod(min(holders.values())[0], 1 << DAY_SHIFT)
    reach = sum(count for other, count in counts.items() if other >= day) - place
    return len(holders) * sum(counts.values()) / max(reach, len(holders))


def can_be_recalled(message: Message) -> bool:
    if message.is_perhaps_rewound:
        return message.type in ("user", "agent") and bool(message.said)
    if message.remarks:
        return message.type == "agent" and not message.is_rewound
    return message.is_speech and not message.body.startswith("did not answer: ")


def fingerprint(text: str) -> int:
    return int.from_bytes(blake2s(text.encode(), digest_size=8).digest())


def turn_of(item: Message | Note) -> int:
    """What a prompt and its reply share. Anything else stands alone."""
    if isinstance(item, Message) and item.turn:
        return fingerprint(f"{item.session} {item.turn}")
    return fingerprint(item.id)


def by_turn(matches: Iterable[tuple[int, float]]) -> dict[int, float]:
    """From turns' matches, best first: each further one adds less, so length alone cannot win."""
    scores: dict[int, float] = defaultdict(float)
    shares: dict[int, float] = defaultdict(lambda: 1.0)
    for turn, score in matches:
        scores[turn] += score * shares[turn]
        shares[turn] *= _FURTHER_MATCH
    return scores


def combine_rankings(*rankings: dict[int, float]) -> list[tuple[int, float]]:
    """Best first. Scores are added, not ranks, so that a clear winner of either keeps its lead."""
    total: dict[int, float] = defaultdict(float)
    for ranking in filter(None, rankings):
        scores = sorted(ranking.values(), reverse=True)
        floor = scores[DEPTH] if len(scores) > DEPTH else 0
        leaders = scores[:_LEADERS]
        unit = sum(leaders) / len(leaders) - floor or 1
        for turn, score in ranking.items():
            total[turn] += max(score - floor, 0) / unit
    return sorted(total.items(), key=itemgetter(1), reverse=True)


def in_context(found: list[tuple[float, Message]]) -> list[tuple[float, int]]:
    """Turns, given best first, ranked again by their conversations: each new score and old place.

    A subject is usually discussed over several turns. A subagent's report is long, mentions much,
    and is retold in the conversation that asked for it.
    """
    places = defaultdict(list)
    for at, (_, message) in enumerate(found):
        places[message.session].append(at)

    def score(at: int) -> float:
        own, message = found[at]
        beside = next((found[other][0] for other in places[message.session] if other != at), 0)
        return (own + _BESIDE * beside) * (_SUBAGENT if message.origin.parent_session else 1)

    return sorted(((score(at), at) for at in range(len(found))), key=itemgetter(0), reverse=True)
