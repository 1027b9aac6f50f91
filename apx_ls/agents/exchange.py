"""One prompt and its outcome: the first is logged before any work, the second whatever happens."""

import asyncio
import os
import re
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any

from attrs import evolve

from apx_ls.agents.caller import Caller, unless_cancelled
from apx_ls.agents.pending import answering, close_abandoned
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.recording import record
from apx_ls.db.find import locate
from apx_ls.errors import ApxError, Cancelled, explain
from apx_ls.log import rows
from apx_ls.log.message import Message
from apx_ls.log.turn import Turn
from apx_ls.secrets.masking import mask

_KEY_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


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

    def conduct(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Message:
        """The logged reply. A failure or a cancellation is logged, and then raised."""
        with answering(self.caller.log, self.prompt.id) as self._is_to_stop:
            reply = asyncio.run(self._conduct(work))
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

    async def _conduct(self, work: Callable[[], Coroutine[Any, Any, None]]) -> Message:
        async with self.resources:
            try:
                await unless_cancelled(self.caller.frontend, work(), self._meanwhile)
            except Cancelled:
                self.turn.status = "cancelled"
            except (ApxError, OSError) as error:
                self.turn.status, self.turn.error = "failed", explain(error)
            except Exception as error:
                self.turn.status, self.turn.error = "failed", f"apx-ls failed: {error!r}"
            if self.turn.error:
                self.turn.error = without_keys(self.turn.error, self.caller)
            return self._log()

    def _meanwhile(self) -> None:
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
