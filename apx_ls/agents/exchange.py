"""Logging a prompt before any work and its outcome whatever happens, even from another process."""

import asyncio
import os
import re
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from apx_ls import clock
from apx_ls.agents.caller import Caller, unless_cancelled
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.recording import record
from apx_ls.db.find import find, locate
from apx_ls.db.query import where
from apx_ls.errors import ApxError, BadArgument, Cancelled, explain
from apx_ls.home.locks import locked
from apx_ls.log import rows
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log, awaited_ids, marks_folder
from apx_ls.log.turn import Status, Turn
from apx_ls.secrets.masking import mask

_DIED = "apx-ls was stopped before the answer came"
_SECONDS_TO_STOP = 15
_LOOK_EVERY = 0.05
_KEY_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


@contextmanager
def _answering(log: Log, prompt_id: str) -> Iterator[Callable[[], bool]]:
    """Marks the prompt with an empty file, and holds a lock that ends with this process.

    Gives a function that says whether someone has asked, by writing in the mark, for a stop.
    """
    mark = marks_folder(log.project) / prompt_id

    def is_to_stop() -> bool:
        with suppress(OSError):
            return mark.stat().st_size > 0
        return False

    with locked(mark.with_suffix(".lock"), wait=1):
        mark.touch(0o600)
        yield is_to_stop
        mark.unlink(missing_ok=True)
    _tidy(mark)


def attend(log: Log, prompt: Message, left: threading.Event) -> bool:
    """For a caller that answers itself. True if it is to stop, and to log how far it came."""
    with _answering(log, prompt.id) as is_to_stop:
        while not left.wait(_LOOK_EVERY):
            if is_to_stop():
                return True
        with log.store.lock():
            _close(log, prompt, "cancelled")
    return False


def stop(log: Log, session: str | None) -> tuple[int, int]:
    """How many turns have ended, and how many are still running though they were told to stop."""
    told = set()
    for name in awaited_ids(log.project):
        with suppress(BadArgument, FileNotFoundError):
            if session in (None, locate(log.confined, name, "prompt")[1].session):
                with (marks_folder(log.project) / name).open("r+b") as mark:
                    mark.write(b"stop")
                told.add(name)
    close_abandoned(log)
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while (running := told & awaited_ids(log.project)) and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY)
    return len(told - running), len(running)


def close_abandoned(log: Log) -> int:
    """Log a failure for each prompt whose process is gone, and say how many there were."""
    closed = 0
    for name in awaited_ids(log.project):
        mark = marks_folder(log.project) / name
        # A lock that is held belongs to a live process; a log that cannot be written, to next time.
        with suppress(ApxError, OSError):
            with locked(mark.with_suffix(".lock"), wait=0), log.store.lock():
                with suppress(BadArgument):  # APX has deleted the thread.
                    prompt = locate(log.confined, name, "prompt")[1]
                    closed += mark.exists() and _close(log, prompt, "failed")
                mark.unlink(missing_ok=True)
            _tidy(mark)
    return closed


def _close(log: Log, prompt: Message, status: Status) -> bool:
    name = prompt.turn
    with closing(find(log.confined, where(since=prompt.time + 1))) as later:
        if prompt.is_forgotten or any(each.turn == name for each in later):
            return False
    failure = Turn(
        status=status,
        error=_DIED if status == "failed" else None,
        channel=prompt.channel,
        agent=prompt.recipient or prompt.agent,
        sender=prompt.author if prompt.thread else None,
        meta={key: prompt.meta.get(key) for key in ("runtime", "session_id", "route", "twins")},
    )
    # Next to its prompt, where the agent's own record of the turn will look for it.
    ended = max(prompt.time + 1, min(clock.now(), prompt.time + 60_000))
    log.store.append(rows.reply_rows(failure, name, ended, 0))
    return True


def _tidy(mark: Path) -> None:
    with suppress(OSError):
        mark.with_suffix(".lock").unlink()


class Exchange:
    def __init__(self, caller: Caller, turn: Turn) -> None:
        close_abandoned(caller.log)
        self.caller = caller
        self.turn = evolve(turn, key=os.urandom(16).hex())
        """The work fills this in as far as it gets."""
        self.subagents: list[Turn] = []
        self.so_far: Callable[[], str] = str
        """Gives the reply's draft."""
        self.resources = AsyncExitStack()
        """Closed once the outcome is in the log."""
        self.prompt = self._log()
        self.turn.time = self.prompt.time
        self._shown = ""
        self._is_to_stop: Callable[[], bool] = bool

    def run(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Message:
        """The logged reply. A failure or a cancellation is logged, and then raised."""
        with _answering(self.caller.log, self.prompt.id) as self._is_to_stop:
            reply = asyncio.run(self._run(work))
        if self.turn.trace:
            reply = self._completed_from_file(reply)
        place = {"id": reply.id, "session": reply.session}
        if self.turn.status == "cancelled":
            raise Cancelled("Cancelled.", **place)
        if self.turn.status == "failed":
            raise ApxError(self.turn.error or "failed", **place)
        return reply

    def show(self) -> None:
        self.caller.frontend.await_reply(self.prompt.session, self.turn.responder)

    def amend_prompt(self, changes: dict[str, str]) -> None:
        log = self.caller.log
        with log.store.lock():
            log.store.append([rows.amendment_row(self.prompt, dict(changes))])
        self.prompt = locate(log, self.prompt.id, "prompt")[1]

    async def _run(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Message:
        async with self.resources:
            try:
                await unless_cancelled(self.caller.frontend, work(), self._poll)
            except Cancelled:
                self.turn.status = "cancelled"
            except (ApxError, OSError) as error:
                self.turn.status, self.turn.error = "failed", explain(error)
            except Exception as error:
                self.turn.status, self.turn.error = "failed", f"apx-ls failed: {error!r}"
            if self.turn.error:
                self.turn.error = without_keys(self.turn.error, self.caller)
            return self._log()

    def _completed_from_file(self, reply: Message) -> Message:
        from apx_ls.capture.automatic import complete_from_file

        log = self.caller.log
        session = self.prompt.meta.get("runtime_session_id") or self.prompt.session
        with suppress(ApxError, OSError):  # A later capture does the same.
            complete_from_file(log.project, self.turn, session, clock.now())
        return locate(log, reply.id, "prompt")[1]

    def _poll(self) -> None:
        if self._is_to_stop():
            self.caller.frontend.cancelled.set()
        if (text := self.so_far()) != self._shown:
            self._shown = text
            self.caller.frontend.draft(text)

    def _log(self) -> Message:
        log, limit = self.caller.log, self.caller.settings.log.tool_result_bytes
        if self.turn.runtime:  # Its own files will hold the turn too.
            ids = merge(log, [self.turn, *self.subagents], "acp", limit)[0].ids
        else:
            ids = record(log, self.turn, limit).ids
        return locate(log, ids[-1], "prompt")[1]


def without_keys(text: str, caller: Caller) -> str:
    """Endpoints and agents quote the key that they were given when they complain."""
    for name, value in os.environ.items():
        if len(value) >= 8 and (
            _KEY_NAME.search(name) or name == caller.settings.model.api_key_env
        ):
            text = text.replace(value, f"[${name}]")
    return mask(text)
