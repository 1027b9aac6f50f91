"""Locks between processes and threads, which the system releases when their holder dies."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apx_ls.errors import ApxError
from apx_ls.home.private import make_folder

_CHECK_SECONDS = 3
_WRITE_SECONDS = 30


class Busy(ApxError):
    """Another process holds the lock."""


@contextmanager
def locked(path: Path, wait: float = _WRITE_SECONDS) -> Iterator[None]:
    """A wait that is longer than a write's ends early if the holder is suspended."""
    import filelock  # Slow to import, and readers take no lock.

    make_folder(path.parent)
    lock = filelock.FileLock(path, mode=0o600)
    deadline = time.monotonic() + wait
    while not lock.is_locked:
        try:
            turn = _CHECK_SECONDS if wait > _WRITE_SECONDS else wait
            lock.acquire(timeout=turn, poll_interval=max(0.002, wait / 10_000))
        except filelock.Timeout:
            if wait >= _CHECK_SECONDS and (holder := _suspended_holder(path)):
                raise Busy(
                    f"Process {holder} is suspended while it holds {path}. "
                    "Resume it with `fg`, or end it, and try again."
                ) from None
            if wait <= _WRITE_SECONDS or time.monotonic() >= deadline:
                raise Busy(
                    f"Another apx-ls process holds {path}. Try again when it is done."
                ) from None
    try:
        yield
    finally:
        lock.release()


def _suspended_holder(path: Path) -> int | None:
    import psutil

    real = os.path.realpath(path)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            suspended = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
            if suspended and any(file.path == real for file in process.open_files()):
                return process.pid
    return None
