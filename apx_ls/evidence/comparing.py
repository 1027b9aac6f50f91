"""Comparing lists of lines in bounded time: difflib alone takes the square of their length."""

from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.evidence.keyed import shared_ends

_FEW = 300 * 300
_TOO_MANY = 3000 * 3000


class Comparison(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for block in _blocks(self._old, self._new, 0, 0):
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == (block.a, block.b):
                blocks[-1] = last._replace(size=last.size + block.size)
            elif block.size:
                blocks.append(block)
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def _blocks(old: list[str], new: list[str], was: int, now: int) -> Iterator[Match]:
    """The lists start at those lines. Long ones are cut at a line that each has once."""
    stop_if_cancelled()
    head, tail = shared_ends(old, new)
    yield Match(was, now, head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    was, now, pairs = was + head, now + head, len(old) * len(new)
    if pairs > _FEW and (line := _middle_anchor(old, new)) is not None:
        here, there = old.index(line), new.index(line)
        yield from _blocks(old[:here], new[:there], was, now)
        yield from _blocks(old[here:], new[there:], was + here, now + there)
    elif 0 < pairs <= _TOO_MANY:
        for block in SequenceMatcher(None, old, new).get_matching_blocks():
            yield Match(was + block.a, now + block.b, block.size)
    yield Match(was + len(old), now + len(new), tail)


def _middle_anchor(old: list[str], new: list[str]) -> str | None:
    """Of those near the middle, the one most in step with the rest, and so least likely moved."""
    had, has = Counter(old), Counter(new)
    anchors = [line for line in old if had[line] == 1 == has[line]]
    ranks = {line: at for at, line in enumerate(n for n in new if had[n] == 1 == has[n])}
    middle = len(anchors) // 2
    near = range(middle // 2, min(middle * 3 // 2 + 1, len(anchors)))
    best = min(near, key=lambda at: (abs(ranks[anchors[at]] - at), abs(at - middle)), default=None)
    return None if best is None else anchors[best]
