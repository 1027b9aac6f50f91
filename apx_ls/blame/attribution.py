"""Which recorded edit wrote each line of a file: finding its text, then choosing among edits."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cached_property
from itertools import compress, islice, pairwise
from typing import NamedTuple

from apx_ls.blame.git_history import Commit, Lineage
from apx_ls.blame.normalized_text import (
    DISTINCTIVE_LENGTH,
    NormalizedText,
    bare,
    keys_of,
)
from apx_ls.blame.recorded_edits import RecordedEdit
from apx_ls.cancelling import stop_if_cancelled

_MOST_SPOTS = 200
_MOST_TRIED = 20_000
"""For one change. Only generated data repeats its lines so often."""
_SHORTEST_SOUGHT = 6
_SHORTEST = 8
_STOCK_LENGTH = 80
"""A few lines that a file repeats, such as those that log an error, are no longer."""
_MOST_LOOSE = 2000
_ENDS_OPEN = re.compile(r"(?:[,(\[=+|&?\\]|=>|\b(?:and|or))\s*$")
_CONTINUES = re.compile(r"\s*(?:[.+|&?:)\]]|(?:and|or)\b)")
_WORD = re.compile(r"\w")
Place = tuple[int, int]
"""The first and last line of its change that a line of the file was found at."""
_RESTORED_LENGTH = 200
"""Nobody types this much again, letter for letter: such a stretch was put back."""
_KEYWORDS = re.compile(
    "return|break|continue|pass|else|end|fi|done|esac|try|finally|do|then|default|none|null|nil|"
    "true|false|self|this|err|if|not|raise|throw|ok|div|li|ul|span|await|async"
)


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
    def score(run: Run) -> tuple[int, int]:
        # Between equals, the copy that was committed soonest after the change.
        return run.weight, -target.commit_at(run.start).time

    most = max(map(score, runs))
    if edit.change.everywhere:
        return [run for run in runs if run.weight == most[0]]
    best = [run for run in runs if score(run) == most]
    if len(best) > 1 and (line := edit.change.line) is not None:
        was = line + edit.new.rows[best[0].first]
        return [min(best, key=lambda run: abs(target.rows[target.position_at(run.start)] - was))]
    return best if len(best) == 1 else []


class Fragments:
    """Edits that wrote only a part of a line."""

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


def _is_wrapped(lines: list[str], row: int) -> bool:
    """Whether it looks like one piece of a statement that a formatter spread over several lines."""
    around = lines[max(row - 1, 0) : row + 1], lines[row : row + 2]
    return any(map(_ENDS_OPEN.search, around[0])) or any(map(_CONTINUES.match, around[1]))


class Contribution(IntEnum):
    """What an edit did to a line, from the weakest evidence of authorship to the strongest."""

    RESHAPED = 1
    WHOLE_FILE = 2
    WROTE = 3


class Author(NamedTuple):
    edit: RecordedEdit
    how: Contribution
    partly: bool = False

    @property
    def step(self) -> int:
        """Its number in the reply's trace, from 1."""
        names = (step["id"] for step in self.edit.reply.trace or ())
        return next(at for at, name in enumerate(names, 1) if name == self.edit.change.step["id"])

    @property
    def explanation(self) -> str:
        extent = "a part of the line" if self.partly else "the line"
        if self.how == Contribution.WHOLE_FILE:
            return "The line first appears in the text that this turn wrote whole."
        if self.how == Contribution.RESHAPED:
            return f"This turn moved or reformatted {extent}; who wrote it first is not recorded."
        return f"This turn's edit wrote {extent}."


class LineHistory:
    """What the log and git show of a line before and after an edit."""

    def __init__(self, lineage: Lineage, edits: list[RecordedEdit]) -> None:
        self._lineage, self._edits = lineage, edits
        self._order = {edit: at for at, edit in enumerate(edits)}
        self._first_commits: dict[tuple[RecordedEdit, Commit], Commit | None] = {}
        self._own_commits: dict[RecordedEdit, bool] = {}

    def was_there(self, edit: RecordedEdit, key: bytes) -> bool:
        """Whether the last that the log saw of the line, it was in the file already."""
        seen = (each for each in self._mentions.get(key, ()) if self._is_before(each, edit))
        last = max(seen, key=self._order.__getitem__, default=None)
        return last is not None and key in last.new.counts

    def was_removed(self, edit: RecordedEdit, key: bytes, introduced: Commit) -> bool:
        """Whether later changes took out the last copy, before the commit that brought this one."""
        copies = edit.new.counts[key]
        for later in self._mentions.get(key, ()):
            same_file = later.change.path == edit.change.path
            if same_file and self._is_before(edit, later) and later.time <= introduced.time:
                copies += later.new.counts[key] - later.old.counts[key]
                if copies <= 0:
                    return True
        return False

    def was_committed_earlier(self, edit: RecordedEdit, key: bytes, introduced: Commit) -> bool:
        """Whether the change's own copy went into an earlier commit."""
        if (edit, introduced) not in self._first_commits:
            self._first_commits[edit, introduced] = self._first_commit(edit, introduced)
        first = self._first_commits[edit, introduced]
        return first is not None and first.added.holds(key)

    def came_later(self, edit: RecordedEdit, introduced: Commit) -> bool:
        """Whether a whole-file write followed the commit, which a rebase has dated after it."""
        if introduced.hash is None or edit.precedes(introduced.authored):
            return False
        if edit not in self._own_commits:
            keys = zip(keys_of("\n".join(self._lineage.lines)), self._lineage.commits, strict=False)
            commits = {
                each
                for key, each in keys
                if len(key) >= DISTINCTIVE_LENGTH and key in edit.new.counts
            }
            self._own_commits[edit] = any(edit.precedes(each.authored) for each in commits)
        return self._own_commits[edit]

    def _first_commit(self, edit: RecordedEdit, introduced: Commit) -> Commit | None:
        added = [key for key, new in zip(edit.new.keys, edit.added, strict=True) if new]
        half = sum(map(len, added)) / 2
        for commit in reversed(self._lineage.before(introduced)):
            other = commit.time >= edit.time and commit.authored != introduced.authored
            if other and sum(len(key) for key in added if commit.added.holds(key)) > half:
                return commit
        return None

    def _is_before(self, one: RecordedEdit, other: RecordedEdit) -> bool:
        return self._order[one] < self._order[other]

    @cached_property
    def _mentions(self) -> dict[bytes, list[RecordedEdit]]:
        """The changes whose old text has each line."""
        mentions: dict[bytes, list[RecordedEdit]] = {}
        for edit in self._edits:
            for key in edit.old.counts:
                mentions.setdefault(key, []).append(edit)
        return mentions


def _fill_in(
    file: NormalizedText,
    commits: list[Commit],
    authors: list[Author | None],
    places: dict[int, Place],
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
            if not authors[row] and (same_commit := worded.get(commits[row])):
                opener = openers.get(row)
                if opener is not None and commits[opener] is commits[row]:
                    authors[row] = authors[opener]
                else:
                    authors[row] = _by_neighbours(row, same_commit, (above, below), authors)


def _also_in_change(file: NormalizedText, rows: range, author: Author, start: int) -> range:
    """As many of the rows as the change added, going on from its line `start`."""
    new, changed = author.edit.new.lines, author.edit.changed_rows
    for count, row in enumerate(rows):
        theirs = start + (count + 1) * rows.step
        if theirs not in changed or bare(file.lines[row]) != bare(new[theirs]):
            return rows[:count]
    return rows


def _openers(file: NormalizedText) -> dict[int, int]:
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


def _by_neighbours(
    row: int, same_commit: list[int], beside: tuple[int, int], authors: list[Author | None]
) -> Author | None:
    """By its commit's lines on either side, however far: git pairs brackets freely."""
    at = bisect_left(same_commit, row)
    around = sorted(same_commit[max(at - 1, 0) : at + 1], key=lambda each: abs(each - row))
    found = [authors[each] for each in [each for each in around if each in beside] or around[:1]]
    return found[0] if all(found) else None


class _Match(NamedTuple):
    position: int
    """In the file."""
    first: int
    last: int
    """The positions in the change that make it up."""
    partly: bool


def attribute(
    lineage: Lineage, edits: list[RecordedEdit], last_touch: bool = False
) -> list[Author | None]:
    """`edits` come oldest first. With `last_touch`, who moved a line comes before who wrote it."""
    return _Attribution(lineage, edits, last_touch).authors()


def is_common(line: str) -> bool:
    return all(map(_KEYWORDS.fullmatch, re.findall(r"\w\w+", line.lower())))


class _Attribution:
    def __init__(self, lineage: Lineage, edits: list[RecordedEdit], last_touch: bool) -> None:
        self._lineage, self._edits, self._last_touch = lineage, edits, last_touch
        self._file = Target(lineage.lines, lineage.commits)
        self._history = LineHistory(lineage, edits)
        self._fragments = Fragments(self._file, edits)
        self._authors: list[Author | None] = [None] * len(lineage.lines)
        self._ranks: dict[int, tuple[int, ...]] = {}
        self._places: dict[int, Place] = {}
        self._commits: dict[int, Commit] = {}
        self._found: dict[Commit, dict[RecordedEdit, list[int]]] = {}
        """The positions at which each change was found, by the commit that brought them."""

    def authors(self) -> list[Author | None]:
        for order, edit in enumerate(self._edits):
            stop_if_cancelled()
            runs = place(edit, self._file)
            most = sum(run.weight for run in runs) * 2 >= len(edit.new.stream)
            singular = [self._is_singular(edit, run) for run in runs]
            proven = {self._file.commit_at(run.start) for run in compress(runs, singular)}
            for run, is_singular in zip(runs, singular, strict=True):
                if is_singular or self._is_enough(edit, run, most, proven):
                    self._claim(edit, order, run, is_singular)
        rows, keys = self._file.rows, self._file.keys
        held = (self._authors[row] for row in rows)
        used = Counter((each.edit, key) for each, key in zip(held, keys, strict=True) if each)
        for position, row in enumerate(rows):
            if not self._authors[row] and (author := self._by_spare_copy(position, used)):
                self._authors[row] = author
                used[author.edit, keys[position]] += 1
        self._follow_formatter()
        _fill_in(self._file, self._lineage.commits, self._authors, self._places)
        return self._authors

    def _is_singular(self, edit: RecordedEdit, run: Run) -> bool:
        keys, counts = edit.new.keys[run.first : run.last + 1], self._file.counts
        return any(len(key) >= DISTINCTIVE_LENGTH and counts[key] <= 1 for key in keys)

    def _is_enough(self, edit: RecordedEdit, run: Run, most: bool, proven: set[Commit]) -> bool:
        """Stock lines alone prove nothing: the rest of the change has to speak for them.

        `most`: the file holds most of it. `proven`: the commits that have its singular lines.
        """
        new = edit.new
        if run.weight >= 2 * DISTINCTIVE_LENGTH:
            return most or run.weight >= _STOCK_LENGTH or self._file.commit_at(run.start) in proven
        rows = new.rows[run.first : run.last + 1]
        return most and (
            len(rows) == len(new.keys) or not all(is_common(new.lines[r]) for r in rows)
        )

    def _claim(self, edit: RecordedEdit, order: int, run: Run, singular: bool) -> None:
        file, new = self._file, edit.new
        matches = list(self._matches(edit, run))
        stretches: Counter[Commit] = Counter()
        for match in matches:
            stretches[self._commit_at(match.position)] += len(file.keys[match.position])
        for position, first, last, partly in matches:
            introduced, row = self._commit_at(position), file.rows[position]
            added = any(edit.added[first : last + 1])
            if how := self._contribution(
                edit, position, added, stretches[introduced] >= _RESTORED_LENGTH
            ):
                insort(self._found.setdefault(introduced, {}).setdefault(edit, []), position)
                # A whole file repeats what earlier ones held, so there the first counts.
                strength = (
                    Contribution.WROTE if self._last_touch and how == Contribution.RESHAPED else how
                )
                rank = strength, singular, -order if how == Contribution.WHOLE_FILE else order
                if rank > self._ranks.get(row, ()):
                    self._ranks[row], self._authors[row] = rank, Author(edit, how, partly)
                    self._places[row] = new.rows[first], new.rows[last]

    def _matches(self, edit: RecordedEdit, run: Run) -> Iterator[_Match]:
        """The file's lines in the run that the change touched."""
        file, offsets = self._file, edit.new.offsets
        shift = offsets[run.first] - run.start
        for position in range(file.position_at(run.start), file.position_at(run.end - 1) + 1):
            start, end = file.offsets[position], file.offsets[position + 1]
            first = bisect_right(offsets, max(start, run.start) + shift) - 1
            last = bisect_right(offsets, min(end, run.end) - 1 + shift) - 1
            partly = start < run.start or end > run.end
            touched = any(edit.touched[first : last + 1])
            if touched and (not partly or self._fragments.explain(edit, run, position)):
                yield _Match(position, first, last, partly)

    def _by_spare_copy(
        self, position: int, used: Counter[tuple[RecordedEdit, bytes]]
    ) -> Author | None:
        """A repeated line has no sure place, but an edit of its commit may have a copy over."""
        file = self._file
        key, row = file.keys[position], file.rows[position]
        piece = len(key) >= DISTINCTIVE_LENGTH and _is_wrapped(file.lines, row)
        found = self._found.get(self._commit_at(position), {})
        spare = []
        for edit, positions in found.items():
            copies = edit.new.counts.get(key, 0) - edit.old.counts.get(key, 0)
            if not copies and piece and not edit.old.holds(key):
                copies = key not in edit.new.counts and key in edit.new.stream
            if copies > 0 and copies > used[edit, key]:
                after = bisect_right(positions, position)
                nearest = positions[max(after - 1, 0) : after + 1]
                spare.append((min(abs(at - position) for at in nearest), edit))
        for _, edit in sorted(spare, key=lambda each: each[0]):
            if how := self._contribution(edit, position, added=True, restored=False):
                return Author(edit, how)
        return None

    def _follow_formatter(self) -> None:
        """A rewrapped comment or a sorted import goes to the edit that added the same words."""
        file, loose = self._file, self._file.loose_keys
        for row in islice((row for row in loose if not self._authors[row]), _MOST_LOOSE):
            key, exact = loose[row], file.all_keys[row]
            is_import = key.startswith(b"<")
            # Rewrapping keeps a comment's words in order across its lines.
            sought = key if is_import else loose.get(row - 1, b"") + key + loose.get(row + 1, b"")
            if not key or len(sought) < DISTINCTIVE_LENGTH * (1 if is_import else 4):
                continue
            for edit in reversed(self._edits):
                old, new = edit.old, edit.new
                if exact in new.counts:  # It stands as written, and was judged so.
                    break
                is_new = sought in new.loose_stream and sought not in old.loose_stream
                if is_new and edit.precedes(self._lineage.loosely_introduced_in(row, sought).time):
                    blind = edit.lacks_old_text
                    how = Contribution.WHOLE_FILE if blind else Contribution.WROTE
                    self._authors[row] = Author(edit, how)
                    if not blind:  # A whole file repeats what earlier ones held.
                        break

    def _contribution(
        self, edit: RecordedEdit, position: int, added: bool, restored: bool
    ) -> Contribution | None:
        file, history = self._file, self._history
        key, introduced = file.keys[position], self._commit_at(position)
        last = file.commits[file.rows[position]]
        if not edit.precedes(last.time):
            return None
        # A plugin may log a whole file as an insertion.
        opens = not edit.change.old and edit.new.keys[:2] == file.keys[:2]
        blind = edit.lacks_old_text or (opens and edit.change.kind == "insert")
        if not (added and edit.precedes(introduced.time)) or edit.old.stream == edit.new.stream:
            return (
                None
                if blind or history.was_committed_earlier(edit, key, last)
                else Contribution.RESHAPED
            )
        once = file.counts[key] == 1
        if blind and (
            history.came_later(edit, introduced) or (once and history.was_there(edit, key))
        ):
            return None
        if not restored and (
            history.was_committed_earlier(edit, key, introduced)
            or (once and history.was_removed(edit, key, introduced))
        ):
            return None
        return Contribution.WHOLE_FILE if blind else Contribution.WROTE

    def _commit_at(self, position: int) -> Commit:
        if position not in self._commits:
            file = self._file
            self._commits[position] = self._lineage.introduced_in(
                file.rows[position], file.keys[position]
            )
        return self._commits[position]
