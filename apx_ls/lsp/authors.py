"""Who wrote each line, in the file itself: inlay hints, hover and code actions. Off until asked."""

from typing import TYPE_CHECKING

from lsprotocol import types

from apx_ls.commands.call import Call
from apx_ls.errors import BadArgument
from apx_ls.home.settings import load_settings
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import OPEN, Editor, command, command_link

if TYPE_CHECKING:  # The rest is imported once it is turned on, which spares the start.
    from apx_ls.blame.attribution import Author
    from apx_ls.blame.lines import Blame

TOGGLE = "apx.toggleAuthors"
"""For editors without a plugin, which have no switch of their own."""


def inlay_hints(editor: Editor, params: types.InlayHintParams) -> list[types.InlayHint]:
    """One where each turn's stretch begins. The plugins draw their own."""
    document = editor.document(params.text_document.uri)
    if editor.has_plugin or document.path is None:
        return []
    call = editor.call(editor.project_of(document))
    blame = _blame(call, document)
    if blame is None:
        return []
    from apx_ls.blame.reasons import Reasons
    from apx_ls.views.authors import annotations

    labels = annotations(Reasons(call.log, blame.requests), blame.authors)
    hints, above = [], None
    for row, author in enumerate(blame.authors[: params.range.end.line + 1]):
        if not document.lines[row].strip():
            continue
        reply = author.edit.reply if author else None
        if reply and reply is not above and row >= params.range.start.line:
            end = document.whole_lines(row).end
            hints.append(types.InlayHint(end, labels[reply], padding_left=True))
        above = reply
    return hints


def on_line(editor: Editor, call: Call, document: Document, row: int) -> list[str]:
    """A hover's lines."""
    blame = _blame(call, document)
    if not (blame and row < len(blame.authors) and (author := blame.authors[row])):
        return []
    from apx_ls.blame.reasons import Reasons
    from apx_ls.views.authors import hover_lines

    passages = Reasons(call.log, blame.requests).of(author.edit.reply, [author.edit])
    reasons = hover_lines(blame, row, author, passages)
    if editor.preferences.get("commandLinks"):  # First, since a long hover's end is out of sight.
        return [" · ".join(map(command_link, _commands_for(call, author))), "", *reasons]
    return [*reasons, "_Code actions here open the conversation and the diff._", ""]


def line_commands(call: Call, document: Document, row: int) -> list[types.Command]:
    blame = _blame(call, document)
    author = blame.authors[row] if blame and row < len(blame.authors) else None
    return _commands_for(call, author) if author else []


def switch(call: Call) -> types.Command:
    verb = "Hide" if call.settings.features.authors else "Show"
    return types.Command(f"{verb} who wrote each line", TOGGLE)


def toggle(editor: Editor) -> None:
    shown = editor.preferences.get("authors", load_settings().features.authors)
    editor.preferences = editor.preferences | {"authors": not shown}
    refresh_hints(editor)


def refresh_hints(editor: Editor) -> None:
    if editor.can("workspace", "inlay_hint", "refresh_support") and not editor.has_plugin:
        editor.workspace_inlay_hint_refresh(None)


def _blame(call: Call, document: Document) -> "Blame | None":
    if not call.settings.features.authors or document.path is None or document.is_view:
        return None
    from apx_ls.blame.lines import blame_file
    from apx_ls.commands.source_files import lines_in, path_in

    try:
        path = path_in(call, str(document.path))
        return blame_file(call.log, path, lines_in(call, path, document.text) or [])
    except BadArgument:
        return None


def _commands_for(call: Call, author: "Author") -> list[types.Command]:
    reply = author.edit.reply.id
    return [
        command(call, OPEN, "apx.chat", around=reply, step=author.step),
        command(call, "Show the turn's diff", "apx.diff", message=reply),
    ]
