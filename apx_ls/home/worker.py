"""Sharing a long job, which a person waits for, with one worker process."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress
from multiprocessing import get_context, parent_process
from typing import Any, TypeVar

from apx_ls import debug

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_BYTES = 16 * 1024 * 1024
"""A job over less than this ends before another Python has started."""
_MOST_SENT = 2
_MOST_WAITING = 8
_work: Callable[[Any], Any]
"""In the worker: the job, which is sent once."""


def parallel_map(
    work: Callable[[Task], Outcome], tasks: Iterable[Task]
) -> Generator[Outcome, None, None]:
    """As `map`. What fails in the worker is done again here, so `work` must bear repeating."""
    waiting: deque[tuple[Task, Future[Outcome]]] = deque()

    def first() -> Outcome:
        task, future = waiting.popleft()
        if fault := future.exception():
            debug.note("worker failed", why=type(fault).__name__)
            return work(task)
        return future.result()

    with _pool(work) as pool:
        for count, task in enumerate(tasks):
            future = None
            # The first is done here, since the worker is still starting.
            if pool and count and sum(not each.done() for _, each in waiting) < _MOST_SENT:
                with suppress(BrokenExecutor):
                    future = pool.submit(_run, task)
            if future is None:
                future = Future()
                future.set_result(work(task))
            waiting.append((task, future))
            while waiting and (waiting[0][1].done() or len(waiting) > _MOST_WAITING):
                yield first()
        while waiting:
            yield first()


@contextmanager
def _pool(work: Callable[[Any], Any]) -> Iterator[ProcessPoolExecutor | None]:
    """None where no process can be started, as in a sandbox without semaphores."""
    with ExitStack() as stack:
        pool: Any
        try:
            arguments = work, os.getcwd()
            # A new Python imports from its working folder, which is an untrusted repository.
            # PYTHONSAFEPATH would not do: the worker inherits the -E that pipx starts us with.
            with chdir(os.path.dirname(os.__file__)):
                pool = ProcessPoolExecutor(1, get_context("spawn"), _start, arguments)
                stack.callback(pool.shutdown, cancel_futures=True)
                pool.submit(int)  # This starts the worker.
            # With this end open, the pool waits for ever for a result that a kill cut short.
            pool._result_queue._writer.close()
            debug.note("worker started")
        except (OSError, NotImplementedError) as error:
            debug.note("worker failed", why=type(error).__name__)
            pool = None
        # The pool's threads need the interpreter for each pipeful, and the worker waits for them.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)
        yield pool


def _start(work: Callable[[Any], Any], folder: str) -> None:
    global _work
    _work = work
    os.chdir(folder)
    gc.set_threshold(50_000)  # As in the command itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports it.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(0)


def _run(task: Any) -> Any:
    return _work(task)
