"""Noticing changes by polling, where the system's file events are too costly or too coarse."""

import os
import time
from collections.abc import Iterable

_RECENT_SECONDS = 3

Stamp = tuple[int, int]


def stamp(path: str) -> Stamp:
    """The time of the last write, and the size."""
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return 0, 0
    return stat.st_mtime_ns, stat.st_size


def is_fresh(written: Stamp) -> bool:
    return abs(time.time() - written[0] / 1e9) < _RECENT_SECONDS


class RecentWrites:
    """Under WSL watchfiles polls, by whole seconds, and misses a second write within one."""

    def __init__(self) -> None:
        self._recent: dict[str, tuple[Stamp, float]] = {}

    def after(self, changed: Iterable[str]) -> set[str]:
        """The paths that changed, and those that changed lately and have done so again."""
        now = time.monotonic()
        again = (path for path, (before, _) in self._recent.items() if stamp(path) != before)
        paths = {*changed, *again}
        self._recent = {path: seen for path, seen in self._recent.items() if seen[1] > now}
        self._recent |= {path: (stamp(path), now + _RECENT_SECONDS) for path in paths}
        return paths
