"""One editor window: its documents, views, capabilities and notifications."""

import json
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from apx_ls import __version__
from apx_ls.apc.project import Project, find_root, open_project
from apx_ls.commands.call import Call, Frontend
from apx_ls.db.find import locate
from apx_ls.errors import ApxError, BadArgument
from apx_ls.log.message import Message
from apx_ls.lsp import capabilities
from apx_ls.lsp.documents import Document, path_of, split_lines
from apx_ls.lsp.transport import Transport
from apx_ls.views import files
from apx_ls.views.files import ViewCommand
from apx_ls.views.outline import Section
from apx_ls.views.page import Match, Offer, Page

OPEN = "Open conversation"
_WITH_MESSAGES = 4
_REMEMBERED = 200


class Coalescer:
    """Has a thread of its own, so that no request waits behind a redraw."""

    def __init__(self) -> None:
        self._waiting: set[Callable[[], object]] = set()
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1)

    def soon(self, work: Callable[[], object]) -> None:
        with self._lock:
            if work not in self._waiting:
                self._waiting.add(work)
                self._worker.submit(self._do, work)

    def _do(self, work: Callable[[], object]) -> None:
        with self._lock:
            self._waiting.remove(work)
        try:
            work()
        except (ApxError, OSError):
            pass  # The watcher meets the same trouble at the next change, and reports it.
        except Exception:
            logging.exception("a redraw failed")


class _Written(NamedTuple):
    view_command: ViewCommand | None
    query: str | None
    offers: dict[str, list[Offer]]
    matches: list[tuple[Match, str]]
    """Each with its text, since the editor may hold another version of the view."""


class WrittenViews:
    def __init__(self, documents: dict[str, Document]) -> None:
        self._documents = documents
        self._written: dict[str, _Written] = {}
        self._recent: dict[str, dict[str, Message]] = {}
        """A view's messages may lie in fifty day files, which a hover should not have to read."""

    def write(
        self,
        project: Project,
        page: Page,
        path: Path | None = None,
        view_command: ViewCommand | None = None,
    ) -> Path:
        path = path or files.new_view_path(project, page.name)
        in_use = [each.path for each in list(self._documents.values())]
        files.write_view(project, path, page, in_use, view_command)
        marked = [(each, page.lines[each.line][each.start : each.end]) for each in page.matches]
        older = [entry for entry in self._written.items() if entry[0] != path.name]
        written = _Written(view_command, page.query or None, page.offers, marked)
        self._written = dict([(path.name, written), *older[: _REMEMBERED - 1]])
        others = [entry for entry in self._recent.items() if entry[0] != path.name]
        messages = {message.id: message for message in page.messages}
        self._recent = dict([(path.name, messages), *others[: _WITH_MESSAGES - 1]])
        return path

    def forget(self) -> None:
        self._recent = {}

    def wrote(self, document: Document) -> bool:
        return self._of(document) is not None

    def view_command(self, document: Document) -> ViewCommand | None:
        written = self._of(document)
        return written.view_command if written else None

    def onward(self, document: Document) -> dict[str, Any]:
        """What a view passes to the conversation or step that it leads to: above all its search."""
        if document.view_kind == "sessions":
            return {"start": True}
        written = self._of(document)
        if not (written and written.query):
            return {}
        regex = written.view_command and written.view_command.arguments.get("regex")
        return {"query": written.query} | ({"regex": True} if regex else {})

    def offers(self, document: Document) -> dict[int, list[Offer]]:
        """By their line."""
        written = self._of(document)
        if not (written and written.offers):
            return {}
        lines = enumerate(document.lines)
        return {at: offers for at, line in lines if (offers := written.offers.get(line))}

    def matches(self, document: Document) -> list[Match]:
        written, lines = self._of(document), document.lines
        return [
            match
            for match, text in (written.matches if written else ())
            if match.line < len(lines) and lines[match.line].startswith(text, match.start)
        ]

    def message(self, call: Call, document: Document, section: Section) -> Message | None:
        if section.message is None or document.path is None:
            return None
        remembered = self._recent.get(document.path.name, {}).get(section.message)
        try:
            # `forget` removes the views that show a message.
            if remembered and document.path.exists():
                return remembered
            return locate(call.log, section.message, "message")[1]
        except BadArgument:  # APX has deleted it since.
            return None

    def _of(self, document: Document) -> _Written | None:
        return self._written.get(document.path.name) if document.path else None


@cache
def _real_folder(uri: str) -> Path | None:
    return Path(os.path.realpath(path)) if (path := path_of(uri)) else None


class Editor(LanguageServer):
    def __init__(self, transport: Transport) -> None:
        super().__init__("apx-ls", __version__, max_workers=4)
        self.transport = transport
        self.protocol.set_writer(transport)
        self.documents: dict[str, Document] = {}
        self.views = WrittenViews(self.documents)
        self.preferences: dict[str, Any] = {}
        self.has_plugin = False
        self.client_name = ""
        self.refused_secrets: set[str] = set()
        """Note bodies that the full scanner refused, so that redaction can be offered next."""
        self.declared: dict[str, Any] = {}
        """The client's capabilities, as it sent them."""
        self.handlers: dict[str, Callable[[Editor, Any], Any]] = {}
        self.redraws = Coalescer()
        self._said: set[str] = set()

    def answer(
        self, method: str, handler: Callable[["Editor", Any], Any], options: Any = None
    ) -> None:
        """Advertise a feature. `RequestRunner` calls its handler."""
        self.handlers[method] = handler
        self.feature(method, options)(lambda params: None)

    def fitted(self, method: str, sent: Any, uri: str | None = None) -> Any:
        """As JSON, with nothing that this client does not understand."""
        return capabilities.fitted(method, self.as_json(sent), self.declared, uri)

    def as_json(self, value: Any) -> Any:
        return self.protocol.fm.converter.unstructure(value)

    def text_document_publish_diagnostics(self, params: types.PublishDiagnosticsParams) -> None:
        method = types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS
        self.tell(method, **self.fitted(method, params))

    def document(self, uri: str) -> Document:
        if uri in self.documents:
            return self.documents[uri]
        path = path_of(uri)
        if path is None or not files.is_view(path):
            raise ApxError(f"{uri} is not open")
        return self.new_document(uri, "markdown", path.read_text("utf-8"))

    def new_document(self, uri: str, language: str, text: str) -> Document:
        encoding = self.workspace.position_encoding or "utf-16"
        return Document(uri, language, split_lines(text), getattr(encoding, "value", encoding))

    @property
    def folders(self) -> list[Path]:
        return list(filter(None, map(_real_folder, list(self.workspace.folders))))

    def project(self, named: object = None) -> Project:
        """The project of a path or URI, else the window's own."""
        if named is None:
            return open_project(self._only_folder())
        if not isinstance(named, str) or not named or "\0" in named:
            raise BadArgument("project", "must be a path or a file URI")
        path = path_of(named) or Path(named).expanduser()
        if not path.is_absolute() and self.folders:
            path = self.folders[0] / path
        # A file that is not saved yet still has a project, but a mistyped folder has none.
        unsaved = path.suffix and (find_root(path.parent) or self._workspace_of(path))
        if not (os.path.lexists(path) or unsaved or files.is_view(path)):
            raise BadArgument("project", f"{named} does not exist")
        return open_project(self._folder_of(path))

    def project_of(self, document: Document) -> Project:
        """A document that lies in no project, such as a chat buffer, takes the window's.

        Where a window has several, its URI can end with `?project=` and a path.
        """
        path = document.path
        if path and (document.is_view or find_root(path.parent) or self._workspace_of(path)):
            return open_project(self._folder_of(path))
        return self.project(unquote(document.uri.partition("?project=")[2]) or None)

    def root_of(self, named: str, working_folder: Path) -> tuple[Path, bool]:
        """For an editor that has no folder of its own, and whether the path lies in a project."""
        path = Path(os.path.realpath(working_folder / (path_of(named) or Path(named).expanduser())))
        if files.is_view(path):
            return files.root_of_view(path), True
        if root := find_root(path if path.is_dir() else path.parent):
            return root, True
        if path.is_dir():
            return path, False
        working = open_project(working_folder)
        return working.root, path.is_relative_to(working.root) and working.capturable

    def call(self, project: Project, frontend: Frontend | None = None) -> Call:
        return Call(project, frontend, self.preferences)

    def tell(self, method: str, **params: Any) -> None:
        self.transport.send({"method": method, "params": params})

    def say(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self.tell(types.WINDOW_SHOW_MESSAGE, type=kind.value, message=text)

    def warn_once(self, text: str | None) -> None:
        if text and text not in self._said:
            self._said.add(text)
            self.say(text, types.MessageType.Warning)

    def show(self, uri: str, line: int, words: types.Range | None = None) -> None:
        # Helix shows documents without declaring it.
        if not (self.can("window", "show_document", "support") or self.client_name == "helix"):
            self.say(f"Open {path_of(uri)}")
            return
        place = types.Position(line, 0)
        selection = words or types.Range(place, place)
        self.window_show_document(
            types.ShowDocumentParams(uri, take_focus=True, selection=selection)
        )

    def refresh_lenses(self) -> None:
        if self.can("workspace", "code_lens", "refresh_support"):
            self.workspace_code_lens_refresh(None)

    def can(self, *path: str) -> bool:
        """Whether the client has a capability, by the names of its attributes."""
        found: Any = self.client_capabilities
        for name in path:
            found = getattr(found, name, None)
        return bool(found)

    def report_server_error(self, error: Exception, source: Any) -> None:
        """pygls has logged it and answered the request; a pop-up would add nothing."""

    def _folder_of(self, path: Path) -> Path:
        if files.is_view(path):
            return files.root_of_view(path)
        folder = path if os.path.isdir(path) else path.parent
        return find_root(folder) or self._workspace_of(path) or folder

    def _workspace_of(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        return max((folder for folder in self.folders if real.is_relative_to(folder)), default=None)

    def _only_folder(self) -> Path:
        if len(folders := self.folders) == 1:
            return folders[0]
        roots = {find_root(folder) or folder for folder in folders}
        if not roots:
            paths = [each.path for each in list(self.documents.values()) if each.path]
            roots = {self._folder_of(path) for path in paths[-1:]}
        if len(roots) == 1:
            return roots.pop()
        state = f"{len(roots)} projects are open" if roots else "no folder is open"
        raise BadArgument("project", f"is needed because {state}; give a path or URI")


class Progress:
    """Appears at the first report, so that quick work shows nothing."""

    def __init__(self, editor: Editor, title: str, cancellable: bool = False) -> None:
        self.token = f"apx-{os.urandom(6).hex()}"
        self._editor, self._title, self._cancellable = editor, title, cancellable
        self._begun = False

    def report(self, text: str, fraction: float | None = None) -> None:
        if not self._editor.can("window", "work_done_progress"):
            return
        value: dict[str, object] = {"kind": "report", "message": text}
        if fraction is not None:
            value["percentage"] = round(fraction * 100)
        if not self._begun:
            self._begun = True
            created = self._editor.window_work_done_progress_create(
                types.WorkDoneProgressCreateParams(self.token)
            )
            try:
                created.result(5)
            except Exception:  # The client refused the token, or is gone.
                self._begun = False
                return
            value |= {"kind": "begin", "title": self._title, "cancellable": self._cancellable}
        self._editor.tell(types.PROGRESS, token=self.token, value=value)

    def end(self) -> None:
        if self._begun:
            self._begun = False
            self._editor.tell(types.PROGRESS, token=self.token, value={"kind": "end"})


def command(call: Call, title: str, name: str, /, **arguments: Any) -> types.Command:
    given = {key: value for key, value in arguments.items() if value is not None}
    return types.Command(title, name, arguments=[{"project": str(call.project.root), **given}])


def command_link(command: types.Command) -> str:
    """For the hover of a client that has set `commandLinks`."""
    arguments = quote(json.dumps(command.arguments), safe="")
    return f"[{command.title}](command:{command.command}?{arguments})"
