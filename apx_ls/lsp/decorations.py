"""`apx/decorations`: which parts of a view a plugin hides, and which it sets off."""

import re
from collections.abc import Iterator

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.log.ids import ID_PATTERN
from apx_ls.lsp.documents import Document
from apx_ls.views.escape import INDENT
from apx_ls.views.highlighting import markup_in
from apx_ls.views.steps import ASIDE

_ID = re.compile(f" · `{ID_PATTERN}`$")
_OWN_MARKUP = re.compile(r"^#+ |(\\).|(`+)(.*?)(?<!`)(\2)(?!`)|\*\*|^_|_$")
_OF_PROSE = ("chat", "live", "tail", "why", "history", "notes")
_OF_OTHER_TEXT = ("search", "recall", "actions", "diff", "sessions", "digest", "commit", "lessons")
"""These hide only their own markup. A hit's lines come from the middle, and may be code."""


def decorations(document: Document) -> dict[str, list[list[int]]]:
    """By kind, ranges as `[line, start, last line, end]`."""
    found: dict[str, list[list[int]]] = {
        kind: [] for kind in ("hidden", "margin", "speaker", "yours", "steps")
    }
    if not (document.is_view and document.view_kind in (*_OF_PROSE, *_OF_OTHER_TEXT)):
        return found
    lines = document.lines

    def add(kind: str, line: int, start: int, end: int) -> None:
        found[kind].append([line, document.units(line, start), line, document.units(line, end)])

    for at, line in enumerate(lines):
        if line and not line.startswith(INDENT):
            for start, end in _own_markup(line):
                add("hidden", at, start, end)
            if line.startswith(ASIDE):
                add("margin", at, 0, 1)
                add("steps", at, 1, len(line))
    for section in document.sections if document.view_kind != "sessions" else ():
        stop_if_cancelled()
        if section.is_yours:  # People paste code and logs unfenced, so their words hide nothing.
            found["yours"].append([section.start, 0, section.end, 0])
            continue
        if section.message:
            add("speaker", section.start, 0, 0)
        is_prose = document.view_kind in _OF_PROSE and (section.message or section.note)
        for passage in section.passages if is_prose else ():
            text = "\n".join(line[len(INDENT) :] for line in lines[passage.start : passage.stop])
            for at, start, end in markup_in(text):
                add("hidden", passage.start + at, start + len(INDENT), end + len(INDENT))
    return found


def _own_markup(line: str) -> Iterator[tuple[int, int]]:
    """In a line that the view wrote, where all logged text is escaped or in backticks."""
    named = _ID.search(line)
    for mark in _OWN_MARKUP.finditer(line, 0, named.start() if named else len(line)):
        if mark[2]:
            yield from (mark.span(2), mark.span(4))
        elif mark[0] != "_" or line[0] == line[-1] == "_":
            yield mark.span(1 if mark[1] else 0)
    if named:
        yield named.span()
