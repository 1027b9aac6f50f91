"""Capturing turns as agents write them. Of a project's windows, only one does it.

The system allows few watches, so only this project's folders have one. Other projects' folders may
yet come to hold a session of ours, so they are looked at in turn, and the busiest every time.
"""

import heapq
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import watchfiles

from apx_ls.apc.project import Project, open_project
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Agent, Catalog, chosen
from apx_ls.capture.health import find_drift
from apx_ls.capture.losses import rewritten
from apx_ls.capture.places import Places
from apx_ls.errors import ApxError, explain
from apx_ls.home import forgotten, paths, private
from apx_ls.home.identity import path_id
from apx_ls.home.polling import RecentWrites, is_fresh, stamp
from apx_ls.home.private import replace_file
from apx_ls.home.settings import load_settings

Report = Callable[[dict[str, Any]], None]

_RENEW_SECONDS = 2
_SILENCE_SECONDS = 7
_TICK_MS = 500
_BUSIEST = 16
_POLLED_PER_TICK = 48
_DAY_NS = 86_400 * 10**9
_RESCAN_SECONDS = 300
_RETRY_SECONDS = 3
_DRIFT_SECONDS = 5


class _Lease:
    """A lock that expires without a heartbeat. It can have two holders for a moment."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = f"{socket.gethostname()} {os.getpid()}"
        self._last_renewal = stamp(str(path)), time.monotonic()

    @property
    def is_ours(self) -> bool:
        return self._holder() == self._name

    def is_free(self) -> bool:
        import psutil

        host, _, process = self._holder().rpartition(" ")
        if not process.isdecimal() or self.is_ours:
            return True
        with suppress(psutil.AccessDenied):
            try:
                here = host == socket.gethostname()
                if here and psutil.Process(int(process)).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
        if (renewed := stamp(str(self._path))) != self._last_renewal[0]:
            self._last_renewal = renewed, time.monotonic()
        return time.monotonic() - self._last_renewal[1] > _SILENCE_SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        replace_file(self._path, self._name.encode())
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_RENEW_SECONDS) and self.is_ours:
                with suppress(OSError):
                    os.utime(self._path)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _holder(self) -> str:
        try:
            return self._path.read_text("utf-8", "replace")
        except OSError:
            return ""


class Watcher:
    def __init__(self, project: Project, agent: str | None, report: Report) -> None:
        self._project, self._agent, self._report = project, agent, report
        self._automatic = self._progressing = False
        self._last_notice = ""
        self._drift_due: float | None = None

    def run(self, automatic: bool) -> None:
        """Until the process ends. An `automatic` capture obeys the switch in the settings."""
        self._automatic = automatic
        # By folder, since the project's id can change under it.
        name = f"{path_id(self._project.checkout)}-{self._agent or 'all'}"
        lease = _Lease(paths.machine_state() / "watchers" / name)
        if not lease.is_free():
            self._report({"turns": 0})
        while True:
            try:
                if lease.is_free():
                    with lease.held():
                        self._lead(lease)
                else:
                    time.sleep(1)
            except BrokenPipeError:
                raise
            except (ApxError, OSError) as error:
                self._report_notice(f"Capture is paused. {explain(error)}")
                time.sleep(_RETRY_SECONDS)

    def _lead(self, lease: _Lease) -> None:
        """Until the lease is lost, or what was read must be read anew."""
        generation = forgotten.generation()
        self._project = self._reopened()
        capturer = Capturer(self._project, load_settings())
        catalog = self._scan(capturer, first=True)
        while True:
            watched = _to_watch(catalog, capturer)
            monitor, folders = _FolderMonitor(catalog, watched), catalog.folders.keys()
            next_scan = 0.0  # The first pass over new watches finds what was written before them.
            for changed, folder_gone in monitor.changes():
                if not lease.is_ours or forgotten.generation() != generation:
                    return
                files, new_folder = _classify(catalog, changed)
                catalog.files |= files
                files = {path: files[path] for _, path, _ in capturer.ours(files)}
                moved = folder_gone or new_folder or not all(map(monitor.watches, files))
                files |= {p: catalog.files[p] for p in capturer.due() if p in catalog.files}
                due = moved or time.monotonic() > next_scan or load_settings() != capturer.settings
                due = due or bool(rewritten(capturer.checkpoints.days))
                if (due or files or not self._project.capturable) and self._project_changed():
                    return
                if due:
                    catalog, next_scan = self._scan(capturer), time.monotonic() + _RESCAN_SECONDS
                    # A folder that was deleted and made again has lost its watch.
                    same = catalog.folders.keys() == folders
                    if moved or not same or _to_watch(catalog, capturer) != watched:
                        break
                elif files:
                    self._report_turns(capturer.capture(files, self._progress))
                self._look_for_drift(capturer, catalog, bool(changed))

    def _look_for_drift(self, capturer: Capturer, catalog: Catalog, changed: bool) -> None:
        """A while after a change, so that a busy agent's file is not looked through at each row."""
        if changed and self._drift_due is None:
            self._drift_due = time.monotonic() + _DRIFT_SECONDS
        if self._drift_due is not None and self._drift_due <= time.monotonic():
            self._drift_due = None
            for drift in find_drift(capturer, catalog.files):
                if drift.is_news():
                    self._report({"notice": drift.message})

    def _project_changed(self) -> bool:
        return self._reopened() != self._project

    def _reopened(self) -> Project:
        """A pull or a `link` can give it another id."""
        root = self._project.root
        return open_project(root) if os.path.isdir(root) else self._project

    def _scan(self, capturer: Capturer, first: bool = False) -> Catalog:
        capturer.settings = settings = load_settings()
        capturer.places = Places(self._project)  # Worktrees come and go.
        off = self._automatic and not (settings.capture.enabled and self._project.capturable)
        agents = [] if off else chosen(settings, self._agent)
        if agents and self._automatic:
            self._introduce()
        catalog = Catalog.of(agents, self._project.root)
        if len(agents) == len(AGENTS):
            capturer.checkpoints.keep(set(catalog.files))
        if off or self._agent:
            turns = capturer.capture(catalog.files, self._progress)
        else:
            turns = capturer.capture_everything(catalog, self._progress)
        self._report_turns(turns, always=first)
        self._drift_due = 0
        self._last_notice = ""
        return catalog

    def _progress(self, text: str, fraction: float) -> None:
        self._report({"progress": round(fraction, 3), "text": text})
        self._progressing = True

    def _report_turns(self, turns: int, always: bool = False) -> None:
        if turns or always or self._progressing:
            self._report({"turns": turns})
        self._progressing = False

    def _report_notice(self, notice: str) -> None:
        if notice != self._last_notice:
            self._report({"notice": notice})
        self._last_notice = notice

    def _introduce(self) -> None:
        """Once on this machine."""
        marker = paths.machine_state() / "capture-announced"
        with suppress(FileExistsError), open(marker, "x", opener=private.opener):
            self._report_notice(
                "apx-ls logs this project's conversations with coding agents, and other "
                "projects' once a day, on this machine only. "
                "To stop it, put `enabled = false` under `[capture]` in "
                f'{paths.settings_file()}, or `skip = ["codex"]` for one agent.'
            )


def _to_watch(catalog: Catalog, capturer: Capturer) -> set[str]:
    """The agents' outermost folders, and those on the way to the project's files."""
    watched = {each for each in catalog.folders if os.path.dirname(each) not in catalog.folders}
    for _, path, _ in capturer.ours(catalog.files):
        while (path := os.path.dirname(path)) in catalog.folders and path not in watched:
            watched.add(path)
    return watched


class _FolderMonitor:
    """Changes in the watched folders, by events, and in the others, by polling."""

    def __init__(self, catalog: Catalog, watched: set[str]) -> None:
        self._folders, self._watched = set(catalog.folders), watched
        self._known = {*catalog.folders, *catalog.files}
        self._stamps = {folder: stamp(folder) for folder in self._folders - watched}
        # A session may say whose it is only with its first prompt.
        files = {path: stamp(path) for path in catalog.files if not self.watches(path)}
        self._stamps |= {p: s for p, s in files.items() if s[0] > time.time_ns() - _DAY_NS}
        self._rotation = cycle(list(self._stamps))
        self._busiest = self._newest(self._stamps)
        self._recent_writes = RecentWrites()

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
                changed = self._recent_writes.after(path for _, path in events) | self._poll()
                yield changed, not deleted.isdisjoint(self._folders)
        time.sleep(1)
        yield set(), True

    def _poll(self) -> set[str]:
        changed: set[str] = set()
        for path in {*self._busiest, *islice(self._rotation, _POLLED_PER_TICK)}:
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


def _classify(catalog: Catalog, changed: set[str]) -> tuple[dict[str, Agent], bool]:
    """The agents' files among the changes, and whether there is a new folder to look into."""
    files, new_folder = {}, False
    for path in changed:
        path = path.removesuffix("-wal")  # A database changes by way of its journal.
        agent, is_new_folder = catalog.awaits(path)
        if agent:
            files[path] = agent
        new_folder |= is_new_folder
    return files, new_folder
