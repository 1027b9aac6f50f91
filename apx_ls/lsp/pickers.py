"""The rows of a plugin's pickers and lists: notes, conversations and messages."""

from collections.abc import Iterator
from typing import Any

from apx_ls import clock
from apx_ls.commands.call import Result
from apx_ls.db.query import parse_search
from apx_ls.lsp.editor import Editor
from apx_ls.lsp.showing import first_match_in
from apx_ls.views.escape import one_line
from apx_ls.views.hits import matching_steps
from apx_ls.views.labels import plain_title
from apx_ls.views.outline import all_words, outline
from apx_ls.views.page import Page
from apx_ls.views.sessions import work_done

Row = dict[str, Any]
_WITH_NOTES = ("apx.notes", "apx.recall", "apx.fileHistory")


def picker_rows(editor: Editor, command: str, result: Result[Any], regex: bool) -> list[Row]:
    data = result.data
    if command == "apx.sessions":
        return [*map(_conversation_row, data["sessions"])]
    rows = [*map(_note_row, data["notes"])] if command in _WITH_NOTES else []
    if data.get("messages") and result.page:
        rows += _message_rows(editor, result.page(), data.get("excerpts", []), regex)
    return rows


def _note_row(note: dict[str, Any]) -> Row:
    gone = note.get("missing") and f"gone: {', '.join(note['missing'])}"
    state = gone if note["status"] == "standing" else note["status"]
    facts = [state, note["kind"] or "note", note["ts"][:10]]
    label = one_line(note["title"] or note["body"], 100)
    return {"label": label, "detail": " · ".join(filter(None, facts)), "note": note}


def _conversation_row(session: dict[str, Any]) -> Row:
    thread, channel = session["thread"], session["channel"]
    facts = [
        "" if thread else ", ".join(session["agents"]),
        clock.local(clock.parse(session["last"])),
        "" if channel in ("runtime", "a2a") else channel,
        work_done(session),
    ]
    label = thread.replace("~", " ⇄ ") if thread else plain_title(session["title"]) or "Untitled"
    return {"label": label, "detail": " · ".join(filter(None, facts)), "session": session}


def _message_rows(editor: Editor, page: Page, excerpts: list[str], regex: bool) -> Iterator[Row]:
    """A row says what the message's heading does: who, when, and in which conversation."""
    document, query = editor.new_document("", "", page.text), parse_search(page.query, regex)
    messages = {each.id: each for each in page.messages}
    found = dict(zip(messages, excerpts, strict=False))
    for section in outline(page.lines):
        if not (message := messages.pop(section.message or "", None)):
            continue
        # A conversation does not show tools' text, so a hit in it opens the step.
        step = next(iter(matching_steps(message, query)), None) if query.in_tools else None
        place = (
            {"around": message.id} if step is None else {"message": message.id, "step": step + 1}
        )
        words = found.get(message.id) or one_line(all_words(page.lines, section), 120)
        code = f"code: {status} · " if (status := message.meta.get("code")) else ""
        yield {
            "label": words or "(no words)",
            "detail": code + section.title,
            "command": "apx.chat" if step is None else "apx.actions",
            "arguments": place | {"query": page.query, "regex": regex},
            "range": editor.as_json(first_match_in(document, page, section.start, section.end + 1)),
            "actions": message.step_count,
        }
