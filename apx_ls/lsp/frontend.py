"""A running command's access to the editor: progress, streamed text, and questions to the user."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types

from apx_ls.agents.caller import Request
from apx_ls.apc.project import Project
from apx_ls.capture.refresh import still_reading
from apx_ls.capture.values import text_at
from apx_ls.commands.call import Frontend
from apx_ls.errors import ApxError, BadArgument, explain
from apx_ls.lsp.editor import Editor, Progress
from apx_ls.lsp.live_views import LiveView, LiveViews, RunningTurn, request_heading
from apx_ls.lsp.showing import END
from apx_ls.views.files import ViewCommand
from apx_ls.views.page import Offer, Page

DECIDE = "apx.decide"
"""Answers an open question with `option` or, without one, shows what it is about."""
_LATER = "Later"
_ID = "apx-question-"
_DRAFT_SECONDS = 0.15
_A_SCREEN = 15
_open: dict[str, "OpenQuestion"] = {}


class OpenQuestion:
    def __init__(self, text: str, options: list[str], show: Callable[[], None] | None) -> None:
        self._id = _ID + os.urandom(6).hex()
        self._text, self._options, self._show = str(text), options, show
        self._chosen: str | None = None
        self._settled = threading.Event()
        self._dialog_closed = False

    @property
    def offers(self) -> list[Offer]:
        return [
            Offer(each, {"request": self._id, "option": each}, DECIDE) for each in self._options
        ]

    def put(self, editor: Editor, is_over: Callable[[], bool], **place: str) -> str | None:
        """The chosen option. A dialog that is left open by then is taken back."""
        params = {
            "type": types.MessageType.Warning.value,
            "message": self._text,
            "actions": [{"title": option} for option in self._options],
            **({"apx": {"request": self._id, **place}} if self._show else {}),
        }
        _open[self._id] = self
        method = types.WINDOW_SHOW_MESSAGE_REQUEST
        # Not through pygls, which would drop the field that the protocol lacks.
        editor.transport.send({"id": self._id, "method": method, "params": params})
        while not is_over() and not self._settled.wait(0.05):
            pass
        del _open[self._id]
        if not self._dialog_closed:
            editor.tell(types.CANCEL_REQUEST, id=self._id)
        return self._chosen

    def take(self, option: object) -> None:
        if option is None and self._show:
            self._show()
        elif option in self._options:
            self._settle(str(option))
        else:
            raise BadArgument("option", f"must be one of {', '.join(self._options)}")

    def on_dialog_closed(self, title: str) -> None:
        self._dialog_closed = True
        if title in self._options:
            self._settle(title)
        elif not (title == _LATER and self._show):
            self._settle(None)

    def _settle(self, option: str | None) -> None:
        if not self._settled.is_set():
            self._chosen = option
            self._settled.set()


def took_answer(response: dict[str, Any]) -> bool:
    """Whether it answers a question's dialog. A client that cannot ask answers with an error."""
    name = str(response.get("id"))
    if question := _open.get(name):
        question.on_dialog_closed(text_at(response, "result", "title"))
    return name.startswith(_ID)


def decide(arguments: Any) -> dict[str, Any]:
    match arguments:
        case [{"request": str(name), **rest}]:
            if (question := _open.get(name)) is None:
                raise ApxError("That request is over: it was answered, or its turn has ended.")
            question.take(rest.get("option"))
            return {}
    raise BadArgument("request", "is required")


class EditorFrontend(Frontend):
    def __init__(self, editor: Editor, live: LiveViews) -> None:
        super().__init__()
        self.bar = Progress(editor, "APX", cancellable=True)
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

    def buffer(self, path: Path) -> str | None:
        files = (each for each in list(self._editor.documents.values()) if each.path)
        return next((it.text for it in files if it.path and it.path.resolve() == path), None)

    def catch_up(self, project: Project) -> None:
        """The project's watcher does the capturing."""
        if not (self.show and (notice := still_reading(project))):
            return
        if self.project:
            self._editor.say(notice)
        else:  # A picker asks again at every key.
            self._editor.warn_once("Lists may lack turns until the agents' sessions are read.")

    def ask(self, question: str, options: list[str]) -> str | None:
        if not (isinstance(question, Request) and self.view and self.project):
            over = question.withdrawn if isinstance(question, Request) else self.cancelled
            return OpenQuestion(question, options, None).put(self._editor, over.is_set)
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
