"""Code actions. Each is a public command with its arguments."""

import re
from pathlib import Path
from typing import Any

from lsprotocol import types

from apx_ls.apc.note_saving import SECRET_CHOICES
from apx_ls.apc.notes import MAX_NOTE_CHARS, Note, naming_symbol, propose_title, standing_notes
from apx_ls.commands.call import Call
from apx_ls.db.conversations import subagent_of
from apx_ls.db.find import glance
from apx_ls.db.query import Query
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.lsp import authors
from apx_ls.lsp.diagnostics import outdated_notes
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import OPEN, Editor, command
from apx_ls.lsp.execute_command import EXPLAIN
from apx_ls.lsp.links import step_at
from apx_ls.secrets.scanning import find_secrets
from apx_ls.steps.changes import has_edits
from apx_ls.views.conversation import RESUME
from apx_ls.views.escape import INDENT, one_line, shown_lines
from apx_ls.views.notes import EDIT_NOTE, replacing
from apx_ls.views.outline import (
    Place,
    Section,
    all_words,
    as_code,
    as_said,
    language_at,
    section_at,
    selected_words,
)
from apx_ls.views.page import is_row

SAVE = "Save as project note"
SAVE_PART = "Save only this part as project note"
DIFF = "Show diff"
GLANCE_BYTES = 2 * 1024 * 1024
_QUICK_FIX = types.CodeActionKind.QuickFix
KINDS = [types.CodeActionKind.RefactorExtract, types.CodeActionKind.Empty, _QUICK_FIX]
_WORD = re.compile(r"[\w$]+")
_PROSE = ("", "markdown", "plaintext", "text", "codecompanion", "avante", "copilot-chat")


def code_actions(editor: Editor, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = editor.document(params.text_document.uri)
    start, end = sorted((document.place(params.range.start), document.place(params.range.end)))
    # Helix's cursor is a selection of one character.
    if editor.client_name == "helix" and len(document.between(start, end)) == 1:
        end = start
    call = editor.call(editor.project_of(document))
    if document.is_view:
        actions = _in_view(editor, call, document, start, end)
    elif params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        actions = _on_selection(editor, call, document, start, end)
        actions += _blame_actions(editor, call, document, start[0]) + _sources(
            call, document, start
        )
    elif document.language.lower() in _PROSE and not document.is_notes:
        actions = _on_selection(editor, call, document, start, end)
    else:
        actions = []
    for note in outdated_notes(call, document, thorough=False) if document.is_notes else ():
        if note.line <= start[0] <= note.end_line:
            title, draft, _ = replacing(note)
            ways = [command(call, title, EDIT_NOTE, **draft)] * editor.has_plugin
            ways.append(command(call, "Retire this note", "apx.retireNote", note=note.id))
            actions += [types.CodeAction(each.title, _QUICK_FIX, command=each) for each in ways]
    only = params.context.only
    return [each for each in actions if not only or _kind(each).startswith(tuple(only))]


def offered(editor: Editor, call: Call, document: Document, line: int) -> list[types.Command]:
    """The offers of a view's line. One without a command draws this view again, changed."""
    commands, view_command = [], editor.views.view_command(document)
    for title, arguments, name in editor.views.offers(document).get(line, ()):
        if name == EDIT_NOTE and not editor.has_plugin:  # A draft needs the plugin's buffer.
            if "replaces" in arguments:
                continue
            title, name = SAVE, "apx.saveNote"
            arguments = {"title": propose_title(arguments["body"])} | arguments
        if name:
            commands.append(command(call, title, name, **arguments))
        elif view_command:
            again = view_command.changed(arguments | {"into": document.uri})
            commands.append(command(call, title, again.command, **again.arguments))
    return commands


def notes_on_symbol(call: Call, line: str, column: int) -> list[Note]:
    nearby = _WORD.finditer(line, max(0, column - 200), column + 200)
    word = next((found[0] for found in nearby if found.start() <= column <= found.end()), None)
    return naming_symbol(standing_notes(call.project), word)[:3] if word else []


def _in_view(
    editor: Editor, call: Call, document: Document, start: Place, end: Place
) -> list[types.CodeAction]:
    section, words, actions = section_at(document.sections, start[0]), None, []
    offers = editor.views.offers(document)
    if start[0] in offers and end <= (start[0] + 1, 0):  # A search in Helix leaves a selection.
        end = start
    if start == end and (section is None or start[0] in offers):
        notices = [at for at in offers if not is_row(document.lines[at])]
        is_own = section or (start[0] in offers and start[0] not in notices)
        lines = [start[0]] if is_own else notices[:10]
        return _plain([each for at in lines for each in offered(editor, call, document, at)])
    # A list of conversations shows each one's title with its last message's id.
    if start != end and document.view_kind != "sessions":
        try:
            section, words = selected_words(document.lines, document.sections, start, end)
        except ApxError as error:
            actions.append(_refusal(editor, str(error)))
    if section is None:
        return actions
    message = editor.views.message(call, document, section)
    if words is not None:
        words = as_said(words, message.said) if message else words
        body = words
        last = end[0] - (end[1] == 0)
        if (language := language_at(document.lines, section, start[0], last)) is not None:
            body = as_code(words, document.lines[start[0]][len(INDENT) : start[1]], language)
        actions += _saving(editor, call, body, message) + _asking(editor, call, {"text": words})
    elif start == end and section.words and section.message:
        part = _part_at(document, section, message, start[0])
        whole = message.said if message else part
        actions += _saving(editor, call, whole, message, part)
        if part.strip() != whole.strip():
            actions += _saving(editor, call, part, message, name=SAVE_PART)[:1]
    if section.source:
        actions += _plain([command(call, OPEN, "apx.chat", around=section.source)])
    return actions + (_opening(editor, call, document, start[0], message) if message else [])


def _opening(
    editor: Editor, call: Call, document: Document, line: int, message: Message
) -> list[types.CodeAction]:
    onward, commands = editor.views.onward(document), []
    if document.view_kind != "chat":
        commands.append(command(call, OPEN, "apx.chat", around=message.id, **onward))
    if step := step_at(message, document, line):
        place = {"message": message.id, "step": step, **onward}
        commands.append(command(call, "Show this step in full", "apx.actions", **place))
        if has_edits((message.trace or [])[step - 1 : step]):
            edit = {"message": message.id, "step": step}
            commands.append(command(call, "Show this edit's diff", "apx.diff", **edit))
        if subagent := subagent_of(call.log, message, (message.trace or [])[step - 1]):
            first = subagent.messages[0].id
            commands.append(command(call, "Open subagent's conversation", "apx.chat", around=first))
    if message.trace and document.view_kind != "sessions":
        commands.append(command(call, "Show actions", "apx.actions", message=message.id))
    if document.view_kind != "sessions" and has_edits(message.trace or []):
        commands.append(command(call, DIFF, "apx.diff", message=message.id))
    if message.trace and document.view_kind in ("chat", "sessions"):
        whole = "Show the conversation's diff"
        commands.append(command(call, whole, "apx.diff", session=message.session))
    if message.origin.runtime and document.view_kind in ("chat", "sessions"):
        commands.append(command(call, RESUME, "apx.resume", session=message.id))
    if parent := message.origin.parent_session:
        commands.append(command(call, "Open parent conversation", "apx.chat", session=parent))
    return _plain(commands)


def _plain(commands: list[types.Command]) -> list[types.CodeAction]:
    return [types.CodeAction(each.title, command=each) for each in commands]


def _part_at(document: Document, section: Section, message: Message | None, line: int) -> str:
    """All of the reply or remark that the buffer shows a part of; else what the buffer shows."""
    shown = all_words(document.lines, section, line)
    texts = [message.body, *(remark.text for remark in message.remarks)] if message else []
    for text in texts:
        displayed = "\n".join(shown_lines(text))
        if all(line.strip("…") in displayed for line in shown.split("\n")):
            return text
    return shown


def _on_selection(
    editor: Editor, call: Call, document: Document, start: Place, end: Place
) -> list[types.CodeAction]:
    body = words = document.between(start, end)
    if not words.strip():
        return []
    selection: dict[str, Any] = {"text": words}
    place, language = "", document.language.lower()
    if document.path and document.path.is_file():
        selection |= {"path": call.project.relative(str(document.path)), "line": start[0] + 1}
        # Notes are committed, so a file outside the project is named without its folder.
        inside = not Path(selection["path"]).is_absolute()
        place = f"{selection['path'] if inside else document.path.name}:{start[0] + 1}"
    if language not in _PROSE:
        margin = document.lines[start[0]][: start[1]]
        body = as_code(words, margin, "".join(_WORD.findall(language)), place)
    return _saving(editor, call, body, None, words) + _asking(editor, call, selection)


def _sources(call: Call, document: Document, place: Place) -> list[types.CodeAction]:
    """The conversations behind the notes that a hover here shows."""
    notes = notes_on_symbol(call, document.lines[place[0]], place[1])
    return _plain(
        [
            command(call, f"{OPEN} of the note “{one_line(name, 50)}”", "apx.chat", around=source)
            for name, source in ((note.title or note.body, note.message) for note in notes)
            if source and call.settings.features.notes
        ]
    )


def _blame_actions(
    editor: Editor, call: Call, document: Document, line: int
) -> list[types.CodeAction]:
    if not (document.path and call.settings.features.blame and document.lines[line].strip()):
        return []
    path = call.project.relative(str(document.path))
    onward = authors.line_commands(call, document, line)
    wrote = Query().narrowed("wrote", frozenset([document.path.name]))
    if not onward and (Path(path).is_absolute() or not glance(call.log, wrote, GLANCE_BYTES)):
        return []
    title, text = "Why is this line here?", document.lines[line]
    asked = command(call, title, "apx.fileHistory", path=path, line=line + 1, text=text)
    return _plain([asked, *onward, *([] if editor.has_plugin else [authors.switch(call)])])


def _saving(
    editor: Editor,
    call: Call,
    body: str,
    message: Message | None,
    words: str = "",
    name: str = SAVE,
) -> list[types.CodeAction]:
    """The title is proposed from `words`, where the body has more around them."""
    body, title = body.strip(), propose_title(words or body)
    note = {"body": body, "message": message and message.id, "title": title or None}
    commands = [command(call, name, "apx.saveNote", **note)]
    if len(body) <= MAX_NOTE_CHARS and (
        not editor.refused_secrets.isdisjoint((body, note["message"] or body))
        or find_secrets(body, quick=True)
    ):
        # A plugin shows the other choice with the refusal.
        for choice in SECRET_CHOICES[: 1 if editor.has_plugin else None]:
            changed = note | choice["arguments"]
            commands.append(command(call, choice["title"], choice["command"], **changed))
    if editor.has_plugin:
        # A draft's title is proposed once it is edited, unless its words are only a part of it.
        draft = note | ({} if words and words.strip() != body else {"title": None})
        commands.append(command(call, "Edit, then save as project note", EDIT_NOTE, **draft))
    return [types.CodeAction(each.title, KINDS[0], command=each) for each in commands]


def _asking(editor: Editor, call: Call, selection: dict[str, Any]) -> list[types.CodeAction]:
    title = "Ask an agent about this"
    if editor.has_plugin:
        asked = command(call, title, "apx.ask", selection=selection)
    elif call.settings.run.runtime or call.settings.model.name:
        # A plain client cannot prompt, so the question is a fixed one.
        name = "apx.run" if call.settings.run.runtime else "apx.exec"
        asked = command(call, title, name, prompt="Explain this.", selection=selection)
    else:
        return []
    return _plain([asked])


def _refusal(editor: Editor, reason: str) -> types.CodeAction:
    hides_it = editor.client_name == "helix"
    if editor.can("text_document", "code_action", "disabled_support") and not hides_it:
        return types.CodeAction(SAVE, KINDS[0], disabled=types.CodeActionDisabled(reason))
    title = f"No note: {reason}"
    return types.CodeAction(title, command=types.Command(title, EXPLAIN, arguments=[reason]))


def _kind(action: types.CodeAction) -> str:
    return str(getattr(action.kind, "value", action.kind) or "")
