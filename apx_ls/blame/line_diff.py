"""Comparing texts line by line in bounded time, and the hunks of their unified diff."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from apx_ls.blame.normalized_text import shared_ends
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.log.steps import Step
from apx_ls.steps.changes import work_in

_FEW = 300 * 300
_TOO_MANY = 3000 * 3000
_CONTEXT = 3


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


def hunk_lines(before: str, after: str, old_line: int = 1, new_line: int = 1) -> list[str]:
    """The texts start at those lines of their files."""
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    lines = []
    for group in Comparison(old, new).get_grouped_opcodes(_CONTEXT):
        was = _range(old_line + group[0][1], group[-1][2] - group[0][1])
        lines.append(f"@@ -{was} +{_range(new_line + group[0][3], group[-1][4] - group[0][3])} @@")
        for kind, start, end, new_start, new_end in group:
            signed = [(" " if kind == "equal" else "-") + line for line in old[start:end]]
            signed += [f"+{line}" for line in new[new_start:new_end] if kind != "equal"]
            for line in signed:
                lines += [line[:-1]] if line[-1] == "\n" else [line, "\\ No newline at end of file"]
    return lines


def counts(lines: list[str]) -> tuple[int, int]:
    """The lines added and removed."""
    signs = [line[0] for line in lines]
    return signs.count("+"), signs.count("-")


def signed_counts(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}"


def ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def step_counts(step: Step) -> tuple[int, int] | None:
    """None for a step that recorded no change of text."""
    changes = work_in([step]).changes if step["status"] == "ok" else []
    pairs = [_counts_between(ended(each.old), ended(each.new)) for each in changes]
    return (sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)) if pairs else None


def _counts_between(before: str, after: str) -> tuple[int, int]:
    if before and after:
        return counts(hunk_lines(before, after))
    return after.count("\n"), before.count("\n")


def _range(start: int, count: int) -> str:
    """An empty one is numbered by the line before it."""
    return str(start) if count == 1 else f"{start - (not count)},{count}"
