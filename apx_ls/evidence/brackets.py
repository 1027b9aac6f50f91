"""Blank lines and lone brackets, which belong to whoever wrote the lines around them."""

import re
from bisect import bisect_left
from itertools import pairwise

from apx_ls.evidence.authors import Author
from apx_ls.evidence.keyed import Keyed, bare, shared_ends
from apx_ls.evidence.lineage import Commit

_WORD = re.compile(r"\w")
Place = tuple[int, int]
"""The first and last line of its change that a line of the file was found at."""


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
