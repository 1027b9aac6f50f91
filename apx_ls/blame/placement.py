"""Where in a file a change's new text stands today, whole or in fragments."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from apx_ls.blame.git_history import Commit
from apx_ls.blame.normalized_text import NormalizedText
from apx_ls.blame.recorded_edits import RecordedEdit

_MOST_SPOTS = 200
_MOST_TRIED = 20_000
"""For one change. Only generated data repeats its lines so often."""
_SHORTEST_SOUGHT = 6
_SHORTEST = 8
_GOES_ON = re.compile(r"(?:[,(\[=+|&?\\]|=>|\b(?:and|or))\s*$")
_CONTINUES = re.compile(r"\s*(?:[.+|&?:)\]]|(?:and|or)\b)")


class Run(NamedTuple):
    """Positions `first` to `last` of a change, found end to end from `start` in the file."""

    first: int
    last: int
    start: int
    end: int

    @property
    def weight(self) -> int:
        return self.end - self.start


class Target(NormalizedText):
    """The file that is asked about."""

    def __init__(self, lines: list[str], commits: list[Commit]) -> None:
        super().__init__("\n".join(lines))
        self.commits = commits

    @cached_property
    def _starts(self) -> dict[bytes, list[int]]:
        starts: dict[bytes, list[int]] = {}
        for key, offset in zip(self.keys, self.offsets, strict=False):
            starts.setdefault(key, []).append(offset)
        return starts

    def position_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def commit_at(self, offset: int) -> Commit:
        return self.commits[self.rows[self.position_at(offset)]]

    def spots(self, key: bytes) -> list[int]:
        """Where it is a line; else, if it is long enough, where it lies in or across lines."""
        if key in self._starts or len(key) < _SHORTEST_SOUGHT:
            return self._starts.get(key, [])[:_MOST_SPOTS]
        return list(islice(self._occurrences(key), _MOST_SPOTS))

    def _occurrences(self, key: bytes) -> Iterator[int]:
        at = self.stream.find(key)
        while at >= 0:
            yield at
            at = self.stream.find(key, at + len(key))


def place(edit: RecordedEdit, target: Target) -> list[Run]:
    """Each line that it touched goes to the one spot where most of its neighbours agree."""
    keys = edit.new.keys
    seeds = [at for at, touched in enumerate(edit.touched) if touched]
    runs: list[Run] = []
    taken: set[int] = set()
    tried = 0
    # A line that the file has once is the surest start.
    for at in sorted(seeds, key=lambda at: (target.counts[keys[at]] != 1, -len(keys[at]))):
        if at in taken:
            continue
        spots = target.spots(keys[at])
        if (tried := tried + len(spots[1:])) > _MOST_TRIED:
            break
        found = [
            _grown(keys, at, spot, target.stream, taken.__contains__)
            for spot in spots
            if edit.precedes(target.commit_at(spot).time)
        ]
        for run in _best(found, edit, target) if len(found) > 1 else found:
            runs.append(run)
            taken.update(range(run.first, run.last + 1))
    return runs


def _grown(
    keys: list[bytes], at: int, spot: int, stream: bytes, taken: Callable[[int], bool]
) -> Run:
    first, last, start, end = at, at, spot, spot + len(keys[at])
    while first and not taken(first - 1) and stream.endswith(keys[first - 1], 0, start):
        first -= 1
        start -= len(keys[first])
    while last + 1 < len(keys) and not taken(last + 1) and stream.startswith(keys[last + 1], end):
        last += 1
        end += len(keys[last])
    return Run(first, last, start, end)


def _best(runs: list[Run], edit: RecordedEdit, target: Target) -> list[Run]:
    def merit(run: Run) -> tuple[int, int]:
        # Between equals, the copy that was committed soonest after the change.
        return run.weight, -target.commit_at(run.start).time

    most = max(map(merit, runs))
    if edit.change.everywhere:
        return [run for run in runs if run.weight == most[0]]
    best = [run for run in runs if merit(run) == most]
    if len(best) > 1 and (line := edit.change.line) is not None:
        was = line + edit.new.rows[best[0].first]
        return [min(best, key=lambda run: abs(target.rows[target.position_at(run.start)] - was))]
    return best if len(best) == 1 else []


class Fragments:
    def __init__(self, target: Target, edits: list[RecordedEdit]) -> None:
        self._target, self._edits = target, edits

    def explain(self, edit: RecordedEdit, run: Run, position: int) -> bool:
        """An edit may start or end inside a line. A person's addition to its line looks alike."""
        target, old, new = self._target, edit.old, edit.new
        before = target.stream[target.offsets[position] : run.start]
        after = target.stream[run.end : target.offsets[position + 1]]
        if edit.change.whole_lines or not old.keys or run.weight < _SHORTEST:
            return False
        opens, closes = new.rows[run.first] == 0, new.rows[run.last] == len(new.lines) - 1
        if (before and not opens) or (after and not closes):
            return False
        edge = 0 if before else -1
        whole_words = rf"(?<!\w(?=\w)){re.escape(new.lines[edge].strip())}(?!(?<=\w)\w)"
        if not re.search(whole_words, target.lines[target.rows[position]]):
            return False
        known = self._whole_lines
        return before + old.keys[edge] + after in known or old.keys[edge] not in known

    @cached_property
    def _whole_lines(self) -> set[bytes]:
        """Those that the file is known to have had."""
        known = set(self._target.keys)
        for commit in set(self._target.commits):
            known.update(commit.removed.keys)
        for edit in self._edits:
            whole = edit.change.whole_lines or not edit.change.old
            known.update(edit.new.keys if whole else edit.new.keys[1:-1])
        return known


def is_wrapped(lines: list[str], row: int) -> bool:
    """Whether it looks like one piece of a statement that a formatter spread over several lines."""
    around = lines[max(row - 1, 0) : row + 1], lines[row : row + 2]
    return any(map(_GOES_ON.search, around[0])) or any(map(_CONTINUES.match, around[1]))
