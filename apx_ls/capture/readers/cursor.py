"""Cursor's transcripts, which have no ids and no results, and times only to the minute.

The editor's database knows more, so a turn that it has is left to `cursor_editor`.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from apx_ls import jsontext
from apx_ls.capture.readers.documents import json_in
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home, opened
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.readers.vscode import first_folder, user_folders
from apx_ls.capture.values import Fields, frames_in, objects_at, text_at, time_of, words_in
from apx_ls.home.settings import load_settings

_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_STAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
DATABASE = "state.vscdb"
FOLLOW_UPS = ("Perform any necessary follow-up actions", "Briefly inform the user about the task")
_REASONING = re.compile(r"\s*^\[REDACTED\]\s*\Z", re.MULTILINE)
_FOLDER = "agent-transcripts"
_DAY_SECONDS = 86_400


class Cursor(Transcript):
    runtime = "cursor"
    patterns = tuple(f"*/{_FOLDER}/{inner}*.jsonl" for inner in ("", "*/", "*/subagents/"))

    @staticmethod
    def homes() -> list[Path]:
        return [home("CURSOR_DATA_DIR", ".cursor") / "projects"]

    def origin(self) -> tuple[str, int]:
        return _folder_of(self._transcripts.parent), self.stat()[1]

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        self.turns_elsewhere = left = _prompts_in_editor(self._session)
        return (draft for draft in super().read(is_ours) if int(draft.anchor) > left)

    @property
    def _transcripts(self) -> Path:
        return next(folder for folder in Path(self.path).parents if folder.name == _FOLDER)

    def reset(self) -> None:
        self._session, self._asked = Path(self.path).stem, ""
        self._turns = 0
        self._parent: str | None = None

    def take(self, record: Fields) -> None:
        role, draft = record.get("role"), self.latest(self._session)
        if role == "user":
            self._user(words_in(record["message"]["content"]), draft)
        elif role != "assistant" and record.get("type") != "turn_ended":
            raise NotUnderstood.kind(role or record.get("type"))
        elif draft and role:
            _respond(draft, objects_at(record, "message", "content"))
        elif draft:
            status, error = record.get("status"), text_at(record, "error")
            if status in ("aborted", "cancelled") or error.startswith("User aborted"):
                draft.end("cancelled")
            else:
                draft.end("failed" if status == "error" else "ok", error or None)

    def _user(self, text: str, last: Draft | None) -> None:
        query = _QUERY.search(text)
        prompt = query[1].strip() if query else "" if text.lstrip()[:1] == "<" else text.strip()
        # A compaction writes the prompt again, in the middle of its turn.
        working = last and last.steps and not (last.status or last.has_answer)
        if not prompt or (working and text == self._asked):
            return
        if not last:
            self._parent = self._parent_of(prompt)
        self._asked, self._turns = text, self._turns + 1
        stated = _stated_time(text[: query.start()] if query else "")
        time = max(stated or self.stat()[1], last.time + 2 if last else 0)
        key = key_of(self._session, self._turns, prompt)
        draft = Draft(key=key, prompt=prompt, time=time, session=self._session)
        draft.parent, draft.dated, draft.anchor = self._parent, bool(stated), str(self._turns)
        if prompt.startswith(FOLLOW_UPS):
            draft.prompt = None
        self.begin(draft)

    def _parent_of(self, task: str) -> str | None:
        """The CLI files a subagent like any conversation, so only its task gives it away."""
        path = Path(self.path)
        if path.parent.name == "subagents":
            return path.parents[1].name
        written = path.stat().st_mtime
        for other in self._transcripts.glob("*/*.jsonl"):
            with suppress(OSError):
                stat = other.stat()
                recent = other != path and stat.st_mtime > written - _DAY_SECONDS
                if recent and hash(task) in _tasks(os.fspath(other), stat.st_size):
                    return other.stem
        return None


def key_of(session: str, number: int, prompt: str) -> str:
    """With the words, since editing a prompt puts another in its place."""
    return f"{session}:{number}:{prompt}"


def editor_homes() -> list[Path]:
    return [user / "globalStorage" for user in user_folders("Cursor")]


def value_of(database: sqlite3.Connection, key: str, table: str = "cursorDiskKV") -> bytes | None:
    query = f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?"
    return next((value for (value,) in database.execute(query, (key,)).fetchall()), None)


def bubbles_of(chat: Any) -> list[Fields]:
    """A chat's messages in the editor's database: their headers, or in old chats the messages."""
    return objects_at(chat, "fullConversationHeadersOnly") or objects_at(chat, "conversation")


def folder_of_chat(session: str) -> str:
    """By where its transcript is, if it has one."""
    with suppress(OSError):
        for project in Cursor.homes()[0].iterdir():
            if any(os.path.exists(project / _FOLDER / f"{session}{end}") for end in ("", ".jsonl")):
                return _folder_of(project)
    return ""


def _prompts_in_editor(session: str) -> int:
    if "cursor-editor" in load_settings().capture.skip:
        return 0
    for path in filter(os.path.isfile, (folder / DATABASE for folder in editor_homes())):
        with suppress(sqlite3.Error, ValueError), opened(str(path)) as database:
            chat = jsontext.loads(value_of(database, f"composerData:{session}") or b"")
            return sum(bubble.get("type") == 1 for bubble in bubbles_of(chat))
    return 0


def _folder_of(project: Path) -> str:
    """Empty if no folder has that name, or several do, as `a-b` and `a/b` would."""
    if folder := text_at(json_in(project / ".workspace-trusted"), "workspacePath"):
        return folder
    root, words = "/", _words(project.name)
    if os.name == "nt" and words:
        root, words = f"{words[0]}:\\", words[1:]
    found = {os.path.realpath(folder) for folder in _spelt(root, words)}
    return found.pop() if len(found) == 1 else ""


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name)


def _spelt(folder: str, words: list[str]) -> Iterator[str]:
    if not words:
        yield folder
        return
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            own = _words(entry.name)
            # A name may have no ASCII letter, and a link that uses up no word could loop.
            if words[: len(own)] == own and entry.is_dir(follow_symlinks=bool(own)):
                yield from _spelt(entry.path, words[len(own) :])
            elif words == own and entry.name.endswith(".code-workspace"):
                yield from filter(os.path.isabs, [first_folder(entry.path)])


def _respond(draft: Draft, blocks: list[Fields]) -> None:
    for block in blocks:
        if block.get("type") == "text":
            draft.answer(_REASONING.sub("", text_at(block, "text")))
        elif block.get("type") == "tool_use":
            if block.get("name") == "CreatePlan":
                draft.remark(text_at(block, "input", "plan"))
            step = draft.call("", text_at(block, "name"), block.get("input"))
            settle(step, None)
            step["unknown"] = True


def _stated_time(context: str) -> int:
    """Such as `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    if found := _STAMP.search(context):
        local, sign, hours, minutes = found.groups("0")
        ahead = (int(hours) * 60 + int(minutes)) * (-60 if sign == "-" else 60)
        with suppress(ValueError):
            stated = datetime.strptime(local, "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC)
            return time_of((stated.timestamp() - ahead) * 1000)
    return 0


@lru_cache(maxsize=4096)
def _tasks(path: str, _size: int) -> set[int]:
    with open(path, "rb") as file:
        records = [
            record for line in file if b'"subagent_type"' in line for record in frames_in(line)
        ]
    blocks = (block for record in records for block in objects_at(record, "message", "content"))
    return {hash(text_at(block, "input", "prompt").strip()) for block in blocks}
