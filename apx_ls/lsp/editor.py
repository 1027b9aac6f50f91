"""One editor window: what it has open, what it can do, and how to tell it things."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from apx_ls import __version__
from apx_ls.apc.project import Project, find_root, open_project
from apx_ls.commands.call import Call, Front
from apx_ls.errors import ApxError, BadArgument
from apx_ls.lsp import declared
from apx_ls.lsp.coalescing import Coalescer
from apx_ls.lsp.documents import Document, path_of, split_lines
from apx_ls.lsp.shown import Shown
from apx_ls.lsp.transport import Transport
from apx_ls.views import files


@cache
def _real_folder(uri: str) -> Path | None:
    return Path(os.path.realpath(path)) if (path := path_of(uri)) else None


class Editor(LanguageServer):
    def __init__(self, transport: Transport) -> None:
        super().__init__("apx-ls", __version__, max_workers=4)
        self.transport = transport
        self.protocol.set_writer(transport)
        self.documents: dict[str, Document] = {}
        self.shown = Shown(self.documents)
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
        """Advertise a feature. `Answers` calls its handler."""
        self.handlers[method] = handler
        self.feature(method, options)(lambda params: None)

    def fitted(self, method: str, sent: Any, uri: str | None = None) -> Any:
        """As JSON, with nothing that this client does not understand."""
        plain = self.protocol.fm.converter.unstructure(sent)
        return declared.fitted(method, plain, self.declared, uri)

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

    def call(self, project: Project, front: Front | None = None) -> Call:
        return Call(project, front, self.preferences)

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
