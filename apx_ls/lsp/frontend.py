"""The person at the editor, as a running command sees them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from lsprotocol import types

from apx_ls.agents.caller import Request
from apx_ls.apc.project import Project
from apx_ls.capture.refresh import still_reading
from apx_ls.commands.call import Frontend
from apx_ls.errors import ApxError, explain
from apx_ls.lsp.editor import Editor, Progress
from apx_ls.lsp.live_views import LiveView, LiveViews
from apx_ls.lsp.questions import OpenQuestion
from apx_ls.lsp.running_turn import RunningTurn, request_heading
from apx_ls.lsp.showing import END
from apx_ls.views.files import ViewCommand
from apx_ls.views.page import Page

_DRAFT_SECONDS = 0.15
_A_SCREEN = 15


class EditorFrontend(Frontend):
    def __init__(self, editor: Editor, live: LiveViews, title: str) -> None:
        super().__init__()
        self.bar = Progress(editor, title, cancellable=True)
        self.project: Project | None = None
        self.show = True
        self.view: LiveView | None = None
        self.view_command: ViewCommand | None = None
        """Set where the command is to open a new view."""
        self.previewed: Path | None = None
        self._editor, self._live = editor, live
        self._turn = RunningTurn()
        self._session = ""
        self._redraw: threading.Timer | None = None

    def catch_up(self, project: Project) -> None:
        """The project's watcher does the capturing."""
        if self.show and (notice := still_reading(project)):
            self._editor.say(notice)

    def ask(self, question: str, options: list[str]) -> str | None:
        if not isinstance(question, Request):
            return OpenQuestion(question, options, None).put(self._editor, self.cancelled.is_set)
        if not (self.view and self.project):
            return OpenQuestion(question, options, None).put(
                self._editor, question.withdrawn.is_set
            )
        asked = OpenQuestion(question, options, partial(self._show_request, self.project, question))
        self._turn.request, self._turn.answers = question, asked.offers
        try:
            self._redraw_now()
            self._editor.refresh_lenses()
            place = {"project": str(self.project.root), "session": self._session}
            return asked.put(self._editor, question.withdrawn.is_set, **place)
        finally:
            self._turn.request = None
            self._redraw_soon()

    def offer(self, question: str, yes: str, no: str, act: Callable[[], str]) -> None:
        def await_answer() -> None:
            try:
                if self.ask(question, [yes, no]) == yes:
                    self._editor.say(act())
            except (ApxError, OSError) as error:
                self._editor.say(explain(error), types.MessageType.Error)

        threading.Thread(target=await_answer, daemon=True).start()

    def progress(self, text: str, fraction: float | None = None) -> None:
        self.bar.report(text, fraction)
        self._turn.doing = text
        self._redraw_soon()

    def preview(self, draw: Callable[[], Page]) -> None:
        if self.project and self.view_command and self.show:
            with suppress(OSError):
                page = draw()
                self.previewed = self._editor.views.write(
                    self.project, page, None, self.view_command
                )
                self._editor.show(self.previewed.as_uri(), page.focus)

    def await_reply(self, session: str, author: str) -> None:
        if self.project is None:
            return
        self._turn.author, self._session = author, session
        self._live.running_turns[session] = self._turn
        self.view = self._live.converse(self.project, session)
        if self.show:
            line = END if self._editor.has_plugin else self.view.page.focus
            self._editor.show(self.view.path.as_uri(), line)

    def draft(self, text: str) -> None:
        self._turn.words, self._turn.doing = text, ""
        self._redraw_soon()

    def finish(self) -> None:
        self.bar.end()
        if self.view:
            if self._live.running_turns.get(self._session) is self._turn:
                del self._live.running_turns[self._session]
            for view in self._live.of_session(self._session):
                view.refresh()

    def _redraw_soon(self) -> None:
        if self.view and self._redraw is None:
            self._redraw = threading.Timer(_DRAFT_SECONDS, self._redraw_now)
            self._redraw.start()

    def _redraw_now(self) -> None:
        self._redraw = None  # First, so that a change during the drawing gets one of its own.
        for view in self._live.of_session(self._session):
            view.refresh(False)

    def _show_request(self, project: Project, request: Request) -> None:
        view = self._live.converse(project, self._session)  # The first may have been closed.
        lines, heading = view.page.lines, request_heading(request)
        start = lines.index(heading) if heading in lines else len(lines)
        self._editor.show(view.path.as_uri(), start if len(lines) - start > _A_SCREEN else END)
