"""Capturing turns as agents write them. Of a project's windows, one does this at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import watchfiles

from apx_ls.apc.project import Project
from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import AGENTS, Agent, Catalog, chosen
from apx_ls.capture.marks import state_folder
from apx_ls.capture.places import Places
from apx_ls.errors import ApxError, explain
from apx_ls.home import paths, private
from apx_ls.home.locks import Busy, locked
from apx_ls.home.settings import load_settings

Report = Callable[[dict[str, Any]], None]

_TICK_MS = 500
_RESCAN_SECONDS = 300
_RETRY_SECONDS = 3


class Watcher:
    def __init__(self, project: Project, agent: str | None, report: Report) -> None:
        self._project, self._agent, self._report = project, agent, report
        self._automatic = self._progressing = False
        self._said = ""

    def run(self, automatic: bool) -> None:
        """Until the process ends. An `automatic` capture obeys the switch in the settings."""
        self._automatic = automatic
        lock = state_folder(self._project) / f"{self._agent or 'all'}.lock"
        first = True
        while True:
            try:
                with ExitStack() as held:
                    try:
                        held.enter_context(locked(lock, wait=0))
                    except Busy:
                        if first:
                            self._report({"turns": 0})
                        first = False
                        time.sleep(1)
                        continue
                    self._lead()
            except BrokenPipeError:
                raise
            except (ApxError, OSError) as error:
                self._say(f"Capture is paused. {explain(error)}")
                time.sleep(_RETRY_SECONDS)

    def _lead(self) -> None:
        capturer = Capturer(self._project, load_settings())
        catalog = self._scan(capturer, first=True)
        while True:
            # The first pass over new watches finds what was written before they were set.
            watched, next_scan = catalog.folders.keys(), 0.0
            for changed in self._changes(catalog):
                files, unseen_folder = _sorted_out(catalog, changed)
                if unseen_folder or time.monotonic() > next_scan or self._is_reset(capturer):
                    catalog, next_scan = self._scan(capturer), time.monotonic() + _RESCAN_SECONDS
                    # A folder that was deleted and made again has lost its watch.
                    if unseen_folder or catalog.folders.keys() != watched:
                        break
                    continue
                catalog.files |= files
                files |= {p: catalog.files[p] for p in capturer.due() if p in catalog.files}
                if files:
                    self._tell(capturer.capture(files, self._progress))

    def _is_reset(self, capturer: Capturer) -> bool:
        return load_settings() != capturer.settings

    def _scan(self, capturer: Capturer, first: bool = False) -> Catalog:
        capturer.settings = settings = load_settings()
        capturer.places = Places(self._project)  # Worktrees come and go.
        off = self._automatic and not settings.capture.enabled
        agents = [] if off else chosen(settings, self._agent)
        if agents and self._automatic:
            self._introduce()
        catalog = Catalog.of(agents, self._project.root)
        if len(agents) == len(AGENTS):
            capturer.marks.keep(set(catalog.files))
        self._tell(capturer.capture(catalog.files, self._progress), always=first)
        self._said = ""
        return catalog

    def _changes(self, catalog: Catalog) -> Iterator[set[tuple[watchfiles.Change, str]]]:
        """Changed paths as they come, and nothing at every tick."""
        # A folder may have gone, or the system may allow no more watches. Then the caller's next
        # round comes a little later, and begins with a scan.
        with suppress(OSError, RuntimeError, UnicodeError):
            yield from watchfiles.watch(
                *catalog.folders,
                watch_filter=None,
                debounce=_TICK_MS,
                step=100,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            )
        time.sleep(1)
        yield {(watchfiles.Change.deleted, folder) for folder in catalog.folders}

    def _progress(self, text: str, fraction: float) -> None:
        self._report({"progress": round(fraction, 3), "text": text})
        self._progressing = True

    def _tell(self, turns: int, always: bool = False) -> None:
        if turns or always or self._progressing:
            self._report({"turns": turns})
        self._progressing = False

    def _say(self, notice: str) -> None:
        if notice != self._said:
            self._report({"notice": notice})
        self._said = notice

    def _introduce(self) -> None:
        """Once on this machine."""
        marker = paths.machine_state() / "capture-announced"
        with suppress(FileExistsError), open(marker, "x", opener=private.opener):
            self._say(
                f"apx-ls logs this project's conversations with {', '.join(AGENTS)}, on this "
                f"machine only. To stop it, put `enabled = false` under `[capture]` in "
                f'{paths.settings_file()}, or `skip = ["codex"]` for one agent.'
            )


def _sorted_out(
    catalog: Catalog, changed: set[tuple[watchfiles.Change, str]]
) -> tuple[dict[str, Agent], bool]:
    """The agents' files among the changes, and whether the folders to watch have changed."""
    files, folders_changed = {}, False
    for change, path in changed:
        path = path.removesuffix("-wal")  # A database changes by way of its journal.
        agent, is_new_folder = catalog.awaits(path)
        if agent:
            files[path] = agent
        gone = change == watchfiles.Change.deleted and path in catalog.folders
        folders_changed |= is_new_folder or gone
    return files, folders_changed
