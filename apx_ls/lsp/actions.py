"""Code actions. Each only returns a public command, with all that it needs."""

from typing import Any

from lsprotocol import types

from apx_ls.apc.notes import MAX_NOTE_CHARS, propose_title
from apx_ls.commands.call import Call
from apx_ls.errors import ApxError
from apx_ls.ledger.message import Message
from apx_ls.lsp.documents import Document
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.executing import EXPLAIN
from apx_ls.search.finding import glance
from apx_ls.search.query import Query
from apx_ls.secrets.scanning import find_secrets
from apx_ls.views.inert import shown_lines
from apx_ls.views.outline import Section, section_at
from apx_ls.views.selection import Place, all_words, as_said, selected_words

SAVE = "Save as project note"
GLANCE_BYTES = 2 * 1024 * 1024
KINDS = [types.CodeActionKind.RefactorExtract, types.CodeActionKind.Empty]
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
        actions = _elsewhere(editor, call, document, start, end) + _why(call, document, start[0])
    elif document.language.lower() in _PROSE and not document.is_notes:
        actions = _elsewhere(editor, call, document, start, end)
    else:
        actions = []
    only = params.context.only
    return [each for each in actions if not only or _kind(each).startswith(tuple(only))]


def command(call: Call, title: str, name: str, /, **arguments: Any) -> types.Command:
    given = {key: value for key, value in arguments.items() if value is not None}
    return types.Command(title, name, arguments=[{"project": str(call.project.root), **given}])


def _in_view(
    editor: Editor, call: Call, document: Document, start: Place, end: Place
) -> list[types.CodeAction]:
    section, words, actions = section_at(document.sections, start[0]), None, []
    # A list of conversations shows each one's first words under its last message's id.
    if document.view_kind == "sessions":
        return _opening(call, editor.shown.message(call, document, section) if section else None)
    if start != end:
        try:
            section, words = selected_words(document.lines, document.sections, start, end)
        except ApxError as error:
            actions.append(_refusal(editor, str(error)))
    if section is None:
        return actions
    message = editor.shown.message(call, document, section)
    if words is not None:
        words = as_said(words, message.body) if message else words
        actions += _saving(editor, call, words, message) + _asking(editor, call, {"text": words})
    elif start == end and section.words and section.message and not section.is_yours:
        actions += _saving(editor, call, _whole_reply(document, section, message), message)
    return actions + _opening(call, message)


def _opening(call: Call, message: Message | None) -> list[types.CodeAction]:
    if message is None:
        return []
    commands = [command(call, "Open conversation", "apx.chat", around=message.id)]
    if message.trace:
        commands.append(command(call, "Show actions", "apx.actions", message=message.id))
    if parent := message.origin.parent_session:
        commands.append(command(call, "Open parent conversation", "apx.chat", session=parent))
    return [types.CodeAction(each.title, command=each) for each in commands]


def _whole_reply(document: Document, section: Section, message: Message | None) -> str:
    """The message's body where the buffer shows a part of it; else what the buffer shows."""
    shown = all_words(document.lines, section)
    if message is None:
        return shown
    displayed = "\n".join(shown_lines(message.body))
    if all(line.strip("…") in displayed for line in shown.split("\n")):
        return message.body
    return shown


def _elsewhere(
    editor: Editor, call: Call, document: Document, start: Place, end: Place
) -> list[types.CodeAction]:
    words = document.between(start, end)
    if not words.strip():
        return []
    selection: dict[str, Any] = {"text": words}
    if document.path and document.path.is_file():
        selection |= {"path": call.project.relative(str(document.path)), "line": start[0] + 1}
    return _saving(editor, call, words, None) + _asking(editor, call, selection)


def _why(call: Call, document: Document, line: int) -> list[types.CodeAction]:
    if not (document.path and call.settings.features.blame and document.lines[line].strip()):
        return []
    path = call.project.relative(str(document.path))
    if glance(call.log, Query(changed=path), GLANCE_BYTES) is None:
        return []
    title, text = "Why is this line here?", document.lines[line]
    asked = command(call, title, "apx.fileHistory", path=path, line=line + 1, text=text)
    return [types.CodeAction(title, command=asked)]


def _saving(
    editor: Editor, call: Call, body: str, message: Message | None
) -> list[types.CodeAction]:
    body = body.strip()
    note = {"body": body, "message": message and message.id, "title": propose_title(body) or None}
    commands = [command(call, SAVE, "apx.saveNote", **note)]
    if len(body) <= MAX_NOTE_CHARS and (
        not editor.refused_secrets.isdisjoint((body, note["message"] or body))
        or find_secrets(body, quick=True)
    ):
        redacted = "Save with secrets redacted"
        commands.append(command(call, redacted, "apx.saveNote", **note, redact=True))
        if not editor.has_plugin:
            anyway = "Save unredacted: it is not a secret"
            commands.append(command(call, anyway, "apx.saveNote", **note, allowSecrets=True))
    if editor.has_plugin:
        commands.append(command(call, "Edit, then save as project note", "apx.editNote", **note))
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
    return [types.CodeAction(title, command=asked)]


def _refusal(editor: Editor, reason: str) -> types.CodeAction:
    hides_it = editor.client_name == "helix"
    if editor.can("text_document", "code_action", "disabled_support") and not hides_it:
        return types.CodeAction(SAVE, KINDS[0], disabled=types.CodeActionDisabled(reason))
    title = f"No note: {reason}"
    return types.CodeAction(title, command=types.Command(title, EXPLAIN, arguments=[reason]))


def _kind(action: types.CodeAction) -> str:
    return str(getattr(action.kind, "value", action.kind) or "")
