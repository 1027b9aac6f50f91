"""Followed views, which are written again as the log grows."""

import threading
from contextlib import suppress
from pathlib import Path

from apx_ls import debug
from apx_ls.commands.tail import tail_page
from apx_ls.errors import ApxError
from apx_ls.ledger.changes import changes, log_folders
from apx_ls.ledger.log import Log
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.search.follower import Follower
from apx_ls.views.inert import indented, label, shown_lines
from apx_ls.views.page import Page

_MOST_SHOWN = 500


class LiveView:
    def __init__(self, editor: Editor, follower: Follower) -> None:
        self._editor, self.follower = editor, follower
        self._lock = threading.Lock()
        self._draft: tuple[str, str] | None = None
        self.held = self.closed = False
        self.dropped = threading.Event()
        self.page = self._draw()
        self.path = editor.shown.write(follower.project, self.page)

    def refresh(self, reread: bool = True) -> None:
        with self._lock:
            if self.held or self.closed:
                return
            with debug.timed("redrew a followed view"):
                if reread:
                    self.follower.refresh(max(_MOST_SHOWN, self.follower.limit))
                page = self._draw()
            if page.lines != self.page.lines or not self.path.exists():
                self._editor.shown.write(self.follower.project, page, self.path)
                self.page = page
                self._editor.tell("apx/viewChanged", uri=self.path.as_uri())

    def watch_every_project(self) -> None:
        """The server itself watches only the projects that are open."""
        for _ in changes(log_folders(Log(self.follower.project), "all"), self.dropped):
            with suppress(ApxError, OSError):
                self.refresh()

    def set_draft(self, draft: tuple[str, str] | None) -> None:
        """Who is answering, and the words so far."""
        self._draft = draft

    def _draw(self) -> Page:
        call = self._editor.call(self.follower.project)
        page = tail_page(call, self.follower.query, self.follower.messages, live=True)
        if self._draft and page.lines[-2:] == ["_Waiting for a reply…_", ""]:
            author, words = self._draft
            page.lines[-2:] = [f"## {label(author)} · answering…", ""]
            page.lines += indented(shown_lines(words.rstrip()))
        return page


class LiveViews:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._views: dict[str, LiveView] = {}

    def start(self, follower: Follower) -> LiveView:
        """The same filters lead to the same view, so that tabs do not pile up."""
        for name, view in list(self._views.items()):
            if view.closed:
                self._views.pop(name, view).dropped.set()
            elif (view.follower.project, view.follower.query) == (follower.project, follower.query):
                view.held, view.follower = False, follower
                view.refresh()
                return view
        view = LiveView(self._editor, follower)
        self._views[view.path.name] = view
        if follower.query.scope == "all":
            threading.Thread(target=view.watch_every_project, daemon=True).start()
        view.refresh()  # Rows may have come while nobody knew of the view.
        return view

    def at(self, path: Path | None) -> LiveView | None:
        return self._views.get(path.name) if path else None

    def close(self, document: Document) -> None:
        """Some editors close and open a file to reload it, so `reopen` can take it up again."""
        if view := self.at(document.path):
            view.closed = True

    def reopen(self, document: Document) -> None:
        if (view := self.at(document.path)) and view.closed:
            view.closed = view.held = False
            self._editor.redraws.soon(view.refresh)

    def drop(self, root: Path) -> None:
        """The project has left the window."""
        for name, view in list(self._views.items()):
            if view.follower.project.root == root:
                self._views.pop(name, view).dropped.set()

    def refresh(self, root: Path) -> None:
        for view in list(self._views.values()):
            if view.follower.project.root == root:
                view.refresh()
