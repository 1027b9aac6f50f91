"""Capturing turns as agents write them. Of a project's windows, one does this at a time."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from apx_ls.apc.project import Project, open_project
from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import AGENTS, Agent, Catalog, chosen
from apx_ls.capture.drift import find_drift
from apx_ls.capture.lookout import Lookout, to_watch
from apx_ls.capture.losses import rewritten
from apx_ls.capture.places import Places
from apx_ls.errors import ApxError, explain
from apx_ls.home import forgotten, paths, private
from apx_ls.home.id_holders import path_id
from apx_ls.home.leases import Lease
from apx_ls.home.settings import load_settings

Report = Callable[[dict[str, Any]], None]

_RESCAN_SECONDS = 300
_RETRY_SECONDS = 3
_DRIFT_SECONDS = 5


class Watcher:
    def __init__(self, project: Project, agent: str | None, report: Report) -> None:
        self._project, self._agent, self._report = project, agent, report
        self._automatic = self._progressing = False
        self._said = ""
        self._drift_due: float | None = None

    def run(self, automatic: bool) -> None:
        """Until the process ends. An `automatic` capture obeys the switch in the settings."""
        self._automatic = automatic
        # By folder, since the project's id can change under it.
        name = f"{path_id(self._project.checkout)}-{self._agent or 'all'}"
        lease = Lease(paths.machine_state() / "watchers" / name)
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
                self._say(f"Capture is paused. {explain(error)}")
                time.sleep(_RETRY_SECONDS)

    def _lead(self, lease: Lease) -> None:
        """Until the lease is lost, or what was read must be read anew."""
        generation = forgotten.generation()
        self._project = self._reopened()
        capturer = Capturer(self._project, load_settings())
        catalog = self._scan(capturer, first=True)
        while True:
            watched = _to_watch(catalog, capturer)
            lookout, folders = Lookout(catalog, watched), catalog.folders.keys()
            next_scan = 0.0  # The first pass over new watches finds what was written before them.
            for changed, folder_gone in lookout.changes():
                if not lease.is_ours or forgotten.generation() != generation:
                    return
                files, new_folder = _sorted_out(catalog, changed)
                catalog.files |= files
                files = {path: files[path] for _, path, _ in capturer.ours(files)}
                moved = folder_gone or new_folder or not all(map(lookout.watches, files))
                files |= {p: catalog.files[p] for p in capturer.due() if p in catalog.files}
                due = moved or time.monotonic() > next_scan or load_settings() != capturer.settings
                due = due or bool(rewritten(capturer.marks.days))
                if (due or files or not self._project.capturable) and self._is_another():
                    return
                if due:
                    catalog, next_scan = self._scan(capturer), time.monotonic() + _RESCAN_SECONDS
                    # A folder that was deleted and made again has lost its watch.
                    same = catalog.folders.keys() == folders
                    if moved or not same or _to_watch(catalog, capturer) != watched:
                        break
                elif files:
                    self._tell(capturer.capture(files, self._progress))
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

    def _is_another(self) -> bool:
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
            capturer.marks.keep(set(catalog.files))
        if off or self._agent:
            turns = capturer.capture(catalog.files, self._progress)
        else:
            turns = capturer.capture_everything(catalog, self._progress)
        self._tell(turns, always=first)
        self._drift_due = 0
        self._said = ""
        return catalog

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
                f"apx-ls logs this project's conversations with {', '.join(AGENTS)}, and other "
                "projects' once a day, on this machine only. "
                "To stop it, put `enabled = false` under `[capture]` in "
                f'{paths.settings_file()}, or `skip = ["codex"]` for one agent.'
            )


def _to_watch(catalog: Catalog, capturer: Capturer) -> set[str]:
    return to_watch(catalog, (path for _, path, _ in capturer.ours(catalog.files)))


def _sorted_out(catalog: Catalog, changed: set[str]) -> tuple[dict[str, Agent], bool]:
    """The agents' files among the changes, and whether there is a new folder to look into."""
    files, new_folder = {}, False
    for path in changed:
        path = path.removesuffix("-wal")  # A database changes by way of its journal.
        agent, is_new_folder = catalog.awaits(path)
        if agent:
            files[path] = agent
        new_folder |= is_new_folder
    return files, new_folder
