"""BM25 with recency, over whichever texts are offered."""

import math
from typing import Generic, NamedTuple, TypeVar

from apx_ls import clock
from apx_ls.recall.terms import Term
from apx_ls.search.text import fold

T = TypeVar("T")

_SATURATION = 1.2
_LENGTH_WEIGHT = 0.6
_USUAL_LENGTH = 400
_HALF_LIFE = 30 * clock.DAY
_RECENCY_WEIGHT = 0.25


class _Hit(NamedTuple, Generic[T]):
    item: T
    time: int
    strengths: list[float]
    """For each term, BM25's factor for how often the text has it."""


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
            damping = _SATURATION * (1 + _LENGTH_WEIGHT * (len(text) / _USUAL_LENGTH - 1))
            self._hits[text] = _Hit(item, time, [count / (count + damping) for count in counts])
            if len(self._hits) > 4 * self._limit + 4000:
                self._hits = dict(self._sorted()[: self._limit + 500])
        return counts

    def count_in(self, item: T, text: str, time: int) -> None:
        """Offer a text, and count it into the frequencies."""
        self.total += 1
        for at, count in enumerate(self.offer(item, text, time)):
            if count:
                self.frequencies[at] += 1

    def weights(self) -> list[float]:
        return [math.log(1 + (max(self.total - n, 0) + 0.5) / (n + 0.5)) for n in self.frequencies]

    def best(self) -> list[T]:
        return [hit.item for _, hit in self._sorted()[: self._limit]]

    def _sorted(self) -> list[tuple[str, _Hit[T]]]:
        # Squared, so that one telling word outweighs several that are everywhere.
        weights, now = [weight**2 for weight in self.weights()], clock.now()

        def score(entry: tuple[str, _Hit[T]]) -> tuple[float, int]:
            _, time, strengths = entry[1]
            freshness = 0.5 ** (max(now - time, 0) / _HALF_LIFE)
            relevance = sum(map(float.__mul__, weights, strengths))
            return relevance * (1 - _RECENCY_WEIGHT * (1 - freshness)), time

        return sorted(self._hits.items(), key=score, reverse=True)
