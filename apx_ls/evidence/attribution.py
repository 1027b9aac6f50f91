"""Which recorded change wrote each line of a file."""

import re
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.evidence.authors import Author, How
from apx_ls.evidence.brackets import Place, fill_in
from apx_ls.evidence.deeds import Deed
from apx_ls.evidence.fragments import Fragments, is_wrapped
from apx_ls.evidence.keyed import TELLING
from apx_ls.evidence.lineage import Commit, Lineage
from apx_ls.evidence.placing import Run, Target, place
from apx_ls.evidence.standing import Standing

_RESTORED = 200
"""Nobody types this much again, letter for letter: such a stretch was put back."""
_KEYWORDS = re.compile(
    "return|break|continue|pass|else|end|fi|done|esac|try|finally|do|then|default|none|null|nil|"
    "true|false|self|this|err|if|not|raise|throw|ok|div|li|ul|span|await|async"
)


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
