"""Cursor's editor database. It also holds sign-in tokens, so only chats' keys are asked for."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from apx_ls.capture.last_capture import signature
from apx_ls.capture.readers import cursor
from apx_ls.capture.readers.documents import Conversation, Rows, parsed
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import MISSHAPEN, NotUnderstood, opened
from apx_ls.capture.readers.tools import note_texts
from apx_ls.capture.readers.vscode import first_folder, folder_of_window
from apx_ls.capture.values import Fields, at, decoded, objects_at, path_of, text_at, time_of
from apx_ls.log.steps import Hunk
from apx_ls.steps.patches import edits_of

_CHAT = "composerData:"
# A range of keys is answered by the index alone, where LIKE would read every row.
_UNDER = "FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"
_PERSON, _AGENT = 1, 2


class CursorEditor(Rows):
    runtime = "cursor"
    variant = "-editor"
    patterns = (cursor.DATABASE,)

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._windows: dict[str, str] | None = None

    @staticmethod
    def homes() -> list[Path]:
        return cursor.editor_homes()

    def sessions(self, database: sqlite3.Connection) -> list[str]:
        self._windows = None
        rows = database.execute(f"SELECT CAST(key AS TEXT) {_UNDER}", (_CHAT[:-1],)).fetchall()
        names = [key.removeprefix(_CHAT) for (key,) in rows]
        return sorted(
            names, key=lambda name: 0 if name in self.seen else self._began(database, name)
        )

    def _began(self, database: sqlite3.Connection, session: str) -> int:
        """A turn that forks share belongs to the chat that is read first."""
        with suppress(NotUnderstood):
            return time_of(at(self._json(database, _CHAT + session), "createdAt"))
        return 0

    def revision(self, database: sqlite3.Connection, session: str) -> str:
        """Cursor replaces a row to change it, which gives it a higher number."""
        chat = "SELECT rowid FROM cursorDiskKV WHERE key = ?2"
        query = f"SELECT ({chat}), count(*), total(rowid) {_UNDER}"
        return str(database.execute(query, (f"bubbleId:{session}", _CHAT + session)).fetchall())

    def folder(self, database: sqlite3.Connection, session: str) -> str:
        if self._windows is None:
            self._windows = dict(self._listed_in_windows(database))
        if folder := self._windows.get(session):
            return folder
        about = self._json(database, _CHAT + session)
        return _folder_in(about) or cursor.folder_of_chat(session)

    def conversation(self, database: sqlite3.Connection, session: str) -> Conversation:
        chat = self._json(database, _CHAT + session)
        began = time_of(at(chat, "createdAt"))
        saved = time_of(at(chat, "lastUpdatedAt")) or began or self.stat()[1]
        conversation = Conversation(session, saved, began)
        conversation.title = text_at(chat, "name")
        conversation.parent = text_at(chat, "subagentInfo", "parentComposerId")
        conversation.take(cursor.bubbles_of(chat), partial(self._take, database))
        for draft in conversation.drafts:
            model = draft.model or text_at(chat, "modelConfig", "modelName")
            draft.model, draft.marks_end = "auto" if model in ("", "default") else model, True
            conversation.saved = max(conversation.saved, draft.time, draft.last_time)
        for last in conversation.drafts[-1:]:
            # The status may still be that of the turn before, and is `aborted` during a turn.
            if at(chat, "status") == "completed" and (last.has_answer or last.steps):
                last.end()
            elif at(chat, "status") == "aborted":
                last.presumed = "cancelled"
        return conversation

    def _take(self, database: sqlite3.Connection, conversation: Conversation, head: Fields) -> None:
        key = f"bubbleId:{conversation.session}:{head['bubbleId']}"
        bubble = head if "text" in head else self._json(database, key)
        if bubble is None:
            raise NotUnderstood("a message that is listed and not stored")
        text, time = text_at(bubble, "text").strip(), time_of(bubble.get("createdAt"))
        if bubble["type"] == _PERSON:
            # As a transcript counts and names it, so that the two are one turn in the log.
            number = 1 + sum(draft.anchor == "typed" for draft in conversation.drafts)
            typed = not (bubble.get("isSimulatedMsg") or text.startswith(cursor.FOLLOW_UPS))
            key = cursor.key_of(conversation.session, number, text)
            conversation.ask(text or "[attachment]" if typed else None, key, time).anchor = "typed"
        elif bubble["type"] != _AGENT:
            raise NotUnderstood.kind(bubble["type"])
        draft = conversation.turn
        draft.model = text_at(bubble, "modelInfo", "modelName") or draft.model
        if bubble["type"] == _AGENT:
            draft.touch(time)
            draft.answer(text)
            if text_at(bubble, "toolFormerData", "name"):
                self._call(database, draft, bubble["toolFormerData"])
            # Its input is about one call's, however many the turn made.
            draft.count(key, [], [at(bubble, "tokenCount", "outputTokens")], summed=True)

    def _call(self, database: sqlite3.Connection, draft: Draft, call: Fields) -> None:
        args = decoded(call.get("rawArgs")) or decoded(call.get("params")) or None
        step = draft.call(text_at(call, "toolCallId"), call["name"], args)
        result, error = decoded(call.get("result")), decoded(call.get("error"))
        states = (
            call.get("status"),
            at(call, "additionalData", "status"),
            call.get("userDecision"),
        )
        output = text_at(result, "output") or text_at(result, "contents") or call.get("result")
        output = text_at(error, "clientVisibleErrorMessage") or output
        code = at(result, "exitCodeV2") or at(result, "exitCode")
        if at(result, "rejected") or "rejected" in states or "cancelled" in states:
            settle(step, output, "denied")
        elif "error" in states:
            settle(step, output, "failed", code or None)
        elif "completed" in states:
            settle(step, output, exit_code=code)
            if path := text_at(decoded(call.get("params")), "relativeWorkspacePath"):
                self._note_edit(database, step, path, result)

    def _note_edit(
        self, database: sqlite3.Connection, step: Fields, path: str, result: Any
    ) -> None:
        """For the tools whose arguments do not say what changed."""
        names = [text_at(result, name) for name in ("beforeContentId", "afterContentId")]
        if names[1]:
            old, new = (
                cursor.value_of(database, name) if name.startswith("composer.content.") else None
                for name in names
            )
            if new is not None and (old is not None or not names[0]):
                note_texts(step, path, *(t.decode(errors="replace") for t in (old or b"", new)))
        elif "writes" in step and not step.get("edits"):
            diffs = (text_at(each, "diffString") for each in objects_at(result, "diff", "chunks"))
            chunks = ([line[:1] + line[2:] or " " for line in diff.split("\n")] for diff in diffs)
            hunks = [Hunk(path=path, old_start=0, new_start=0, lines=lines) for lines in chunks]
            step["edits"] = edits_of(hunks)

    def _json(self, database: sqlite3.Connection, key: str) -> Any:
        data = cursor.value_of(database, key)
        self.bytes_read += len(data or b"")
        return parsed(data) if data else None

    def _listed_in_windows(self, database: sqlite3.Connection) -> Iterator[tuple[str, str]]:
        """Chats and their folders. Cursor 2 lists them in each window's database, 3 in this one."""
        storage = Path(self.path).parents[1] / "workspaceStorage"
        headers = _chats_under(database, "composer.composerHeaders")
        places = [
            (text_at(h, "composerId"), text_at(h, "workspaceIdentifier", "id")) for h in headers
        ]
        with suppress(sqlite3.OperationalError):  # Only the newest have this table.
            places += database.execute("SELECT composerId, workspaceId FROM composerHeaders")
        folders = {}
        for window in storage.glob("*/workspace.json"):
            with suppress(OSError, sqlite3.Error, *MISSHAPEN):
                folders[window.parent.name] = folder = folder_of_window(window.parent)
                if signature(path := str(window.with_name(cursor.DATABASE))):
                    with opened(path) as local:
                        chats = _chats_under(local, "composer.composerData")
                    yield from ((text_at(chat, "composerId"), folder) for chat in chats)
        yield from ((chat, folders[window]) for chat, window in places if window in folders)
        yield from ((text_at(h, "composerId"), own) for h in headers if (own := _folder_in(h)))


def _chats_under(database: sqlite3.Connection, key: str) -> list[Fields]:
    with suppress(sqlite3.OperationalError, NotUnderstood):
        data = cursor.value_of(database, key, "ItemTable")
        return objects_at(parsed(data or b"{}"), "allComposers")
    return []


def _folder_in(about: Any) -> str:
    window = at(about, "workspaceIdentifier")
    if workspace := path_of(at(window, "configPath")):
        with suppress(OSError):
            return first_folder(workspace)
    if text_at(window, "uri", "scheme") not in ("", "file"):  # It is on another machine.
        return ""
    return text_at(window, "uri", "fsPath") or path_of(at(window, "uri"))
