"""After a `forget` in any process, no view that this editor has open still shows the text."""

import threading
import time

from lsprotocol import types

from apx_ls.home.forgotten import generation
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.live_views import LiveViews

CLEARED = "This view was cleared, because something was forgotten. Close it, and open it again.\n"
_LOOK_SECONDS = 0.2


def clear_views_on_forget(editor: Editor, live: LiveViews) -> None:
    def watch(seen: tuple[int, int]) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            if (current := generation()) != seen:
                seen = current
                editor.redraws.soon(lambda: _clear(editor, live))

    threading.Thread(target=watch, args=[generation()], daemon=True).start()


def _clear(editor: Editor, live: LiveViews) -> None:
    editor.shown.forget()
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
        return view.path.read_text("utf-8") if view.path else CLEARED
    except OSError:
        return CLEARED
