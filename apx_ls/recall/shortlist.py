"""Choosing the few messages that recall reads and ranks."""

import heapq
from collections import defaultdict
from itertools import islice

from apx_ls.db.database import DAY_SHIFT
from apx_ls.db.find import Source, find_rows, messages_named
from apx_ls.db.query import Query
from apx_ls.ledger.message import Message
from apx_ls.recall.ranking import Ranking, strength

_NEWEST = 1500
"""How many of a term's messages are listed. A term with fewer is rare."""
_COMBINATIONS = 4
_REPEATS_EVERY = 3000

Holders = dict[str, tuple[int, int]]
"""By id, newest first: a message's number and length."""


def offer_best(source: Source, query: Query, ranking: Ranking[Message], size: int) -> None:
    """Counts the store's messages into the ranking, and offers it the likeliest."""

    def holding(stems: list[str], most: int) -> Holders:
        found = find_rows(
            [source], query._replace(terms=tuple(stems)), "messages.id, number, length"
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
    for message in filter(can_be_recalled, messages_named(source, likeliest)):
        ranking.offer(message, message.said, message.time)


def _frequency(holders: Holders, counts: dict[int, int]) -> float:
    """How many messages have the term, judged from how far back its newest ones reach."""
    if len(holders) < _NEWEST:
        return len(holders)
    day, place = divmod(min(holders.values())[0], 1 << DAY_SHIFT)
    reach = sum(count for other, count in counts.items() if other >= day) - place
    return len(holders) * sum(counts.values()) / max(reach, len(holders))


def can_be_recalled(message: Message) -> bool:
    if message.remarks:
        return message.type == "agent" and not message.is_rewound
    return message.is_speech and not message.body.startswith("did not answer: ")
