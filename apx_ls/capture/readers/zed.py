"""Zed's threads: a compressed document in each row, with no times and no turn's tokens."""

import os
import re
import sqlite3
from functools import partial
from pathlib import Path
from typing import Any

from apx_ls.capture.readers.documents import Conversation, Rows, listed, parsed
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import note_texts
from apx_ls.capture.readers.transcript import MAX_RECORD_BYTES
from apx_ls.capture.values import Fields, at, objects_at, path_of, text_at, time_of

_EXIT = re.compile(r'Command ".*?" failed with exit code (-?\d{1,10})\.', re.DOTALL)
_STOPPED = re.compile(r'The user stopped|Command (".*?" )?(timed out|failed or was|terminated un)')


class Zed(Rows):
    runtime = "zed"
    patterns = ("threads.db",)

    @staticmethod
    def homes() -> list[Path]:
        return [
            home("XDG_DATA_HOME", ".local/share") / "zed" / "threads",
            Path.home() / "Library" / "Application Support" / "Zed" / "threads",
            home("LOCALAPPDATA", "AppData/Local") / "Zed" / "threads",
        ]

    def sessions(self, database: sqlite3.Connection) -> list[str]:
        rows = database.execute("SELECT id FROM threads WHERE typeof(id) = 'text' ORDER BY rowid")
        return [session for (session,) in rows]

    def revision(self, database: sqlite3.Connection, session: str) -> str:
        query = "SELECT updated_at, length(data) FROM threads WHERE id = ?"
        return str(database.execute(query, (session,)).fetchall())

    def folder(self, database: sqlite3.Connection, session: str) -> str:
        row = _row(database, session)
        return next(iter(_stated_roots(row) or _snapshot_roots(self._thread(row))), "")

    def conversation(self, database: sqlite3.Connection, session: str) -> Conversation:
        thread = self._thread(row := _row(database, session))
        if text_at(thread, "version") < "0.3":
            raise NotUnderstood("a thread from before format 0.3")
        messages, saved = listed(thread, "messages"), time_of(row["updated_at"])
        # A prompt does not move the thread's time, though the answer to it does.
        if not saved or (self.seen[session][0] and messages and at(messages[-1], "User")):
            saved = self.stat()[1]
        began = time_of(at(thread, "initial_project_snapshot", "timestamp"))
        conversation = Conversation(session, saved, began)
        conversation.title = text_at(thread, "title")
        conversation.parent = text_at(row, "parent_id")
        conversation.take(messages, partial(_take, _stated_roots(row) + _snapshot_roots(thread)))
        for draft in conversation.drafts[-1:]:  # Earlier turns may have had another.
            draft.model = text_at(thread, "model", "model") or None
        return conversation

    def _thread(self, row: Fields) -> Any:
        data = row["data"].encode() if isinstance(row["data"], str) else row["data"]
        if row["data_type"] == "zstd":
            import zstandard

            try:  # As a stream, since the frame states no size.
                data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_RECORD_BYTES)
            except zstandard.ZstdError:
                raise NotUnderstood("damaged compressed data") from None
        self.bytes_read += len(data)
        return parsed(data)


def _row(database: sqlite3.Connection, session: str) -> Fields:
    """The columns vary by version."""
    found = database.execute("SELECT * FROM threads WHERE id = ?", (session,))
    return dict(zip((name for name, *_ in found.description), found.fetchall()[0], strict=True))


def _stated_roots(row: Fields) -> list[str]:
    return text_at(row, "folder_paths").splitlines()


def _snapshot_roots(thread: Any) -> list[str]:
    trees = objects_at(thread, "initial_project_snapshot", "worktree_snapshots")
    return [text_at(tree, "worktree_path") for tree in trees]


def _take(roots: list[str], conversation: Conversation, message: Any) -> None:
    if type(message) is str or "Compaction" in message:  # A string is such as `Resume`.
        return
    if "User" in message:
        prompt = "".join(map(_typed, listed(message["User"], "content"))).strip()
        conversation.ask(prompt or "[attachment]", text_at(message, "User", "id"))
        return
    if "Agent" not in message:
        raise NotUnderstood.kind(next(iter(message), None))
    draft = conversation.turn
    draft.go_on()
    for part in objects_at(message, "Agent", "content"):
        draft.say(text_at(part, "Text"))
        if call := part.get("ToolUse"):
            _call(draft, call, at(message, "Agent", "tool_results", text_at(call, "id")), roots)


def _typed(part: Any) -> str:
    """Of a mention, the name that was typed, and not the content that came with it."""
    for target in (at(part, "Mention", "uri") or {}).values():
        named = text_at(target, "name") or text_at(target, "url")
        return f"@{named or os.path.basename(path_of(text_at(target, 'abs_path')))}"
    return text_at(part, "Text")


def _call(draft: Draft, call: Fields, result: Any, roots: list[str]) -> None:
    args = call.get("input")
    if at(args, "type") == "json":
        args = at(args, "value")
    if path := text_at(args, "path"):  # It starts with the name of one of the window's folders.
        first = re.split(r"[/\\]", path)[0]
        parents = (os.path.dirname(root) for root in roots if os.path.basename(root) == first)
        args = {**(args or {}), "path": (path := os.path.join(next(parents, ""), path))}
    step = draft.call(text_at(call, "id"), text_at(call, "name"), args)
    if result is None:
        return
    output = "\n".join(text_at(part, "Text") for part in objects_at(result, "content"))
    if at(result, "is_error"):
        refused = output.startswith("Permission to run tool denied")
        settle(step, output, "denied" if refused else "failed")
    elif "command" not in step:
        settle(step, output)
        texts = at(result, "output")
        if path and at(texts, "new_text") is not None:
            note_texts(step, path, text_at(texts, "old_text"), text_at(texts, "new_text"))
    elif _STOPPED.match(output):
        settle(step, output, "failed")
    else:
        settle(step, output, exit_code=int(found[1]) if (found := _EXIT.match(output)) else 0)
