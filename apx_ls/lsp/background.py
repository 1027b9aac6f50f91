"""What goes on in the background for each open project: watching, indexing, capturing."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls import jsontext
from apx_ls.agents.pending import close_abandoned
from apx_ls.apc.project import Project, open_project
from apx_ls.commands.children import start_attached
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import ApxError, explain
from apx_ls.ledger.changes import changes, log_folders
from apx_ls.ledger.log import Log
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.live_views import LiveViews
from apx_ls.lsp.progress import Progress
from apx_ls.search.index import backlog

_QUIET_SECONDS = 2
_LONGEST_DELAY = 60
_WORTH_A_BAR = 1024 * 1024


class Upkeep:
    def __init__(self, editor: Editor, live: LiveViews) -> None:
        self._editor, self._live = editor, live
        self._keepers: dict[Path, _Keeper] = {}
        self._lock = threading.Lock()

    def attend(self, project: Project) -> "_Keeper":
        """Start keeping a project or, since a command may have found its index broken, check it."""
        with self._lock:
            keeper = self._keepers.get(project.root)
            if keeper is None or keeper.project.ids != project.ids:
                captured = bool(keeper and keeper.captured)
                if keeper:
                    keeper.stop()
                keeper = self._keepers[project.root] = _Keeper(self._editor, self._live, project)
                keeper.set_capture(captured)
        keeper.index_wanted.set()
        return keeper

    def follow_workspace(self) -> None:
        """Capture for the window's folders, and for those only."""
        wanted = set()
        for folder in self._editor.folders:
            try:
                project = open_project(folder)
                self._editor.warn_once(project.warning)
                self.attend(project)
                if project.capturable and self._editor.call(project).settings.capture.enabled:
                    wanted.add(project.root)
            except (ApxError, OSError) as error:
                self._editor.warn_once(explain(error))
        with self._lock:
            for root, keeper in self._keepers.items():
                keeper.set_capture(root in wanted)

    def stop(self) -> None:
        with self._lock:
            for keeper in self._keepers.values():
                keeper.stop()


class _Keeper:
    def __init__(self, editor: Editor, live: LiveViews, project: Project) -> None:
        self._editor, self._live, self.project = editor, live, project
        self.index_wanted = threading.Event()
        self.captured = False
        self._stopped = threading.Event()
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._spawn(self._watch)
        self._spawn(self._index)
        self._spawn(lambda: close_abandoned(Log(project)))

    def set_capture(self, wanted: bool) -> None:
        if wanted != self.captured:
            self.captured = wanted
            if wanted:
                self._spawn(self._capture)
            elif child := self._children.get("capture"):
                child.terminate()

    def stop(self) -> None:
        self._stopped.set()
        self.index_wanted.set()
        for child in list(self._children.values()):
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(2)

    def _watch(self) -> None:
        from apx_ls.agents.pending import close_abandoned

        # Most windows tail first, and this leaves nothing for that request to load.
        with suppress(ApxError, OSError):
            COMMANDS["apx.tail"].run(self._editor.call(self.project), {})
        close_abandoned(Log(self.project))
        folders = log_folders(Log(self.project))
        with suppress(ApxError):
            folders.append(self.project.inside(".apc/notes"))
        for _ in changes(folders, self._stopped):
            try:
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
        behind = [backlog(store) for store in Log(self.project).visible_stores]
        if any(behind):
            large = sum(sum(days.values()) for days in behind) > _WORTH_A_BAR
            bar = Progress(self._editor, "APX: indexing the log")
            for line in self._lines_of("index"):
                if large:
                    bar.report(self.project.name, line["progress"])
                    self._status("building", line["progress"])
            bar.end()
            if large:
                self._editor.refresh_lenses()
        self._status("ready", 1)

    def _capture(self) -> None:
        pause = 1
        while self.captured and not self._stopped.is_set():
            bar = Progress(self._editor, "APX: reading agents' sessions")
            for line in self._lines_of("capture", "--watch"):
                if "notice" in line:
                    self._editor.say(line["notice"])
                elif "progress" in line:
                    bar.report(line.get("text", ""), line["progress"])
                else:
                    bar.end()
            bar.end()
            pause *= 4
            self._stopped.wait(pause)

    def _lines_of(self, *arguments: str) -> Iterator[dict[str, Any]]:
        if self._stopped.is_set():
            return
        with start_attached(self.project, *arguments) as child:
            self._children[arguments[0]] = child
            for line in child.stdout or ():
                with suppress(ValueError):
                    yield jsontext.loads(line)
            child.wait()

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
