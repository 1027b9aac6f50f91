"""Choosing, by the trigram index, the few messages that recall reads and ranks."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from apx_ls.ledger.message import Message
from apx_ls.recall.ranking import Ranking, strength
from apx_ls.search.facets import required_facets
from apx_ls.search.finding import Source
from apx_ls.search.index import DAY_SHIFT

_NEWEST = 1500
"""How many of a term's entries are listed. A term with fewer is rare."""
_COMBINATIONS = 4
_WEIGHED = 8
_REPEATS_EVERY = 3000
_HOLDERS = 3
_EXTRA_READS = 1200
_READ_BYTES = 24 * 1024 * 1024


class Shortlist:
    """One store's indexed days. Its methods raise what a damaged or outdated index does."""

    def __init__(self, source: Source, days: set[int], ranking: Ranking[Message]) -> None:
        self._source, self._days, self._ranking = source, days, ranking
        self._entries = {d: n for d, n in source.index.entries_by_day().items() if d in days}
        self._facets = required_facets(source.query, source.stamps)
        self._expressions = [self._expression(term.stem) for term in ranking.terms]
        self._listed = [self._numbers(expression, _NEWEST) for expression in self._expressions]
        self._counts: dict[int, list[float]] = {}
        self._bytes_left = _READ_BYTES

    def offer_best(self, size: int) -> None:
        ranking = self._ranking
        estimates = list(map(self._frequency, range(len(ranking.terms))))
        ranking.total += sum(self._entries.values())
        for term, estimate in enumerate(estimates):
            ranking.frequencies[term] += estimate
        rarest_first = sorted(
            (term for term, listed in enumerate(self._listed) if listed), key=estimates.__getitem__
        )
        scores: dict[int, float] = defaultdict(float)
        holders = self._holders(rarest_first, size)
        for weight, numbers in zip(ranking.weights(), holders, strict=True):
            for number in numbers:
                scores[number] += weight
        if "" in self._expressions:  # So common that the newest entries will have it.
            newest = self._source.index.candidates("speech", (), [], max(self._days))
            for entry in islice(newest, size):
                scores.setdefault(entry.number, 0)
        for number in self._likeliest(scores, size):
            self._read(number)
        for term in rarest_first:
            if len(self._listed[term]) < _NEWEST and self._is_exhausted(term, size + _EXTRA_READS):
                ranking.frequencies[term] += self._found(term) - estimates[term]

    def _likeliest(self, scores: dict[int, float], size: int) -> list[int]:
        """A long message holds many words by chance, though it also repeats those it is about."""
        fullest = heapq.nlargest(size * _WEIGHED, scores, key=lambda n: (scores[n], n))
        guesses = (
            (scores[number] * strength(1 + length / _REPEATS_EVERY, length), number)
            for number, length in self._source.index.lengths(fullest).items()
        )
        return [number for _, number in heapq.nlargest(size, guesses)]

    def _expression(self, stem: str) -> str | None:
        index = self._source.index
        if len(stem) == 2 and stem.isascii():
            return index.expression("speech", (), [*self._facets, [f" {stem}", f"{stem} "]])
        return index.expression("speech", (stem,), self._facets)

    def _numbers(self, expression: str | None, most: int) -> Sequence[int]:
        if not expression:
            return ()
        return self._source.index.numbers(expression, most, min(self._days), max(self._days))

    def _frequency(self, term: int) -> float:
        """How many entries have the term, judged from how far back its newest ones reach."""
        listed, total = self._listed[term], sum(self._entries.values())
        if self._expressions[term] == "":  # Too common for the index to narrow.
            return total / 4
        if len(listed) < _NEWEST:
            return len(listed)
        day, place = divmod(listed[-1], 1 << DAY_SHIFT)
        reach = sum(count for other, count in self._entries.items() if other >= day) - place
        return len(listed) * total / max(reach, len(listed))

    def _holders(self, rarest_first: list[int], most: int) -> list[set[int]]:
        """Each term's entries, with older ones where common terms meet others."""
        holders = [set(listed) for listed in self._listed]
        common = [term for term in rarest_first if len(self._listed[term]) == _NEWEST]
        rare = [term for term in rarest_first if term not in common]
        trials = [common[:count] for count in range(2, len(common) + 1)][:_COMBINATIONS]
        trials += [[rare[0], term] for term in common[:_COMBINATIONS] if rare]
        for together in trials:
            expression = " AND ".join(self._expressions[term] or "" for term in together)
            numbers = self._numbers(expression, most)
            for term in together:
                holders[term].update(numbers)
        return holders

    def _is_exhausted(self, term: int, most_reads: int) -> bool:
        """Long messages have a word's trigrams by chance, so read on until some have the word."""
        found = self._found(term)
        for number in self._listed[term]:
            if number not in self._counts:
                if found >= _HOLDERS or len(self._counts) >= most_reads or self._bytes_left <= 0:
                    return False
                self._read(number)
                found += bool(self._counts[number] and self._counts[number][term])
        return True

    def _found(self, term: int) -> int:
        return sum(bool(counts and counts[term]) for counts in self._counts.values())

    def _read(self, number: int) -> None:
        self._counts[number] = []
        entry = self._source.index.entry(number) if number >> DAY_SHIFT in self._days else None
        if entry is None or self._bytes_left <= 0:
            return
        message = self._source.load(entry, for_speech=True)
        self._bytes_left -= sum(span.length for span in message.spans)
        if can_be_recalled(message) and self._source.admits(message):
            self._counts[number] = self._ranking.offer(message, message.said, message.time)


def can_be_recalled(message: Message) -> bool:
    if message.remarks:
        return message.type == "agent" and not message.is_rewound
    return message.is_speech and not message.body.startswith("did not answer: ")
