"""Which recorded change wrote each line of a file."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from apx_ls.blame.git_history import Commit, Lineage
from apx_ls.blame.normalized_text import TELLING, Keyed, bare, keys_of, shared_ends
from apx_ls.blame.placement import Fragments, Run, Target, is_wrapped, place
from apx_ls.blame.recorded_edits import Deed
from apx_ls.cancelling import stop_if_cancelled

_WORD = re.compile(r"\w")
Place = tuple[int, int]
"""The first and last line of its change that a line of the file was found at."""
_RESTORED = 200
"""Nobody types this much again, letter for letter: such a stretch was put back."""
_KEYWORDS = re.compile(
    "return|break|continue|pass|else|end|fi|done|esac|try|finally|do|then|default|none|null|nil|"
    "true|false|self|this|err|if|not|raise|throw|ok|div|li|ul|span|await|async"
)


class How(IntEnum):
    """From the weakest title to a line to the strongest."""

    RESHAPED = 1
    WHOLE_FILE = 2
    WROTE = 3


class Author(NamedTuple):
    deed: Deed
    how: How
    partly: bool = False

    @property
    def step(self) -> int:
        """Its number in the reply's trace, from 1."""
        names = (step["id"] for step in self.deed.reply.trace or ())
        return next(at for at, name in enumerate(names, 1) if name == self.deed.change.step["id"])

    @property
    def reason(self) -> str:
        """What the agent said last before the edit, else its reply."""
        reply = self.deed.reply
        before = [text for text, steps in reply.remarks if steps < self.step and text.strip()]
        return (before[-1] if before else reply.body).strip()

    @property
    def explanation(self) -> str:
        extent = "a part of the line" if self.partly else "the line"
        if self.how == How.WHOLE_FILE:
            return "The line first appears in the text that this turn wrote whole."
        if self.how == How.RESHAPED:
            return f"This turn moved or reformatted {extent}; who wrote it first is not recorded."
        return f"This turn's edit wrote {extent}."


class Standing:
    def __init__(self, lineage: Lineage, deeds: list[Deed]) -> None:
        self._lineage, self._deeds = lineage, deeds
        self._order = {deed: at for at, deed in enumerate(deeds)}
        self._landings: dict[tuple[Deed, Commit], Commit | None] = {}
        self._own_commits: dict[Deed, bool] = {}

    def was_there(self, deed: Deed, key: bytes) -> bool:
        """Whether the last that the log saw of the line, it was in the file already."""
        seen = (each for each in self._mentions.get(key, ()) if self._is_before(each, deed))
        last = max(seen, key=self._order.__getitem__, default=None)
        return last is not None and key in last.new.counts

    def was_removed(self, deed: Deed, key: bytes, birth: Commit) -> bool:
        """Whether later changes took out the last copy, before the commit that brought this one."""
        copies = deed.new.counts[key]
        for later in self._mentions.get(key, ()):
            same_file = later.change.path == deed.change.path
            if same_file and self._is_before(deed, later) and later.time <= birth.time:
                copies += later.new.counts[key] - later.old.counts[key]
                if copies <= 0:
                    return True
        return False

    def was_spent(self, deed: Deed, key: bytes, birth: Commit) -> bool:
        """Whether the change's own copy went into an earlier commit."""
        if (deed, birth) not in self._landings:
            self._landings[deed, birth] = self._landing(deed, birth)
        landing = self._landings[deed, birth]
        return landing is not None and landing.added.holds(key)

    def came_later(self, deed: Deed, birth: Commit) -> bool:
        """Whether a whole-file write followed the commit, which a rebase has dated after it."""
        if birth.hash is None or deed.precedes(birth.authored):
            return False
        if deed not in self._own_commits:
            keys = zip(keys_of("\n".join(self._lineage.lines)), self._lineage.commits, strict=False)
            commits = {each for key, each in keys if len(key) >= TELLING and key in deed.new.counts}
            self._own_commits[deed] = any(deed.precedes(each.authored) for each in commits)
        return self._own_commits[deed]

    def _landing(self, deed: Deed, birth: Commit) -> Commit | None:
        added = [key for key, new in zip(deed.new.keys, deed.added, strict=True) if new]
        half = sum(map(len, added)) / 2
        for commit in reversed(self._lineage.before(birth)):
            other = commit.time >= deed.time and commit.authored != birth.authored
            if other and sum(len(key) for key in added if commit.added.holds(key)) > half:
                return commit
        return None

    def _is_before(self, one: Deed, other: Deed) -> bool:
        return self._order[one] < self._order[other]

    @cached_property
    def _mentions(self) -> dict[bytes, list[Deed]]:
        """The changes whose old text has each line."""
        mentions: dict[bytes, list[Deed]] = {}
        for deed in self._deeds:
            for key in deed.old.counts:
                mentions.setdefault(key, []).append(deed)
        return mentions


def fill_in(
    file: Keyed, commits: list[Commit], authors: list[Author | None], places: dict[int, Place]
) -> None:
    worded: dict[Commit, list[int]] = {}
    rows = [row for row in file.rows if authors[row] or _WORD.search(file.lines[row])]
    for row in rows:
        worded.setdefault(commits[row], []).append(row)
    openers = _openers(file)
    for above, below in pairwise([-1, *rows, len(authors)]):
        gap = range(above + 1, below)
        for start, outwards in ((above, gap), (below, gap[::-1])):
            if gap and start in places and (author := authors[start]):
                for row in _also_in_change(file, outwards, author, places[start][start == above]):
                    if commits[row] is commits[start]:
                        authors[row] = authors[row] or author
        for row in gap:
            if not authors[row] and (kin := worded.get(commits[row])):
                opener = openers.get(row)
                if opener is not None and commits[opener] is commits[row]:
                    authors[row] = authors[opener]
                else:
                    authors[row] = _by_kin(row, kin, (above, below), authors)


def _also_in_change(file: Keyed, rows: range, author: Author, start: int) -> range:
    """As many of the rows as the change added, going on from its line `start`."""
    change = author.deed.change
    old, new = (text.removesuffix("\n").split("\n") for text in (change.old, change.new))
    head, tail = shared_ends(old if change.old else [], new)
    for count, row in enumerate(rows):
        theirs = start + (count + 1) * rows.step
        if not head <= theirs < len(new) - tail or bare(file.lines[row]) != bare(new[theirs]):
            return rows[:count]
    return rows


def _openers(file: Keyed) -> dict[int, int]:
    """For a closing bracket, the last line with words that is indented as far."""
    openers: dict[int, int] = {}
    last: dict[int, int] = {}
    for row, line in enumerate(file.lines):
        text = line.lstrip()
        depth = len(line) - len(text)
        if _WORD.search(text):
            last[depth] = row
        elif text.startswith(("}", ")", "]")) and depth in last:
            openers[row] = last.pop(depth)
    return openers


def _by_kin(
    row: int, kin: list[int], beside: tuple[int, int], authors: list[Author | None]
) -> Author | None:
    """By its commit's lines on either side, however far: git pairs brackets freely."""
    at = bisect_left(kin, row)
    around = sorted(kin[max(at - 1, 0) : at + 1], key=lambda each: abs(each - row))
    found = [authors[each] for each in [each for each in around if each in beside] or around[:1]]
    return found[0] if all(found) else None


class _Match(NamedTuple):
    position: int
    """In the file."""
    first: int
    last: int
    """The positions in the change that make it up."""
    partly: bool


def attribute(lineage: Lineage, deeds: list[Deed], last_touch: bool = False) -> list[Author | None]:
    """`deeds` come oldest first. With `last_touch`, who moved a line comes before who wrote it."""
    return _Attribution(lineage, deeds, last_touch).authors()


def is_common(line: str) -> bool:
    return all(map(_KEYWORDS.fullmatch, re.findall(r"\w\w+", line.lower())))


class _Attribution:
    def __init__(self, lineage: Lineage, deeds: list[Deed], last_touch: bool) -> None:
        self._lineage, self._deeds, self._last_touch = lineage, deeds, last_touch
        self._file = Target(lineage.lines, lineage.commits)
        self._standing = Standing(lineage, deeds)
        self._fragments = Fragments(self._file, deeds)
        self._authors: list[Author | None] = [None] * len(lineage.lines)
        self._ranks: dict[int, tuple[int, ...]] = {}
        self._places: dict[int, Place] = {}
        self._births: dict[int, Commit] = {}
        self._found: dict[Commit, dict[Deed, list[int]]] = {}
        """The positions at which each change was found, by the commit that brought them."""

    def authors(self) -> list[Author | None]:
        for order, deed in enumerate(self._deeds):
            stop_if_cancelled()
            runs = place(deed, self._file)
            most = sum(run.weight for run in runs) * 2 >= len(deed.new.stream)
            for run in runs:
                self._claim(deed, order, run, most)
        rows, keys = self._file.rows, self._file.keys
        held = (self._authors[row] for row in rows)
        used = Counter((each.deed, key) for each, key in zip(held, keys, strict=True) if each)
        for position, row in enumerate(rows):
            if not self._authors[row] and (author := self._by_spare_copy(position, used)):
                self._authors[row] = author
                used[author.deed, keys[position]] += 1
        fill_in(self._file, self._lineage.commits, self._authors, self._places)
        return self._authors

    def _claim(self, deed: Deed, order: int, run: Run, most: bool) -> None:
        """`most`: the file holds most of the change, which speaks even for a short run."""
        file, new = self._file, deed.new
        keys = new.keys[run.first : run.last + 1]
        singular = any(len(key) >= TELLING and file.counts[key] <= 1 for key in keys)
        if not singular and run.weight < 2 * TELLING:
            common = all(is_common(new.lines[row]) for row in new.rows[run.first : run.last + 1])
            if not most or (common and len(keys) < len(new.keys)):
                return
        matches = list(self._matches(deed, run))
        stretches: Counter[Commit] = Counter()
        for match in matches:
            stretches[self._birth(match.position)] += len(file.keys[match.position])
        for position, first, last, partly in matches:
            birth, row = self._birth(position), file.rows[position]
            added = any(deed.added[first : last + 1])
            if how := self._title(deed, position, added, stretches[birth] >= _RESTORED):
                insort(self._found.setdefault(birth, {}).setdefault(deed, []), position)
                # A whole file repeats what earlier ones held, so there the first counts.
                strength = How.WROTE if self._last_touch and how == How.RESHAPED else how
                rank = strength, singular, -order if how == How.WHOLE_FILE else order
                if rank > self._ranks.get(row, ()):
                    self._ranks[row], self._authors[row] = rank, Author(deed, how, partly)
                    self._places[row] = new.rows[first], new.rows[last]

    def _matches(self, deed: Deed, run: Run) -> Iterator[_Match]:
        """The file's lines in the run that the change touched."""
        file, offsets = self._file, deed.new.offsets
        shift = offsets[run.first] - run.start
        for position in range(file.position_at(run.start), file.position_at(run.end - 1) + 1):
            start, end = file.offsets[position], file.offsets[position + 1]
            first = bisect_right(offsets, max(start, run.start) + shift) - 1
            last = bisect_right(offsets, min(end, run.end) - 1 + shift) - 1
            partly = start < run.start or end > run.end
            touched = any(deed.touched[first : last + 1])
            if touched and (not partly or self._fragments.explain(deed, run, position)):
                yield _Match(position, first, last, partly)

    def _by_spare_copy(self, position: int, used: Counter[tuple[Deed, bytes]]) -> Author | None:
        """Repeated lines defeat placing, but a change of the same commit may have one left over."""
        file = self._file
        key, row = file.keys[position], file.rows[position]
        piece = len(key) >= TELLING and is_wrapped(file.lines, row)
        found = self._found.get(self._birth(position), {})
        spare = []
        for deed, positions in found.items():
            copies = deed.new.counts.get(key, 0) - deed.old.counts.get(key, 0)
            if not copies and piece and not deed.old.holds(key):
                copies = key not in deed.new.counts and key in deed.new.stream
            if copies > 0 and copies > used[deed, key]:
                after = bisect_right(positions, position)
                nearest = positions[max(after - 1, 0) : after + 1]
                spare.append((min(abs(at - position) for at in nearest), deed))
        for _, deed in sorted(spare, key=lambda each: each[0]):
            if how := self._title(deed, position, added=True, restored=False):
                return Author(deed, how)
        return None

    def _title(self, deed: Deed, position: int, added: bool, restored: bool) -> How | None:
        file, standing = self._file, self._standing
        key, birth = file.keys[position], self._birth(position)
        last = file.commits[file.rows[position]]
        if not deed.precedes(last.time):
            return None
        # A plugin may log a whole file as an insertion.
        opens = not deed.change.old and deed.new.keys[:2] == file.keys[:2]
        blind = deed.is_blind or (opens and deed.change.kind == "insert")
        if not (added and deed.precedes(birth.time)) or deed.old.stream == deed.new.stream:
            return None if blind or standing.was_spent(deed, key, last) else How.RESHAPED
        once = file.counts[key] == 1
        if blind and (standing.came_later(deed, birth) or (once and standing.was_there(deed, key))):
            return None
        if not restored and (
            standing.was_spent(deed, key, birth)
            or (once and standing.was_removed(deed, key, birth))
        ):
            return None
        return How.WHOLE_FILE if blind else How.WROTE

    def _birth(self, position: int) -> Commit:
        if position not in self._births:
            file = self._file
            self._births[position] = self._lineage.birth(file.rows[position], file.keys[position])
        return self._births[position]
