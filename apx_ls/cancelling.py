"""Stopping a long read when its request is cancelled, with no argument from each command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from apx_ls.errors import Cancelled

_is_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("is_cancelled", default=None)


@contextmanager
def cancelled_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """A front end runs a request in this."""
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def stop_if_cancelled() -> None:
    """Raises Cancelled. Cheap enough for every round of a long loop."""
    if (is_cancelled := _is_cancelled.get()) and is_cancelled():
        raise Cancelled("The request was cancelled.")


def run_to_the_end() -> None:
    """The request has begun to write, and must not be stopped half way."""
    _is_cancelled.set(None)
