"""Hover: a step's arguments and result, and the notes that name a symbol."""

import re

from lsprotocol import types

from apx_ls import clock
from apx_ls.apc.mentions import naming_symbol
from apx_ls.apc.notes import parse_notes, standing_notes
from apx_ls.commands.call import Call
from apx_ls.ledger.message import count_of, text_of
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.lenses import ELSEWHERE, is_logged_here
from apx_ls.views.inert import code, indented, label, shown_lines
from apx_ls.views.outline import section_at
from apx_ls.views.steps import step_details, step_line

_WORD = re.compile(r"[\w$]+")


def hover(editor: Editor, params: types.HoverParams) -> types.Hover | None:
    document = editor.document(params.text_document.uri)
    call = editor.call(editor.project_of(document))
    line, column = document.place(params.position)
    if document.is_view:
        lines = _in_view(editor, call, document, line)
    elif not call.settings.features.notes:
        return None
    elif document.is_notes:
        lines = _on_source_line(call, document, line)
    else:
        lines = _on_symbol(call, document.lines[line], column)
    text = "\n".join(lines)
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


def _in_view(editor: Editor, call: Call, document: Document, line: int) -> list[str]:
    section = section_at(document.sections, line)
    if section is None or not (line == section.start or line in section.steps):
        return []
    message = editor.shown.message(call, document, section)
    if message is None:
        return []
    if line == section.start:
        usage = message.meta.get("usage")
        facts = [clock.local(message.time, "%Y-%m-%d %H:%M:%S"), f"session {code(message.session)}"]
        if model := text_of(message.meta.get("model")):
            facts.append(f"model {code(model)}")
        if isinstance(usage, dict):
            tokens = [count_of(usage.get(f"{way}_tokens")) for way in ("input", "output")]
            facts.append(f"{tokens[0]:,} tokens in, {tokens[1]:,} out")
        return [" · ".join(facts)]
    # A hit lists only some steps, so a step is known by its line, not by its position.
    shown = [document.lines[at].partition(" ")[2] for at in section.steps if at <= line]
    alike = [step for step in message.trace or () if step_line(step) == shown[-1]]
    for step in alike[shown.count(shown[-1]) - 1 :]:
        return [step_line(step), "", *step_details(step, most_lines=40)]
    return []


def _on_source_line(call: Call, document: Document, line: int) -> list[str]:
    for note in parse_notes(document.text, document.path) if document.path else ():
        if note.message and note.end_line == line:
            here = is_logged_here(call, note.message)
            return ["Go to definition opens the conversation." if here else f"{ELSEWHERE}."]
    return []


def _on_symbol(call: Call, line: str, column: int) -> list[str]:
    nearby = _WORD.finditer(line, max(0, column - 200), column + 200)
    word = next((found[0] for found in nearby if found.start() <= column <= found.end()), None)
    lines = []
    for note in naming_symbol(standing_notes(call.project), word)[:3] if word else ():
        facts = filter(None, [note.kind, note.ts[:10], code(note.place)])
        lines += [f"**{label(note.title) or 'Project note'}** · {' · '.join(facts)}", ""]
        lines += [*indented(shown_lines(note.body[:1500])), ""]
    return lines
