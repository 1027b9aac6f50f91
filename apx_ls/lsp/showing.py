"""From a command's result to a view in the editor, open at the right place."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from lsprotocol import types

from apx_ls.apc.project import Project
from apx_ls.commands.call import Result
from apx_ls.errors import ApxError, BadArgument
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.live_views import LiveViews
from apx_ls.views.files import ViewCommand
from apx_ls.views.outline import outline
from apx_ls.views.page import Page

END = 2**31 - 1
"""A line past the last, since a followed view may grow before the editor has read it."""


def present(
    editor: Editor,
    live: LiveViews,
    project: Project,
    view_command: ViewCommand,
    result: Result[Any],
    *,
    show: bool,
    replaced: Document | None,
    previewed: Path | None = None,
) -> dict[str, Any]:
    """Write the view, and give the fields that it adds to the result."""
    # A plain client does not read a file again, so it is given a new one.
    in_place_of = (replaced.path if replaced else previewed) if editor.has_plugin else None
    drawn = live.write(project, view_command, result, in_place_of)
    if drawn is None:
        return {}
    path, page = drawn
    line = _boundary_line(replaced, page) if replaced else page.focus
    document = editor.new_document(path.as_uri(), "markdown", page.text)
    if show and result.follower and not replaced and editor.has_plugin:
        editor.show(document.uri, END)
    elif show and path != previewed:  # The reader may have moved on in it.
        editor.show(document.uri, line, cursor_range(document, page, line))
    fields: dict[str, Any] = {"uri": document.uri, "line": line}
    if "excerpts" in result.data:
        fields |= {"lines": page.starts, "ranges": editor.as_json(hit_ranges(document, page))}
    return fields


def view_named(editor: Editor, uri: object) -> Document | None:
    """The view that a command's `into` names."""
    if uri is None:
        return None
    try:
        if isinstance(uri, str) and (document := editor.document(uri)).is_view:
            return document
    except (ApxError, OSError):
        pass
    raise BadArgument("into", "must be the URI of a view")


def cursor_range(document: Document, page: Page, line: int) -> types.Range:
    """The first match on a line, or else its start."""
    match = page.first_match(line)
    start, end = match[1:] if match and match.line == line else (0, 0)
    return document.range((line, start), (line, end))


def hit_ranges(document: Document, page: Page) -> list[types.Range]:
    """For each hit its first match, or its heading where the query has no words."""
    spans = zip(page.starts, [*page.starts[1:], len(page.lines)], strict=False)
    return [first_match_in(document, page, start, end) for start, end in spans]


def first_match_in(document: Document, page: Page, start: int, end: int) -> types.Range:
    match = page.first_match(start)
    return cursor_range(document, page, match.line if match and match.line < end else start)


def _boundary_line(before: Document, page: Page) -> int:
    """Where the messages that a view has gained meet those that it had."""
    had = {section.message for section in before.sections}
    sections = outline(page.lines)
    for earlier, later in pairwise(sections):
        if (earlier.message in had) != (later.message in had):
            return later.start
    return page.focus
