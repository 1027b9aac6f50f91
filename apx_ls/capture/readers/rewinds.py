"""A conversation's turns as a tree, which tells the ones that the person took back."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from apx_ls.log.message import Rewound

_ROOT = -1


class NeedsEarlierRecords(Exception):
    """The file was read from a bookmark, and must be read from its start."""


class _Node(NamedTuple):
    key: str | None
    """None for a turn before the bookmark."""
    anchor: int
    """A checksum. Without an anchor, 1 for a turn with a prompt and 0 for any other."""
    above: int
    """The position of the turn that it continues."""


class TurnTree:
    def __init__(self, skipped_anchors: Iterable[int] = ()) -> None:
        self._nodes = [_Node(None, anchor, at - 1) for at, anchor in enumerate(skipped_anchors)]
        self._current = len(self._nodes) - 1
        self._owners: dict[str, int] = {}
        self._last_record = ""
        self.marks: dict[str, Rewound] = {}
        """By key: True for a turn that is taken back, False for one that was, and stands again."""

        self.has_branches = False

    def __bool__(self) -> bool:
        return bool(self._nodes)

    @property
    def anchors(self) -> list[int]:
        return [node.anchor for node in self._nodes]

    @property
    def current(self) -> str | None:
        """The key of the turn that the last record is in."""
        return None if self._current == _ROOT else self._nodes[self._current].key

    def link(self, record: str, parent: str) -> None:
        """For a format whose records name the one before: each is in its parent's turn."""
        self._current = self._owners.get(parent, self._current)
        self._owners[record], self._last_record = self._current, record

    def add(self, key: str, anchor: str, has_prompt: bool) -> None:
        """A turn that goes on from one that was taken back shows that it stands."""
        if self.marks:
            self._restore(self._current)
        self._nodes.append(
            _Node(key, _checksum(anchor) if anchor else int(has_prompt), self._current)
        )
        self._current = len(self._nodes) - 1
        if self._last_record:
            self._owners[self._last_record] = self._current

    def branch_at(self, anchor: str) -> list[int]:
        """A turn begins there. Gives the standing ones that did so before, which it leaves be."""
        wanted = _checksum(anchor) if anchor else None
        return self._branching([at for at in self._standing() if self._nodes[at].anchor == wanted])

    def rewind_to(self, anchor: str) -> None:
        """Takes back the turn with that anchor, if there is one."""
        self.take_back(self.branch_at(anchor)[-1:])

    def rewind_by(self, prompts: int) -> None:
        if prompts > 0:
            starts = [at for at in self._standing() if self._nodes[at].anchor]
            self.take_back(self._branching(starts[-prompts:]))

    def jump_to(self, record: str | None) -> None:
        """Only the turns that lead to that record stand. None is the conversation's start."""
        self._branching(self._standing())
        if record is None or record in self._owners:
            target = _ROOT if record is None else self._owners[record]
            path = self._restore(target)
            self.take_back([at for at in self._standing() if at not in path])
            self._current = target

    def take_back(self, starts: list[int], mark: Rewound = True) -> None:
        """Those turns, and the ones that continue them."""
        gone = set(starts)
        for at, node in enumerate(self._nodes if starts else ()):
            if node.key and (at in gone or node.above in gone):
                gone.add(at)
                self.marks[node.key] = self.marks.get(node.key) is True or mark
        if self._current in gone:
            self._current = self._nodes[starts[0]].above

    def _standing(self) -> list[int]:
        return [at for at, node in enumerate(self._nodes) if not self.marks.get(node.key or "")]

    def _branching(self, found: list[int]) -> list[int]:
        """A bookmark holds only a line of turns, so branches need the whole file."""
        if found and self._nodes[0].key is None:
            raise NeedsEarlierRecords
        self.has_branches |= bool(found)
        return found

    def _restore(self, at: int) -> set[int]:
        """That turn stands, with those that lead to it. Gives their positions."""
        path = set()
        while at != _ROOT:
            path.add(at)
            key, _, at = self._nodes[at]
            if key in self.marks:
                self.marks[key] = False
        return path


def _checksum(anchor: str) -> int:
    return zlib.crc32(anchor.encode(errors="replace"))
