"""Work that is done once, however often it is asked for before it begins."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from apx_ls.errors import ApxError


class Coalescer:
    """Has a thread of its own, so that no request waits behind a redraw."""

    def __init__(self) -> None:
        self._waiting: set[Callable[[], object]] = set()
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1)

    def soon(self, work: Callable[[], object]) -> None:
        with self._lock:
            if work not in self._waiting:
                self._waiting.add(work)
                self._worker.submit(self._do, work)

    def _do(self, work: Callable[[], object]) -> None:
        with self._lock:
            self._waiting.remove(work)
        try:
            work()
        except (ApxError, OSError):
            pass  # The watcher meets the same trouble at the next change, and reports it.
        except Exception:
            logging.exception("a redraw failed")
