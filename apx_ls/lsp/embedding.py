"""Keeping a project's vectors up to date, apart from its index, which must not wait for them."""

import threading
import time

from apx_ls.apc.project import Project
from apx_ls.commands.children import Job
from apx_ls.ledger.log import Log
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.progress import Progress

_WORTH_A_BAR = 3
"""In seconds."""


class Embedder:
    def __init__(self, editor: Editor, project: Project) -> None:
        self.wanted = threading.Event()
        self._editor, self._project, self._job = editor, project, Job(project)

    def run(self) -> None:
        while self.wanted.wait() and not self._job.stopped.is_set():
            from apx_ls.recall.shelves import is_behind

            self.wanted.clear()
            if is_behind(Log(self._project)):
                self._embed()

    def stop(self) -> None:
        self._job.stop()
        self.wanted.set()

    def _embed(self) -> None:
        bar, start = Progress(self._editor, "APX: embedding the log for recall"), time.monotonic()
        for line in self._job.lines_of("index", "--only", "meaning"):
            if time.monotonic() - start > _WORTH_A_BAR:
                bar.report(self._project.name, line["progress"])
        bar.end()
        if self._job.failed:
            self._editor.warn_once(
                f"The log of {self._project.name} could not be embedded, so recall finds less by "
                "meaning. Run `apx-ls index` there to see why."
            )
