"""The person at the editor, as a running command sees them."""

import threading
from collections.abc import Callable

from lsprotocol import types

from apx_ls.apc.project import Project
from apx_ls.commands.call import Front
from apx_ls.errors import ApxError, explain
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.live_views import LiveView, LiveViews
from apx_ls.lsp.progress import Progress
from apx_ls.lsp.showing import END

_DRAFT_SECONDS = 0.15


class EditorFront(Front):
    def __init__(self, editor: Editor, live: LiveViews, title: str) -> None:
        super().__init__()
        self.bar = Progress(editor, title, cancellable=True)
        self.project: Project | None = None
        self.show = True
        self.view: LiveView | None = None
        self._editor, self._live = editor, live
        self._author = ""
        self._redraw: threading.Timer | None = None

    def ask(self, question: str, options: list[str]) -> str | None:
        items = [types.MessageActionItem(option) for option in options]
        asked = self._editor.window_show_message_request(
            types.ShowMessageRequestParams(types.MessageType.Warning, question, items)
        )
        while not self.cancelled.is_set():
            try:
                chosen = asked.result(0.1)
            except TimeoutError:
                continue
            except Exception:  # A client that cannot ask answers with an error.
                return None
            return chosen.title if chosen and chosen.title in options else None
        return None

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

    def await_reply(self, session: str, author: str) -> None:
        if self.project is None:
            return
        self._author = author
        self.view = self._live.converse(self.project, session)
        if self.show:
            line = END if self._editor.has_plugin else self.view.page.focus
            self._editor.show(self.view.path.as_uri(), line)

    def draft(self, text: str) -> None:
        if self.view is None:
            return
        self.view.set_draft((self._author, text) if text.strip() else None)
        if self._redraw is None or not self._redraw.is_alive():
            self._redraw = threading.Timer(_DRAFT_SECONDS, self.view.refresh, [False])
            self._redraw.start()

    def finish(self) -> None:
        self.bar.end()
        if self.view:
            self.view.set_draft(None)
            self.view.refresh()
