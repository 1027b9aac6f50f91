"""The interface to the calling command, and cancellation and timeouts."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Protocol, TypeVar

from apx_ls.errors import ApxError, Cancelled
from apx_ls.home.settings import Settings
from apx_ls.log.project_log import Log

T = TypeVar("T")
Extend = Callable[[float | None], None]


class Request(str):
    """A request for permission: a question to any front end, and more to one that can show it."""

    subject = ""
    """The question without its details."""
    detail = ""
    """The whole command, change or input."""
    language = ""
    withdrawn: threading.Event


class Person(Protocol):
    cancelled: threading.Event

    def ask(self, question: str, options: list[str]) -> str | None: ...
    def progress(self, text: str, fraction: float | None = None) -> None: ...
    def await_reply(self, session: str, author: str) -> None: ...
    def draft(self, text: str) -> None: ...


class Caller(Protocol):
    @property
    def log(self) -> Log: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def frontend(self) -> Person: ...


async def unless_cancelled(
    person: Person, work: Coroutine[Any, Any, T], poll: Callable[[], None] = lambda: None
) -> T:
    task = asyncio.create_task(work)
    try:
        while not task.done() and not person.cancelled.is_set():
            await asyncio.wait([task], timeout=0.05)
            poll()
    finally:
        task.cancel()
        await asyncio.wait([task])
    if task.cancelled():
        raise Cancelled("Cancelled.")
    return task.result()


@asynccontextmanager
async def silence_limit(seconds: float, complaint: Callable[[], str]) -> AsyncIterator[Extend]:
    """Gives a function that sets how much longer to wait; None is for ever."""
    waiting = True

    def extend(more: float | None) -> None:
        if waiting and not timer.expired():
            timer.reschedule(more and asyncio.get_running_loop().time() + more)

    try:
        async with asyncio.timeout(seconds) as timer:
            yield extend
    except TimeoutError:
        raise ApxError(complaint()) from None
    finally:
        waiting = False
