"""Where another process can take up the reading of a file. It holds none of the file's words."""

from typing import Any

from attrs import Factory, define


@define(kw_only=True)
class Bookmark:
    offset: int
    """Of the record that opens a turn, when nothing before it could change any more."""
    line: int
    time: int
    """When that turn began."""
    turns: int
    """How many came before it."""
    horizon: str
    """The latest stamp before it. A record that is older may repeat one that is skipped."""
    state: dict[str, Any]
    problems: dict[str, list[int]]
    anchors: list[int] = Factory(list)
    """Of the turns before it, so that a rewind to one of them is noticed."""
    end: int = 0
    """How far the file was read."""
    edges: int = 0
    """A checksum of the two ends of that, which a rewritten file does not share."""
