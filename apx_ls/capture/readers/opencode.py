"""OpenCode's database, and Kilo's. Only the tables of sessions and their messages are read."""

import glob
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls import jsontext
from apx_ls.capture.readers.documents import Database
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home, opened
from apx_ls.capture.readers.tools import hear_answers, note_creation, note_hunks
from apx_ls.capture.values import Fields, at, objects_at, text_at, time_of, words_in

_REFUSALS = ("rejected permission", "prevents you from using this specific tool", "user declined")
_FEEDBACK = "with the following feedback: "
_SINCE = "WHERE session_id = ? AND time_created >= ?"
_SUMS = "SELECT count(*), total(time_updated), total(length(data))"
_STATES = {
    "session": f"{_SUMS}, (SELECT count(*) FROM part WHERE message_id IN "
    f"(SELECT id FROM message {_SINCE})) FROM message {_SINCE}",
    "session_v2": f"{_SUMS} FROM session_message {_SINCE}",
}
"""For the table of sessions in versions 1 and 2: what changes when a session's messages do."""
_COLUMNS = ("id", "directory", "parent_id", "title", "version", "agent")
_UNNAMED = ("New session - ", "Child session - ")
_PREAMBLE = "You are a subagent spawned by another session.\n"
_BOOKKEEPING = ("system", "synthetic", "skill", "shell", "compaction")


def _patterns(program: str) -> tuple[str, ...]:
    own = os.environ.get(f"{program.upper()}_DB", "")
    return f"{program}*.db", *[glob.escape(Path(own).name)] * bool(own)


def _homes(program: str) -> list[Path]:
    usual = home("XDG_DATA_HOME", ".local/share") / program
    own = os.environ.get(f"{program.upper()}_DB")
    return [usual, (usual / own).parent] if own else [usual]


class OpenCode(Database):
    runtime = "opencode"
    patterns = _patterns("opencode")

    @staticmethod
    def homes() -> list[Path]:
        return _homes("opencode")

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        with opened(self.path) as database:
            tables = {table: _sessions(database, table) for table in _STATES}
            if all(sessions is None for sessions in tables.values()):
                raise NotUnderstood("no table of sessions")
            for table, sessions in tables.items():
                for about in sessions or ():
                    if (folder := text_at(about, "directory")) and is_ours(folder):
                        yield from self._changed(database, table, about)

    def _changed(self, database: sqlite3.Connection, table: str, about: Fields) -> list[Draft]:
        session, query = str(about["id"]), _STATES[table]
        # The turns before `since` are over. `state` is that of the rows from there on.
        _, earlier, since, before = self.seen.get(f"{session}|{table}") or (0, 0, 0, None)
        sums = database.execute(query, (session, since) * query.count(_SINCE)).fetchall()
        state = zlib.crc32(ascii((about, sums)).encode())
        if state == before:
            return []
        drafts = (self._first if table == "session" else self._second)(database, session, since)
        for draft in drafts:
            draft.folder, draft.parent = about["directory"], text_at(about, "parent_id") or None
            draft.agent = draft.agent or text_at(about, "agent")
        if drafts and not (title := text_at(about, "title")).startswith(_UNNAMED):
            drafts[-1].title = title
        self.version = text_at(about, "version") or self.version
        # A prompt can be queued while the one before it is still being answered.
        start = drafts[-2].time if len(drafts) > 2 else since
        turns, earlier = earlier + len(drafts), earlier + len(drafts[:-2])
        self.seen[f"{session}|{table}"] = [turns, earlier, start, state if start == since else None]
        return drafts

    def _first(self, database: sqlite3.Connection, session: str, since: int) -> list[Draft]:
        drafts: list[Draft] = []
        asked: dict[str, Draft] = {}
        query = f"SELECT id, time_created, CAST(data AS BLOB) FROM message {_SINCE} ORDER BY 2, 1"
        for name, created, data in database.execute(query, (session, since)).fetchall():
            message = self._parsed(data)
            rows = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
            parts = [self._parsed(part) for (part,) in database.execute(rows, (name,))]
            if message.get("role") == "user":
                time, prompt = (
                    time_of(created),
                    "\n".join(filter(None, map(_spoken, parts))).strip(),
                )
                if time and prompt:
                    drafts.append(_turn(prompt, time, session))
                    drafts[-1].agent = text_at(message, "agent")
                if drafts:  # OpenCode's own prompts, as after compaction, continue the turn.
                    asked[name] = drafts[-1]
            elif message.get("summary"):
                for latest in drafts[-1:]:
                    _count(latest, name, message)
            elif draft := asked.get(text_at(message, "parentID")):
                _respond(draft, name, message, parts)
                for earlier in drafts[-2:-1] if draft is drafts[-1] else ():
                    earlier.leave(steered=bool(earlier.steps))
        return drafts

    def _second(self, database: sqlite3.Connection, session: str, since: int) -> list[Draft]:
        drafts: list[Draft] = []
        idle = True
        columns = "id, type, time_created, CAST(data AS BLOB)"
        query = f"SELECT {columns} FROM session_message {_SINCE} ORDER BY seq"
        for name, kind, created, data in database.execute(query, (session, since)).fetchall():
            message, time = self._parsed(data), time_of(created)
            if time and (kind == "user" or (kind == "assistant" and idle)):
                for earlier in drafts[-1:]:
                    earlier.leave(steered=bool(earlier.steps))
                prompt = text_at(message, "text").removeprefix(_PREAMBLE).strip() or "[attachment]"
                drafts.append(_turn(prompt if kind == "user" else None, time, session))
                idle = False
            if kind == "assistant" and drafts:
                _respond(drafts[-1], name, message, objects_at(message, "content"))
            elif kind == "compaction" and drafts:
                _count(drafts[-1], name, message)
            elif kind == "idle":
                if not idle:
                    _end(drafts[-1], message)
                idle = True
            elif kind not in ("user", *_BOOKKEEPING) and not str(kind).endswith("-switched"):
                self.complain(str(NotUnderstood.kind(kind)))
        return drafts

    def _parsed(self, data: bytes | None) -> Fields:
        self.bytes_read += len(data or b"")
        with suppress(ValueError):
            if isinstance(value := jsontext.loads(data or b""), dict):
                return value
        self.problems["a row that is not a JSON object"] = [0, 1]
        return {}


class Kilo(OpenCode):
    runtime = "kilo"
    patterns = _patterns("kilo")

    @staticmethod
    def homes() -> list[Path]:
        return _homes("kilo")


def _sessions(database: sqlite3.Connection, table: str) -> list[Fields] | None:
    present = {column[1] for column in database.execute(f"PRAGMA table_info({table})")}
    if not (names := [name for name in _COLUMNS if name in present]):
        return None
    rows = database.execute(f"SELECT {', '.join(names)} FROM {table}")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _spoken(part: Fields) -> str:
    own = part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    return text_at(part, "text") if own else ""


def _turn(prompt: str | None, time: int, session: str) -> Draft:
    """A fork, or the move to version 2, copies messages under new ids but with their times."""
    key = f"{time}:{prompt or ''}"
    return Draft(key=key, prompt=prompt, time=time, session=session, marks_end=True)


def _respond(draft: Draft, name: str, message: Fields, parts: list[Fields]) -> None:
    draft.go_on()
    draft.touch(time_of(at(message, "time", "created")))
    draft.model = text_at(message, "modelID") or text_at(message, "model", "id") or draft.model
    for part in parts:
        draft.say(_spoken(part))
        if part.get("type") == "tool":
            _call(draft, part)
    _count(draft, name, message)
    completed, error = time_of(at(message, "time", "completed")), message.get("error")
    draft.touch(completed)
    if not completed:
        draft.presumed = "cancelled"
    elif (kind := text_at(error, "name") or text_at(error, "type")) in (
        "MessageAbortedError",
        "aborted",
    ):
        draft.end("cancelled")
    elif kind:
        draft.end("failed", text_at(error, "data", "message") or text_at(error, "message") or kind)
    elif message.get("finish") != "tool-calls":
        draft.end()
    elif any(step["status"] == "denied" for step in [*draft.steps.values()][-1:]):
        draft.end("cancelled")  # A refusal stops the agent.


def _count(draft: Draft, name: str, message: Fields) -> None:
    tokens = message.get("tokens")
    cached, written = at(tokens, "cache", "read"), at(tokens, "cache", "write")
    tokens_in = [at(tokens, "input"), cached, written]
    tokens_out = [at(tokens, "output"), at(tokens, "reasoning")]
    model = text_at(message, "modelID") or text_at(message, "model", "id")
    draft.count(name, tokens_in, tokens_out, cached=cached, cache_write=written, model=model)


def _call(draft: Draft, part: Fields) -> None:
    state, tool = part.get("state"), text_at(part, "tool") or text_at(part, "name")
    step = draft.call(text_at(part, "callID") or text_at(part, "id"), tool, at(state, "input"))
    ended = time_of(at(state, "time", "end") or at(part, "time", "completed")) or draft.last_time
    if at(state, "status") == "completed":
        _completed(draft, step, state, ended)
    elif at(state, "status") == "error":
        error = text_at(state, "error") or text_at(state, "error", "message")
        rejected = at(state, "error", "type") == "permission.rejected"
        refused = rejected or any(words in error for words in _REFUSALS)
        settle(step, error, "denied" if refused else "failed")
        if refused:
            # Version 2 stores a person's comment bare, where it stores a rule's refusal.
            bare = rejected and not error.startswith("Permission denied")
            draft.hear(step["id"], error if bare else error.partition(_FEEDBACK)[2], ended)


def _completed(draft: Draft, step: Fields, state: Any, time: int) -> None:
    """It ran to its end, which is also so of a tool that does not exist or a command killed."""
    about = at(state, "metadata")
    killed = "command" in step and isinstance(about, dict) and about.get("exit", 0) is None
    within = any(call.get("status") == "error" for call in objects_at(about, "toolCalls"))
    failed = step["tool"] == "invalid" or at(about, "error") or killed or within
    output = state.get("output") or words_in(state.get("content"))
    settle(step, output, "failed" if failed else "ok", at(about, "exit"))
    files = objects_at(about, "files")
    note_hunks(step, text_at(files[0], "patch") if len(files) == 1 else text_at(about, "diff"))
    if at(about, "exists") is False or str(output).startswith("Created file"):
        note_creation(step)
    if step["tool"] == "question" and isinstance(answers := at(about, "answers"), list):
        asked = [text_at(each, "question") for each in objects_at(step, "args", "questions")]
        hear_answers(draft, step["id"], zip(asked, answers, strict=False), time)


def _end(draft: Draft, idle: Fields) -> None:
    if idle.get("outcome") == "failed":
        draft.end("failed", text_at(idle, "error", "message") or draft.error)
    elif idle.get("outcome") == "interrupted":
        draft.end("cancelled")
    elif not draft.status:
        draft.end()
