"""A job for one process at a time, which a process loses when it stops saying that it is at it."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apx_ls.home.polling import stamp
from apx_ls.home.private import replace_file

_RENEW_SECONDS = 2
_SILENCE_SECONDS = 7


class Lease:
    """Unlike a lock, it can have two holders for a moment, so the job must bear that."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = f"{socket.gethostname()} {os.getpid()}"
        self._heard = stamp(str(path)), time.monotonic()

    @property
    def is_ours(self) -> bool:
        return self._holder() == self._name

    def is_free(self) -> bool:
        import psutil

        host, _, process = self._holder().rpartition(" ")
        if not process.isdecimal() or self.is_ours:
            return True
        with suppress(psutil.AccessDenied):
            try:
                here = host == socket.gethostname()
                if here and psutil.Process(int(process)).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
        if (renewed := stamp(str(self._path))) != self._heard[0]:
            self._heard = renewed, time.monotonic()
        return time.monotonic() - self._heard[1] > _SILENCE_SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        replace_file(self._path, self._name.encode())
        done = threading.Event()

        def renew() -> None:
            while not done.wait(_RENEW_SECONDS) and self.is_ours:
                with suppress(OSError):
                    os.utime(self._path)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _holder(self) -> str:
        try:
            return self._path.read_text("utf-8", "replace")
        except OSError:
            return ""
