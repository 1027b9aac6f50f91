"""Background jobs for each open project: watching, indexing, embedding and capturing."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from apx_ls.agents.exchange import close_abandoned
from apx_ls.apc.project import Project, open_project
from apx_ls.capture.refresh import start_daily_capture
from apx_ls.commands.child_processes import Job
from apx_ls.commands.table import COMMANDS
from apx_ls.db.loader import backlog
from apx_ls.errors import ApxError, explain
from apx_ls.forget.restored import forget_again
from apx_ls.home.identity import remember_editor_switch
from apx_ls.log.project_log import Log
from apx_ls.log.watching import changes, log_folders
from apx_ls.lsp.editor import Editor, Progress
from apx_ls.lsp.live_views import LiveViews

_BAR_AFTER_SECONDS = 3
_QUIET_SECONDS = 2
_LONGEST_DELAY = 60
_BAR_AFTER_BYTES = 1024 * 1024


class Embedder:
    def __init__(self, editor: Editor, project: Project) -> None:
        self.wanted = threading.Event()
        self._editor, self._project, self._job = editor, project, Job(project)

    def run(self) -> None:
        while self.wanted.wait() and not self._job.stopped.is_set():
            from apx_ls.recall.vector_files import is_behind

            self.wanted.clear()
            if is_behind(Log(self._project)):
                self._embed()

    def stop(self) -> None:
        self._job.stop()
        self.wanted.set()

    def _embed(self) -> None:
        bar, start = Progress(self._editor, "APX: embedding the log for recall"), time.monotonic()
        for line in self._job.lines_of("index", "--only", "meaning"):
            if time.monotonic() - start > _BAR_AFTER_SECONDS:
                bar.report(self._project.name, line["progress"])
        bar.end()
        if self._job.failed:
            self._editor.warn_once(
                f"The log of {self._project.name} could not be embedded, so recall finds less by "
                "meaning. Run `apx-ls index` there to see why."
            )


class BackgroundJobs:
    def __init__(self, editor: Editor, live: LiveViews) -> None:
        self._editor, self._live = editor, live
        self._jobs: dict[Path, _ProjectJobs] = {}
        self._folders: set[Path] = set()
        """The window's folders and their projects' roots."""
        self._lock = threading.Lock()

    def attend(self, project: Project) -> "_ProjectJobs":
        """Start its jobs, or check its index, which a command may have found broken."""
        with self._lock:
            jobs = self._jobs.get(project.root)
            if jobs is None or jobs.project.ids != project.ids:
                captured = bool(jobs and jobs.capturing)
                if jobs:
                    jobs.stop()
                jobs = self._jobs[project.root] = _ProjectJobs(self._editor, self._live, project)
                jobs.set_capture(captured)
        jobs.index_wanted.set()
        return jobs

    def follow_workspace(self) -> None:
        """Capture for the window's folders only, and let go of those that have left it."""
        if self._editor.preferences.get("capture") is False:
            self.capture_only(set())  # Before anything that reads a file, and so may fail or wait.
        roots, wanted = set(), set()
        for folder in self._editor.folders:
            try:
                project = open_project(folder)
                roots.add(project.root)
                self._editor.warn_once(project.warning)
                remember_editor_switch(
                    project.checkout, self._editor.preferences.get("capture") is not False
                )
                self.attend(project)
                if project.capturable and self._editor.call(project).settings.capture.enabled:
                    wanted.add(project.root)
            except (ApxError, OSError) as error:
                self._editor.warn_once(explain(error))
        self.capture_only(wanted)
        if not wanted and self._editor.preferences.get("capture") is not False:
            start_daily_capture()
        before, self._folders = self._folders, roots.union(self._editor.folders)
        with self._lock:
            for root in self._jobs.keys() - roots:
                if any(map(root.is_relative_to, before - self._folders)):
                    self._jobs.pop(root).stop()
                    self._live.drop(root)

    def stop(self) -> None:
        with self._lock:
            while self._jobs:
                self._jobs.popitem()[1].stop()

    def capture_only(self, roots: set[Path]) -> None:
        with self._lock:
            for root, jobs in self._jobs.items():
                jobs.set_capture(root in roots)


class _ProjectJobs:
    def __init__(self, editor: Editor, live: LiveViews, project: Project) -> None:
        self._editor, self._live, self.project = editor, live, project
        self.index_wanted = threading.Event()
        self.capturing: Job | None = None
        self._indexing = Job(project)
        self._stopped = self._indexing.stopped
        self._embedder = Embedder(editor, project)
        self._spawn(self._embedder.run)
        self._spawn(self._watch)
        self._spawn(self._index)
        self._spawn(lambda: close_abandoned(Log(project)))

    def set_capture(self, wanted: bool) -> None:
        if wanted and not self.capturing:
            self.capturing = job = Job(self.project)
            self._spawn(lambda: self._capture(job))
        elif self.capturing and not wanted:
            self.capturing.stop()
            self.capturing = None

    def embed(self) -> None:
        self._embedder.wanted.set()

    def stop(self) -> None:
        self.set_capture(False)
        self._indexing.stop()
        self._embedder.stop()
        self.index_wanted.set()

    def _watch(self) -> None:
        # Most windows tail first, and this leaves nothing for that request to load.
        with suppress(ApxError, OSError):
            if draw := COMMANDS["apx.tail"].run(self._editor.call(self.project), {}).page:
                draw()
        folders = log_folders(Log(self.project))
        with suppress(ApxError):
            folders.append(self.project.inside(".apc/notes"))
        for _ in changes(folders, self._stopped):
            try:
                forget_again(self.project)
                self._live.refresh(self.project.root)
            except (ApxError, OSError) as error:
                self._editor.warn_once(explain(error))
            self._editor.tell("apx/logChanged", root=str(self.project.root))
            self._editor.refresh_lenses()
            self.index_wanted.set()

    def _index(self) -> None:
        self._update_index()
        while self.index_wanted.wait() and not self._stopped.is_set():
            # Rows that the index lacks are scanned, so it can wait for a pause.
            deadline = time.monotonic() + _LONGEST_DELAY
            while self.index_wanted.is_set() and time.monotonic() < deadline:
                self.index_wanted.clear()
                if self._stopped.wait(_QUIET_SECONDS):
                    return
            self._update_index()

    def _update_index(self) -> None:
        if behind := sum(map(backlog, Log(self.project).visible_stores)):
            large = behind > _BAR_AFTER_BYTES
            bar = Progress(self._editor, "APX: indexing the log")
            for line in self._indexing.lines_of("index", "--only", "words"):
                if large:
                    bar.report(self.project.name, line["progress"])
                    self._status("building", line["progress"])
            bar.end()
            if self._stopped.is_set():
                return
            if self._indexing.failed:
                self._status("failed", 0)
                self._editor.warn_once(
                    f"The search index of {self.project.name} could not be built, so searches "
                    "are slower. Run `apx-ls index` there to see why."
                )
                return
            if large:
                self._editor.refresh_lenses()
        self._status("ready", 1)
        self.embed()

    def _capture(self, job: Job) -> None:
        def end(bar: Progress) -> None:
            bar.end()
            self._editor.tell("apx/importing", root=str(self.project.root), active=False)

        pause = 1
        while not job.stopped.is_set():
            bar = Progress(self._editor, "APX: reading agents' sessions")
            self._editor.tell("apx/importing", root=str(self.project.root), active=True)
            for line in job.lines_of("capture", "--watch"):
                if "notice" in line:
                    self._editor.say(line["notice"])
                elif "progress" in line:
                    bar.report(line.get("text", ""), line["progress"])
                else:
                    end(bar)
                    start_daily_capture()  # After this project's import, which someone waits for.
            end(bar)
            pause *= 4
            job.stopped.wait(pause)

    def _status(self, index: str, fraction: float) -> None:
        root, percent = str(self.project.root), round(fraction * 100)
        self._editor.tell("apx/status", root=root, id=self.project.id, index=index, percent=percent)

    def _spawn(self, work: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                logging.exception("background work for %s stopped", self.project.root)
                self._editor.warn_once(f"apx-ls stopped keeping {self.project.name}: {error}")

        threading.Thread(target=guarded, daemon=True).start()
