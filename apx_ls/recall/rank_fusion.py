"""One ranking of turns from two, by words and by meaning."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2s
from operator import itemgetter

from apx_ls.apc.notes import Note
from apx_ls.log.message import Message

DEPTH = 100
"""How far down each ranking counts."""
_FURTHER_MATCH = 0.3
_LEADERS = 10
_BESIDE = 0.15
_SUBAGENT = 0.6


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


def in_context(found: list[tuple[float, Message]]) -> list[int]:
    """The places of turns, given best first, ranked again by the conversations that they are in.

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

    return sorted(range(len(found)), key=score, reverse=True)
