"""Sharing a long job, which a person waits for, with one more process."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

WORTH_BYTES = 16 * 1024 * 1024
"""A job over less than this ends before another Python has started."""
_HANDED_OVER = 2
_MOST_WAITING = 8


def shared(
    work: Callable[[Task], Outcome], tasks: Iterable[Task]
) -> Generator[Outcome, None, None]:
    """As `map`. What fails over there is done again here, so `work` must bear repeating."""
    with ExitStack() as stack:
        # Without -P, Python would import modules from the repository that it runs in.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        stack.enter_context(suppress(BrokenPipeError))  # Closing the pipe to one that has died.
        helper = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
        courier = ThreadPoolExecutor(1)
        stack.callback(courier.shutdown, cancel_futures=True)
        # The courier needs the interpreter for each pipeful, and the helper waits for it.
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0002)

        def there(task: Task) -> Outcome:
            assert helper.stdin and helper.stdout
            pickle.dump((work, task), helper.stdin)
            helper.stdin.flush()
            outcome: Outcome = pickle.load(helper.stdout)
            return outcome

        waiting: deque[tuple[Task, Future[Outcome]]] = deque()

        def first() -> Outcome:
            task, future = waiting.popleft()
            return work(task) if future.cancel() or future.exception() else future.result()

        for number, task in enumerate(tasks):
            # The first is done here, since the helper is still starting.
            if number and sum(not future.done() for _, future in waiting) < _HANDED_OVER:
                waiting.append((task, courier.submit(there, task)))
            else:
                waiting.append((task, Future()))
                waiting[-1][1].set_result(work(task))
            while waiting and (waiting[0][1].done() or len(waiting) >= _MOST_WAITING):
                yield first()
        while waiting:
            yield first()


def _serve() -> None:
    import gc

    gc.set_threshold(50_000)
    try:
        while True:
            work, task = pickle.load(sys.stdin.buffer)
            pickle.dump(work(task), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    finally:
        os._exit(0)  # In silence: the other process meets the same trouble, and reports it.


if __name__ == "__main__":
    _serve()
