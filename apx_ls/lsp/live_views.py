"""Views that stay current: written again as the log grows, and when an editor restores them."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import Factory, define
from lsprotocol import types

from apx_ls import debug
from apx_ls.agents.caller import Request
from apx_ls.apc.project import Project
from apx_ls.commands.call import Result
from apx_ls.commands.table import COMMANDS
from apx_ls.commands.tail import tail_page
from apx_ls.db.follower import Follower
from apx_ls.errors import ApxError
from apx_ls.home.forgotten import generation
from apx_ls.log.project_log import Log, awaited_ids
from apx_ls.log.watching import changes, log_folders
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.views import files
from apx_ls.views.escape import fence_for, indented, label, shown_lines
from apx_ls.views.files import ViewCommand
from apx_ls.views.page import Offer, Page
from apx_ls.views.transcript import WAITING

_YOUR_TURN = "_Waiting for your answer._"
_MOST_SHOWN = 500
_BLANK = "_Something was forgotten. Reading the log again…_"
Draw = Callable[[], Page]
_CLEARED = "This view was cleared, because something was forgotten. Close it, and open it again.\n"
_LOOK_SECONDS = 0.2


@define
class RunningTurn:
    """What only the process that runs the turn knows of it."""

    author: str = ""
    words: str = ""
    doing: str = ""
    request: Request | None = None
    answers: list[Offer] = Factory(list)


def _draw_running_turn(page: Page, awaited: set[str], turn: RunningTurn) -> None:
    """`awaited`: the ids of the prompts that some process is answering."""
    running = [message for message in page.messages if message.id in awaited]
    stop = [Offer("Stop", {"session": each.session}, "apx.cancel") for each in running[-1:]]
    if len(running) == page.lines.count(WAITING) == 1:  # Offers go by the text of their line.
        page.offers[WAITING] = stop
    if page.lines[-2:] != [WAITING, ""]:
        return
    if turn.words.strip():
        heading = f"## {label(turn.author)} · answering…"
        page.lines[-2:] = [heading, "", *indented(shown_lines(turn.words.rstrip())), ""]
        page.offers[heading] = stop
    elif turn.request:
        del page.lines[-2:]
    if request := turn.request:
        fence = fence_for(request.detail, least=3)
        detail = [fence + request.language, *shown_lines(request.detail), fence]
        page.lines += [request_heading(request), "", *indented(detail), "", _YOUR_TURN]
        page.offers[_YOUR_TURN] = page.offers[request_heading(request)] = turn.answers + stop
    elif turn.doing:
        page.lines.append(f"_{label(turn.doing, 200)}…_")


def request_heading(request: Request) -> str:
    return f"## {label(request.subject, 200)}"


class LiveView:
    def __init__(
        self,
        editor: Editor,
        follower: Follower,
        draw: Draw | None,
        view_command: ViewCommand | None,
        path: Path | None,
        running_turns: dict[str | None, RunningTurn],
    ) -> None:
        self._editor = editor
        self._lock = threading.Lock()
        self._running_turns = running_turns
        self.held = self.closed = False
        self.dropped = threading.Event()
        self._take(follower, draw, view_command)
        self._generation: object = generation()
        self.page = self._draw()
        self.path = editor.views.write(follower.project, self.page, path, self._view_command)

    def replace(
        self, follower: Follower, draw: Draw | None, view_command: ViewCommand | None
    ) -> None:
        with self._lock:
            self._take(follower, draw, view_command)
            self.held = False
            self._write(self._draw())

    def refresh(self, reread: bool = True) -> None:
        with self._lock:
            if self.held or self.closed:
                return
            with debug.timed("redrew a followed view"):
                before, current = self.follower.messages, generation()
                cleared = current != self._generation or not self.path.exists()
                if reread or cleared:
                    self.follower.refresh(max(_MOST_SHOWN, self.follower.limit))
                if reread and self.follower.messages is before and not cleared:
                    return
                page, self._generation = self._draw(), current
            deleted = self.page.lines == [_BLANK] or not self.path.exists()
            if deleted and not files.is_named(self.path, page.name):
                # `forget` removed it, and its name holds words that are gone from the log.
                self.closed = True
                files.remove_view(self.path)
                self._editor.tell("apx/viewChanged", uri=self.path.as_uri())
            elif page.lines != self.page.lines or cleared:
                self._write(page)

    def blank_if_deleted(self) -> None:
        """So that its tab stays, without the old text, until it is drawn again."""
        with self._lock:
            if not (self.closed or self.path.exists()):
                self._generation = None
                self._write(Page(self.page.name, [_BLANK], []))

    def watch_every_project(self) -> None:
        """The server itself watches only the projects that are open."""
        for _ in changes(log_folders(Log(self.follower.project), "all"), self.dropped):
            with suppress(ApxError, OSError):
                self.refresh()

    def _take(
        self, follower: Follower, draw: Draw | None, view_command: ViewCommand | None
    ) -> None:
        self.follower, self._drawn = follower, draw or self._as_tail
        # It is written again after `forget`, so it must not hold words that were searched for.
        self._view_command = view_command and view_command.changed({"query": None})

    def _write(self, page: Page) -> None:
        self._editor.views.write(self.follower.project, page, self.path, self._view_command)
        self.page = page
        self._editor.tell("apx/viewChanged", uri=self.path.as_uri())

    def _as_tail(self) -> Page:
        call = self._editor.call(self.follower.project)
        return tail_page(call, self.follower.query, self.follower.messages, live=True)

    def _draw(self) -> Page:
        page = self._drawn()
        if WAITING in page.lines:
            turn = self._running_turns.get(self.follower.query.session, RunningTurn())
            _draw_running_turn(page, awaited_ids(self.follower.project), turn)
        return page


class LiveViews:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._views: dict[str, LiveView] = {}
        self.running_turns: dict[str | None, RunningTurn] = {}
        """This window's running turns, by conversation, for whichever view shows it."""

    def write(
        self,
        project: Project,
        view_command: ViewCommand,
        result: Result[Any],
        path: Path | None = None,
    ) -> tuple[Path, Page] | None:
        """A command's view, if it has one. Given a `path`, it takes that view's place."""
        if result.page is None:
            return None
        page = None if result.follower else result.page()
        if follower := result.follower or (page and page.follower):
            # A conversation costs nothing until it is opened.
            view = self.start(
                follower, result.page, view_command, path, eager=bool(result.follower)
            )
            written = view.path, view.page
        elif page:
            written = self._editor.views.write(project, page, path, view_command), page
        if path:
            self._editor.tell("apx/viewChanged", uri=path.as_uri())
        if any(each.path == written[0] for each in list(self._editor.documents.values())):
            self._ask_again()
        return written

    def converse(self, project: Project, session: str) -> LiveView:
        """The view in which a turn is awaited."""
        view_command = ViewCommand("apx.chat", {"session": session})
        draw = self._run(project, view_command).page
        follower = draw().follower if draw else None
        assert follower, "a conversation's page always has one"
        return self.start(follower, draw, view_command)

    def start(
        self,
        follower: Follower,
        draw: Draw | None = None,
        view_command: ViewCommand | None = None,
        path: Path | None = None,
        eager: bool = True,
    ) -> LiveView:
        """The same filters lead to the same view, so that tabs do not pile up."""
        for name, view in list(self._views.items()):
            if view.closed:
                self._views.pop(name, view).dropped.set()
            elif name == path.name if path else self._serves(view, follower, eager):
                view.replace(follower, draw, view_command)
                return view
        view = LiveView(self._editor, follower, draw, view_command, path, self.running_turns)
        view.closed = not (eager or path)
        self._views[view.path.name] = view
        if follower.query.scope == "all":
            threading.Thread(target=view.watch_every_project, daemon=True).start()
        view.refresh()  # Rows may have come while nobody knew of the view.
        return view

    def of_session(self, session: str) -> list[LiveView]:
        return [it for it in list(self._views.values()) if it.follower.query.session == session]

    def at(self, path: Path | None) -> LiveView | None:
        return self._views.get(path.name) if path else None

    def close(self, document: Document) -> None:
        """Some editors close and open a file to reload it, so `reopen` can take it up again."""
        if view := self.at(document.path):
            view.closed = True

    def reopen(self, document: Document) -> None:
        if view := self.at(document.path):
            if view.closed:
                view.closed = view.held = False
                self._editor.redraws.soon(view.refresh)
        elif document.is_view and (
            document.view_kind in ("live", "chat") or not self._editor.views.wrote(document)
        ):
            self._editor.redraws.soon(lambda: self._restore(document))

    def drop(self, root: Path) -> None:
        """The project has left the window."""
        for name, view in list(self._views.items()):
            if view.follower.project.root == root:
                self._views.pop(name, view).dropped.set()

    def refresh(self, root: Path) -> None:
        for view in list(self._views.values()):
            if view.follower.project.root == root:
                view.refresh()
        self.redraw("notes", "brief")

    def redraw(self, *kinds: str) -> None:
        for document in list(self._editor.documents.values()):
            if self._editor.has_plugin and document.is_view and document.view_kind in kinds:
                self._restore(document, only_if_changed=True)

    def blank_deleted(self) -> None:
        for view in list(self._views.values()):
            with suppress(OSError):
                view.blank_if_deleted()

    def redraw_all(self) -> None:
        """After `forget`, even where a reader has paused one."""
        for name, view in list(self._views.items()):
            view.held = False
            try:
                view.refresh()
            except (ApxError, OSError):  # As when its conversation is gone.
                files.remove_view(view.path)
            if not view.path.exists():
                self._views.pop(name, view).dropped.set()

    def _serves(self, view: LiveView, follower: Follower, eager: bool) -> bool:
        """A plain client would show an open view's old text, unless it is told to follow."""
        old, new = ((type(each), each.project, each.query) for each in (view.follower, follower))
        return old == new and (eager or self._editor.has_plugin)

    def _restore(self, document: Document, only_if_changed: bool = False) -> None:
        if document.path and (view_command := files.command_of_view(document.path)):
            project = self._editor.project_of(document)
            result = self._run(project, view_command)
            if result.follower and document.sections:  # It has grown since its command ran.
                call, most = self._editor.call(project), max(_MOST_SHOWN, result.follower.limit)
                if first := self._editor.views.message(call, document, document.sections[0]):
                    result.follower.start_at(first, most)
            if not (only_if_changed and result.page and result.page().text == document.text):
                self.write(project, view_command, result, document.path)

    def _run(self, project: Project, view_command: ViewCommand) -> Result[Any]:
        if view_command.command not in COMMANDS:
            raise ApxError(f"{view_command.command} is a command of another version.")
        return COMMANDS[view_command.command].run(
            self._editor.call(project), view_command.arguments
        )

    def _ask_again(self) -> None:
        """Its offers and matches may have changed, even where its text has not."""
        self._editor.refresh_lenses()
        if self._editor.can("workspace", "semantic_tokens", "refresh_support"):
            self._editor.workspace_semantic_tokens_refresh(None)


def clear_views_on_forget(editor: Editor, live: LiveViews) -> None:
    def watch(seen: tuple[int, int]) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            if (current := generation()) != seen:
                seen = current
                editor.redraws.soon(lambda: _clear(editor, live))

    threading.Thread(target=watch, args=[generation()], daemon=True).start()


def _clear(editor: Editor, live: LiveViews) -> None:
    editor.views.forget()
    live.blank_deleted()
    editor.tell("apx/forgot")  # At once, since a redraw has no index to help it.
    live.redraw_all()
    editor.tell("apx/forgot")
    if editor.has_plugin or not editor.can("workspace", "apply_edit"):
        return
    # A plain client keeps the text of a file that was deleted or written again.
    for document in list(editor.documents.values()):
        if document.is_view and (text := _in_place_of(document)) != document.text:
            edit = types.TextEdit(document.whole_lines(0, len(document.lines) - 1), text)
            changes = types.WorkspaceEdit(changes={document.uri: [edit]})
            editor.workspace_apply_edit(types.ApplyWorkspaceEditParams(changes, "Forget"))


def _in_place_of(view: Document) -> str:
    try:
        return view.path.read_text("utf-8") if view.path else _CLEARED
    except OSError:
        return _CLEARED
