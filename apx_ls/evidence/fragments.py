"""Lines that a change holds only a part of, and lines that are only a part of one of its own."""

import re
from functools import cached_property

from apx_ls.evidence.deeds import Deed
from apx_ls.evidence.placing import Run, Target

_SHORTEST = 8
_GOES_ON = re.compile(r"(?:[,(\[=+|&?\\]|=>|\b(?:and|or))\s*$")
_CONTINUES = re.compile(r"\s*(?:[.+|&?:)\]]|(?:and|or)\b)")


class Fragments:
    def __init__(self, target: Target, deeds: list[Deed]) -> None:
        self._target, self._deeds = target, deeds

    def explain(self, deed: Deed, run: Run, position: int) -> bool:
        """An edit may start or end inside a line. A person's addition to its line looks alike."""
        target, old, new = self._target, deed.old, deed.new
        before = target.stream[target.offsets[position] : run.start]
        after = target.stream[run.end : target.offsets[position + 1]]
        if deed.change.whole_lines or not old.keys or run.weight < _SHORTEST:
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
        for deed in self._deeds:
            whole = deed.change.whole_lines or not deed.change.old
            known.update(deed.new.keys if whole else deed.new.keys[1:-1])
        return known


def is_wrapped(lines: list[str], row: int) -> bool:
    """Whether it looks like one piece of a statement that a formatter spread over several lines."""
    around = lines[max(row - 1, 0) : row + 1], lines[row : row + 2]
    return any(map(_GOES_ON.search, around[0])) or any(map(_CONTINUES.match, around[1]))
