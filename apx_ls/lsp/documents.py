"""The editor's open documents, and the one place that converts positions.

pygls also ends a line at U+2028 and form feed, which no editor does.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.uris import to_fs_path

from apx_ls.secrets.scanning import LINE_BREAK
from apx_ls.views import files
from apx_ls.views.outline import Place, Section, outline

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Document:
    """Never changed: an edit makes a new one, so handlers in other threads need no lock."""

    def __init__(self, uri: str, language: str, lines: list[str], encoding: str) -> None:
        self.uri, self.language, self.lines, self.encoding = uri, language, lines, encoding
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def path(self) -> Path | None:
        return path_of(self.uri)

    @cached_property
    def is_view(self) -> bool:
        return self.path is not None and files.is_view(self.path)

    @property
    def view_kind(self) -> str:
        """The first word of a view's name: `tail`, `search`, `chat`, `sessions` and so on."""
        return self.path.name.partition("-")[0] if self.path and self.is_view else ""

    @property
    def is_notes(self) -> bool:
        return self.path is not None and self.path.match(".apc/notes/*.md")

    @cached_property
    def sections(self) -> list[Section]:
        return outline(self.lines) if self.is_view else []

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def place(self, position: types.Position) -> Place:
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        before = self.lines[position.line].encode(self._codec)[: position.character * self._unit]
        # A cut character counts whole: Neovim ends a selection one byte into its last character.
        return position.line, len(before.decode(self._codec, "replace"))

    def range(self, start: Place, end: Place) -> types.Range:
        return types.Range(self._position(*start), self._position(*end))

    def whole_lines(self, first: int, last: int | None = None) -> types.Range:
        last = first if last is None else last
        return self.range((first, 0), (last, len(self.lines[last])))

    def between(self, start: Place, end: Place) -> str:
        lines = self.lines[start[0] : end[0] + 1]
        lines[-1] = lines[-1][: end[1]]
        lines[0] = lines[0][start[1] :]
        return "\n".join(lines)

    def edited(self, change: dict[str, Any]) -> "Document":
        if change.get("range") is None:
            return Document(self.uri, self.language, split_lines(change["text"]), self.encoding)
        (first, start), (last, end) = (
            self.place(types.Position(**change["range"][edge])) for edge in ("start", "end")
        )
        middle = split_lines(self.lines[first][:start] + change["text"] + self.lines[last][end:])
        lines = self.lines[:first] + middle + self.lines[last + 1 :]
        return Document(self.uri, self.language, lines, self.encoding)

    def units(self, line: int, column: int) -> int:
        """A count of characters into a line, as the editor counts."""
        before = self.lines[line][:column]
        return len(before) if before.isascii() else len(before.encode(self._codec)) // self._unit

    def _position(self, line: int, column: int) -> types.Position:
        return types.Position(line, self.units(line, column))


def split_lines(text: str) -> list[str]:
    return LINE_BREAK.split(text) if "\r" in text else text.split("\n")


def path_of(uri: str) -> Path | None:
    """None for what is no file, such as an unnamed buffer."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path and "\0" not in path and Path(path).name else None


def location(uri: str, line: int) -> types.Location:
    return types.Location(uri, types.Range(types.Position(line, 0), types.Position(line, 0)))
