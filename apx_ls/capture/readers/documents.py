"""Conversations that an agent rewrites whole, each in a JSON file or in rows of a database."""

import sqlite3
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls import clock, jsontext
from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.reader import MISSHAPEN, SHARED, NotUnderstood, Reader, opened
from apx_ls.capture.values import Fields

ABANDONED = 3_600_000
"""A turn that has not ended, in a conversation that is silent for this long, was given up."""
_PLACED_WITHIN = 120_000
"""An editor may note a conversation's folder in another file, and this much later."""


class Conversation:
    """Builds the turns of one reading."""

    def __init__(self, session: str, saved: int, began: int = 0) -> None:
        self.session, self.saved, self.began = session, saved, began
        self.title = self.parent = ""
        self.scope = session
        """Within which the same words are counted."""
        self.drafts: list[Draft] = []
        self.problems: list[str] = []
        self._prompts: Counter[str] = Counter()

    @property
    def turn(self) -> Draft:
        if not self.drafts:
            raise NotUnderstood("a reply before any prompt")
        return self.drafts[-1]

    def take(self, records: Iterable[Any], take: Callable[["Conversation", Any], None]) -> None:
        """A bad record costs only itself. It may have been a prompt, so it ends a finished turn."""
        for record in records:
            try:
                take(self, record)
            except MISSHAPEN as error:
                self.problems.append(_reason(error))
                if self.drafts and self.turn.has_answer:
                    self.ask(None, f"{self.turn.key}:gap", self.turn.last_time)

    def ask(self, prompt: str | None, key: str = "", time: int = 0) -> Draft:
        """Without a `key`, a turn is known by its words and how often they came before."""
        self._prompts[prompt or ""] += 1
        key = key or f"{self.scope}:{self._prompts[prompt or '']}:{prompt}"
        draft = Draft(key=key, prompt=prompt, time=time, session=self.session, dated=bool(time))
        draft.parent, draft.stable_time = self.parent or None, False
        for last in self.drafts[-1:]:
            last.leave()
            draft.time = time and max(time, last.last_time + 1, last.time + 2)
            if prompt is None:
                draft.follow(last)
        self.drafts.append(draft)
        return draft

    def step(self, call_id: str) -> Fields | None:
        return next((d.steps[call_id] for d in self.drafts[:-3:-1] if call_id in d.steps), None)

    def finish(self) -> list[Draft]:
        """Turns with no time end where the next begins, and the last when it was saved.

        The log keeps the time of a turn's first reading, so one that is seen live has its own.
        """
        drafts = [d for d in self.drafts if d.prompt is not None or d.steps or d.has_answer]
        if not drafts:
            return []
        last = drafts[-1]
        # A prompt that still waits must follow the reply before it, which the same save may date.
        end = self.saved + (0 if last.steps or last.has_answer else 2)
        earliest = self.began or self.saved - clock.DAY
        for draft in reversed(drafts):
            if not draft.dated:
                draft.time, draft.last_time, draft.not_before = end - 1, end, earliest
            end = draft.time - 1
        if not drafts[0].dated and 0 < self.began < drafts[0].time:
            drafts[0].time = self.began
        if clock.now() > self.saved + ABANDONED:
            last.leave()
        last.title = self.title
        return drafts


class Document(Reader):
    """A JSON file that holds one conversation."""

    @abstractmethod
    def conversation(self, document: Any) -> Conversation: ...

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        self.problems, data = {}, Path(self.path).read_bytes()
        self.bytes_read += len(data)
        try:
            conversation = self.conversation(parsed(data))
        except MISSHAPEN as error:
            return self.complain(_reason(error))
        for reason in conversation.problems:
            self.complain(reason)
        yield from conversation.finish()


class Database(Reader):
    """Another program's SQLite database, with every project's conversations."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.seen: dict[str, list[Any]] = {}
        """For each conversation: its count of turns, and what tells whether it has changed since.

        It outlives the process, so it holds no words. A key is a session, and any suffix after `|`.
        """

    def origin(self) -> tuple[str, int]:
        return SHARED, 0

    def companions(self) -> list[str]:
        return [f"{self.path}-wal"]


class Rows(Database):
    """Reads only the conversations that have changed, each from its start."""

    @abstractmethod
    def sessions(self, database: sqlite3.Connection) -> list[str]: ...

    @abstractmethod
    def revision(self, database: sqlite3.Connection, session: str) -> str:
        """What changes with the conversation, and is known without reading it."""

    @abstractmethod
    def folder(self, database: sqlite3.Connection, session: str) -> str: ...

    @abstractmethod
    def conversation(self, database: sqlite3.Connection, session: str) -> Conversation: ...

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        with opened(self.path) as database:
            for session in self.sessions(database):
                try:
                    yield from self._changed(database, session, is_ours)
                except MISSHAPEN as error:
                    self._note(session, [_reason(error)])

    def _changed(
        self, database: sqlite3.Connection, session: str, is_ours: Callable[[str], bool]
    ) -> list[Draft]:
        _, folder, before, *tries = self.seen.get(session) or (0, "", "")
        if not folder:
            revision, now = f"unplaced {self.revision(database, session)}", clock.now()
            first, last = tries if revision == before else (now, now)
            if last > first + _PLACED_WITHIN:
                return []
            self.seen[session] = [0, "", revision, first, now]
            if folder := self.folder(database, session):
                self.seen[session] = [0, folder, ""]
        if not (folder and is_ours(folder)):
            return []
        if (revision := self.revision(database, session)) == before:
            return []
        conversation = self.conversation(database, session)
        self._note(session, conversation.problems)
        for draft in (drafts := conversation.finish()):
            draft.folder = folder
        is_over = all(draft.status for draft in drafts)
        self.seen[session] = [len(drafts), folder, revision if is_over else ""]
        return drafts

    def _note(self, session: str, reasons: list[str]) -> None:
        prefix = f"conversation {session:.40}: "
        self.problems = {k: v for k, v in self.problems.items() if not k.startswith(prefix)}
        for reason in reasons:
            self.complain(prefix + reason)


def parsed(data: bytes) -> Any:
    try:
        return jsontext.loads(data)
    except ValueError:
        raise NotUnderstood("not JSON") from None


def json_in(path: Path | str) -> Any:
    """None if the file is missing or damaged."""
    with suppress(OSError, ValueError):
        return jsontext.loads(Path(path).read_bytes())
    return None


def listed(document: Any, name: str) -> list[Any]:
    if not isinstance(document, dict) or not isinstance(found := document.get(name), list):
        raise NotUnderstood(f"no list of {name}")
    return found


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, NotUnderstood) else "a record of an unexpected shape"
