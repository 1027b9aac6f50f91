"""Noticing agents' writes, with file watches for this project's folders only.

The system allows few watches. Other projects' folders may yet come to hold a session of ours, so
they are looked at in turn, and the busiest every time.
"""

import heapq
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle, islice

import watchfiles

from apx_ls.capture.catalog import Catalog
from apx_ls.home.polling import Echoes, is_fresh, stamp

_TICK_MS = 500
_BUSIEST = 16
_IN_TURN = 48
_DAY_NS = 86_400 * 10**9


def to_watch(catalog: Catalog, ours: Iterable[str]) -> set[str]:
    """The agents' outermost folders, and those on the way to the project's files."""
    watched = {each for each in catalog.folders if os.path.dirname(each) not in catalog.folders}
    for path in ours:
        while (path := os.path.dirname(path)) in catalog.folders and path not in watched:
            watched.add(path)
    return watched


class Lookout:
    def __init__(self, catalog: Catalog, watched: set[str]) -> None:
        self._folders, self._watched = set(catalog.folders), watched
        self._known = {*catalog.folders, *catalog.files}
        self._stamps = {folder: stamp(folder) for folder in self._folders - watched}
        # A session may say whose it is only with its first prompt.
        files = {path: stamp(path) for path in catalog.files if not self.watches(path)}
        self._stamps |= {p: s for p, s in files.items() if s[0] > time.time_ns() - _DAY_NS}
        self._turns = cycle(list(self._stamps))
        self._busiest = self._newest(self._stamps)
        self._echoes = Echoes()

    def watches(self, path: str) -> bool:
        return os.path.dirname(path) in self._watched

    def changes(self) -> Iterator[tuple[set[str], bool]]:
        """At every tick, the paths that changed, and whether a folder has gone."""
        # A folder may have gone, or the system may allow no more watches. Then the caller's next
        # round comes a little later, and begins with a scan.
        with suppress(OSError, RuntimeError, UnicodeError):
            for events in watchfiles.watch(
                *self._watched,
                watch_filter=None,
                debounce=_TICK_MS,
                step=100,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            ):
                deleted = {path for change, path in events if change == watchfiles.Change.deleted}
                changed = self._echoes.after(path for _, path in events) | self._look()
                yield changed, not deleted.isdisjoint(self._folders)
        time.sleep(1)
        yield set(), True

    def _look(self) -> set[str]:
        changed: set[str] = set()
        for path in {*self._busiest, *islice(self._turns, _IN_TURN)}:
            before, self._stamps[path] = self._stamps[path], stamp(path)
            # A folder's time may be too coarse to show a second new file.
            if path in self._folders and (before != self._stamps[path] or is_fresh(before)):
                changed |= self._new_in(path)
            if before != self._stamps[path]:
                changed.add(path)
        if changed:
            self._busiest = self._newest({*self._busiest, *changed})
        return changed

    def _new_in(self, folder: str) -> set[str]:
        new: set[str] = set()
        with suppress(OSError):
            new = {os.path.join(folder, name) for name in os.listdir(folder)} - self._known
        self._known |= new
        self._stamps |= {path: stamp(path) for path in new}
        return new

    def _newest(self, paths: Iterable[str]) -> list[str]:
        return heapq.nlargest(_BUSIEST, paths, key=self._stamps.__getitem__)
