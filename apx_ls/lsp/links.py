"""Links and definitions in views and notes: to a conversation, a note, or a file."""

import re
from contextlib import suppress
from pathlib import Path

from lsprotocol import types

from apx_ls.apc.notes import parse_notes
from apx_ls.apc.project import Project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.lsp.documents import Document, location
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.showing import cursor_range
from apx_ls.steps.changes import has_edits
from apx_ls.views.files import ViewCommand
from apx_ls.views.outline import section_at
from apx_ls.views.steps import step_on

_CODE = re.compile(r"(?<!\\)`([^`]+)`")
_READING = ("apx.actions", "apx.chat", "apx.digest", "apx.notes", "apx.search")
"""Editors ask for a definition as the mouse moves, so it may only ever draw a view."""


def document_links(editor: Editor, params: types.DocumentLinkParams) -> list[types.DocumentLink]:
    document = editor.document(params.text_document.uri)
    if not document.sections:
        return []
    project = editor.project_of(document)
    return [
        types.DocumentLink(document.range((line, start), (line, end)), path.as_uri())
        for section in document.sections
        for line in ([section.start] if section.note else section.steps)
        for start, end, path in _files_on(project, document.lines[line])
    ]


def definition(editor: Editor, params: types.DefinitionParams) -> types.Location | None:
    document = editor.document(params.text_document.uri)
    if not (document.is_view or document.is_notes):
        return None
    project = editor.project_of(document)
    line, column = document.place(params.position)
    section = section_at(document.sections, line)
    if section and section.note and not (section.source and line == section.end):
        return location(project.inside(section.note[0]).as_uri(), section.note[1])
    if section and line in section.steps:
        for start, end, path in _files_on(project, document.lines[line]):
            if start - 1 <= column <= end:
                return location(path.as_uri(), 0)
    call = editor.call(project)
    source = _leads_to(editor, call, document, line)
    draw = source and COMMANDS[source.command].run(call, source.arguments).page
    if not draw:
        return None
    page = draw()
    uri = editor.views.write(project, page, view_command=source).as_uri()
    # A hit shows several lines, and the one under the cursor is the one to land on.
    words = document.lines[line].strip().strip("…")
    same = (at for at, _, _ in page.matches if at >= page.focus and words in page.lines[at])
    target = next(same, page.focus) if section and line in section.words else page.focus
    return types.Location(uri, cursor_range(editor.new_document(uri, "", page.text), page, target))


def _leads_to(editor: Editor, call: Call, document: Document, line: int) -> ViewCommand | None:
    """The view behind a line: an offer's, a step in full, or a message's conversation."""
    section, offered = section_at(document.sections, line), editor.views.offers(document)
    if offers := offered.get(section.start if section and line in section.words else line):
        name = offers[0].command
        return ViewCommand(name, offers[0].arguments) if name in _READING else None
    onward = editor.views.onward(document)
    reply = editor.views.message(call, document, section) if section else None
    if reply and (step := step_at(reply, document, line)):
        place = {"message": reply.id, "step": step}
        wants_its_text = document.lines[line].startswith("  - ") or document.view_kind == "actions"
        if has_edits((reply.trace or [])[step - 1 : step]) and not wants_its_text:
            return ViewCommand("apx.diff", place)
        return ViewCommand("apx.actions", place | onward)
    if section and line == section.evidence and document.view_kind in ("chat", "live", "tail"):
        return ViewCommand("apx.actions", {"message": section.message})
    message = section.message or section.source if section else _source_of_note(document, line)
    if message is None or document.view_kind == "chat":
        return None
    return ViewCommand("apx.chat", {"around": message}).changed(onward)


def step_at(message: Message | None, document: Document, line: int) -> int | None:
    """The number, from 1, of the step that a line stands for or quotes."""
    section = section_at(document.sections, line)
    if not (message and message.trace and section):
        return None
    shown = [document.lines[at] for at in section.steps if at <= line]
    if not (shown and (line in section.steps or document.lines[line].startswith("  - "))):
        return None
    found = step_on(shown, message.trace)
    return None if found is None else found + 1


def _source_of_note(document: Document, line: int) -> str | None:
    notes = parse_notes(document.text, document.path) if document.is_notes and document.path else []
    return next((note.message for note in notes if note.end_line == line), None)


def _files_on(project: Project, line: str) -> list[tuple[int, int, Path]]:
    """Only files inside the project: logged text must not link anywhere else."""
    found = []
    for span in _CODE.finditer(line):
        with suppress(ApxError, OSError, ValueError):
            if (path := project.inside(re.sub(r":\d+$", "", span[1]))).is_file():
                found.append((*span.span(1), path))
    return found
