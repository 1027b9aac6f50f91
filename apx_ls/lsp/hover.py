"""Hover: a step's arguments and result, and the notes that name a symbol."""

from lsprotocol import types

from apx_ls import clock
from apx_ls.apc.notes import parse_notes
from apx_ls.commands.call import Call
from apx_ls.lsp import authors
from apx_ls.lsp.actions import notes_on_symbol
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import OPEN, Editor, command, command_link
from apx_ls.lsp.lenses import ELSEWHERE, is_logged_here
from apx_ls.lsp.links import step_at
from apx_ls.views.escape import code, indented, label, shown_lines
from apx_ls.views.outline import section_at
from apx_ls.views.steps import step_details, step_line

_MOST_LINES = 14
"""Editors give a hover little room, and the end of a failure must be in it."""


def hover(editor: Editor, params: types.HoverParams) -> types.Hover | None:
    document = editor.document(params.text_document.uri)
    call = editor.call(editor.project_of(document))
    line, column = document.place(params.position)
    if document.is_view:
        lines = _in_view(editor, call, document, line)
    elif not call.settings.features.notes:
        lines = []
    elif document.is_notes:
        lines = _on_source_line(call, document, line)
    else:
        lines = _on_symbol(editor, call, document.lines[line], column)
    text = "\n".join(lines + authors.on_line(editor, call, document, line))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


def _in_view(editor: Editor, call: Call, document: Document, line: int) -> list[str]:
    section = section_at(document.sections, line)
    if section is None or not (line in (section.start, section.evidence) or line in section.steps):
        return []
    message = editor.views.message(call, document, section)
    if message is None:
        return []
    if line == section.start:
        facts = [
            message.about + clock.local(message.time, "%Y-%m-%d %H:%M:%S"),
            label(message.channel),
        ]
        named = {"session": message.session, "branch": message.branch, "model": message.model}
        facts += [f"{name} {code(value)}" for name, value in named.items() if value]
        if any(usage := message.usage):
            of_run = " (for the whole run)" * ("whole_run" in message.meta["usage"])
            facts.append(f"{usage.all_input:,} tokens in{of_run}, {usage.output:,} out")
        return [" · ".join(facts)]
    trace = message.trace or []
    if line == section.evidence:
        failed = [step for step in trace if step["status"] != "ok"]
        return [f"- {step_line(step)}" for step in (failed or trace)[-_MOST_LINES:]]
    number = step_at(message, document, line)
    return step_details(trace[number - 1], _MOST_LINES) if number else []


def _on_source_line(call: Call, document: Document, line: int) -> list[str]:
    for note in parse_notes(document.text, document.path) if document.path else ():
        if note.message and note.end_line == line:
            here = is_logged_here(call, note.message)
            return ["Go to definition opens the conversation." if here else f"{ELSEWHERE}."]
    return []


def _on_symbol(editor: Editor, call: Call, line: str, column: int) -> list[str]:
    lines = []
    for note in notes_on_symbol(call, line, column):
        facts = filter(None, [note.kind, note.ts[:10], code(note.place)])
        lines += [f"**{label(note.title) or 'Project note'}** · {' · '.join(facts)}", ""]
        lines += [*indented(shown_lines(note.body[:1500])), ""]
        if note.message and is_logged_here(call, note.message):
            lines += [_conversation_link(editor, call, note.message), ""]
    return lines


def _conversation_link(editor: Editor, call: Call, message: str) -> str:
    if not editor.preferences.get("commandLinks"):
        return "_A code action here opens its conversation._"
    return command_link(command(call, OPEN, "apx.chat", around=message))
