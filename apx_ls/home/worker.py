"""Sharing a long job, which a person waits for, with one more process."""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from typing import TypeVar

from apx_ls import debug

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_BYTES = 16 * 1024 * 1024
"""A job over less than this ends before another Python has started."""
_MOST_WAITING = 8


def shared(
    work: Callable[[Task], Outcome], tasks: Iterable[Task]
) -> Generator[Outcome, None, None]:
    """As `map`. What fails over there is done again here, so `work` must bear repeating."""
    with ExitStack() as stack:
        # Without -P, Python would import modules from the repository that it runs in.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        helper = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        stack.callback(helper.communicate)  # Closing its input ends it, if it still lives.
        courier = ThreadPoolExecutor(1)
        stack.callback(courier.shutdown, cancel_futures=True)
        # The courier needs the interpreter for each pipeful, and the helper waits for it.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)

        unsent = [work]

        def there(task: Task) -> Outcome:
            assert helper.stdin and helper.stdout
            helper.stdin.write(b"".join(map(pickle.dumps, [*unsent, task])))
            helper.stdin.flush()
            unsent.clear()
            outcome: Outcome = pickle.load(helper.stdout)
            return outcome

        waiting: deque[tuple[Task, Future[Outcome]]] = deque()

        left = iter(tasks)

        def offer(count: int) -> None:
            waiting.extend((task, courier.submit(there, task)) for task in islice(left, count))

        def take_one_back() -> bool:
            for at, (task, future) in enumerate(waiting):
                if future.cancel():
                    waiting[at] = task, Future()
                    waiting[at][1].set_result(work(task))
                    return True
            return False

        def first() -> Outcome:
            # The helper is offered them all, so that it never waits while this process is busy.
            while not waiting[0][1].done() and take_one_back():
                pass
            task, future = waiting.popleft()
            if fault := future.exception():
                debug.note("second core failed", why=type(fault).__name__)
                return work(task)
            return future.result()

        opening = list(islice(left, 1))
        offer(_MOST_WAITING)
        yield from map(work, opening)  # Here, since the helper is still starting.
        while waiting:
            outcome = first()
            offer(1)
            yield outcome


def _serve() -> None:
    gc.set_threshold(50_000)  # As in the command itself.
    try:
        work = pickle.load(sys.stdin.buffer)
        while True:
            pickle.dump(work(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    finally:
        os._exit(0)  # In silence: the other process meets the same trouble, and reports it.


if __name__ == "__main__":
    _serve()
