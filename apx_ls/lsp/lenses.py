"""Lenses: on a view's messages, on a note's source line, and atop a file with a history."""

import re
from pathlib import Path

from lsprotocol import types

from apx_ls import clock
from apx_ls.apc.notes import naming_file, parse_notes, propose_title
from apx_ls.commands.call import Call
from apx_ls.db.find import glance, locate
from apx_ls.db.query import where
from apx_ls.errors import BadArgument
from apx_ls.lsp.actions import DIFF, GLANCE_BYTES, SAVE, offered
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import OPEN, Editor, command
from apx_ls.lsp.execute_command import EXPLAIN
from apx_ls.views.escape import counted, one_line
from apx_ls.views.outline import all_words
from apx_ls.views.page import UNFINISHED, is_row

_COUNTS = re.compile(r" \+[\d,]+ −[\d,]+$")
ELSEWHERE = "The conversation is on another machine, or was deleted"


def code_lenses(editor: Editor, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = editor.document(params.text_document.uri)
    if document.path is None:
        return []
    call = editor.call(editor.project_of(document))
    if document.is_view:
        placed = _in_view(editor, call, document)
    elif document.is_notes:
        placed = _in_notes(call, document, document.path)
    else:
        placed = _atop_file(call, call.project.relative(str(document.path)))
    return [types.CodeLens(document.range((line, 0), (line, 0)), each) for line, each in placed]


def is_logged_here(call: Call, message_id: str) -> bool:
    try:
        locate(call.log, message_id, "message")
    except BadArgument:
        return False
    return True


def _in_view(editor: Editor, call: Call, document: Document) -> list[tuple[int, types.Command]]:
    kind, offers = document.view_kind, editor.views.offers(document)
    placed = [
        (line, each)
        for line in offers
        if not is_row(document.lines[line]) or document.lines[line].startswith(UNFINISHED)
        for each in offered(editor, call, document, line)
    ]
    if kind == "sessions" and editor.client_name == "Neovim":
        return placed  # A lens takes a line there, and Enter opens a conversation.
    onward = editor.views.onward(document)
    for section in document.sections:
        if section.source and is_logged_here(call, section.source):
            placed.append((section.start, command(call, OPEN, "apx.chat", around=section.source)))
        if section.message is None or section.start in offers:
            continue
        commands = []
        if section.words and kind != "sessions":
            # A hit shows lines from the middle, which would make a poor title.
            words = "" if kind in ("search", "recall") else all_words(document.lines, section)
            note = {"message": section.message, "title": propose_title(words[:400]) or None}
            commands.append(command(call, SAVE, "apx.saveNote", **note))
        if section.evidence is not None and kind != "actions":
            commands.append(command(call, "Show actions", "apx.actions", message=section.message))
        if kind == "lines" or any(_COUNTS.search(document.lines[at]) for at in section.steps):
            commands.append(command(call, DIFF, "apx.diff", message=section.message))
        if kind != "chat":
            commands.append(command(call, OPEN, "apx.chat", around=section.message, **onward))
        placed += [(section.start, each) for each in commands]
    return placed


def _in_notes(call: Call, document: Document, path: Path) -> list[tuple[int, types.Command]]:
    if not call.settings.features.notes:
        return []
    return [
        (
            note.end_line,
            command(call, OPEN, "apx.chat", around=note.message)
            if is_logged_here(call, note.message)
            else types.Command(ELSEWHERE, EXPLAIN, arguments=[f"{ELSEWHERE}."]),
        )
        for note in parse_notes(document.text, path)
        if note.message
    ]


def _atop_file(call: Call, path: str) -> list[tuple[int, types.Command]]:
    if Path(path).is_absolute():
        return []
    parts = []
    features = call.settings.features
    if features.blame and (last := glance(call.log, where(changed=path), GLANCE_BYTES)):
        day = clock.local(last.time, "%Y-%m-%d")
        parts.append(f"Last changed by {one_line(last.author, 40)} on {day}")
    if features.notes and (notes := naming_file(call.project, path)):
        named = f": {one_line(notes[0].title, 50)}" if notes[0].title else ""
        parts.append(counted(len(notes), "note") + named)
    return [(0, command(call, " · ".join(parts), "apx.fileHistory", path=path))] if parts else []
