"""BM25 with recency, over whichever texts are offered."""

import math
from operator import mul
from typing import Generic, NamedTuple, TypeVar

from apx_ls import clock
from apx_ls.db.text import fold
from apx_ls.recall.terms import Term

T = TypeVar("T")

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
_USUAL_LENGTH = 1000
_LONGEST = 3000
_HALF_LIFE = 30 * clock.DAY
_RECENCY_WEIGHT = 0.05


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

    def best(self) -> list[T]:
        return [item for item, _ in self.scored()]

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
