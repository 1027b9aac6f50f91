"""A job that is shared with a worker gives what one process would have given."""

import os
import subprocess
import sys
from functools import partial
from operator import call, truediv

import pytest

from apx_ls.home.worker import parallel_map


def test_both_processes_work_in_order_and_take_few_tasks_ahead():
    squares = iter([partial(pow, n, 2) for n in range(30)])
    outcomes = parallel_map(call, (t for ts in ([os.getpid] * 2, squares) for t in ts))
    assert next(outcomes) == os.getpid() != next(outcomes)
    assert squares.__length_hint__() > 20
    assert list(outcomes) == [n * n for n in range(30)]


def test_a_fault_in_the_worker_is_raised_here():
    outcomes = parallel_map(partial(truediv, 6), [1, 0, 2, 3])
    assert next(outcomes) == 6
    with pytest.raises(ZeroDivisionError):
        next(outcomes)


def test_the_tasks_of_a_worker_that_dies_are_done_here():
    dies = f"__import__('os').getpid() != {os.getpid()} and __import__('os')._exit(1)"
    tasks = [f"({dies}) or {n}" for n in range(20)]
    assert list(parallel_map(eval, tasks)) == list(range(20))


def test_a_worker_imports_nothing_from_the_project_and_ends_with_its_parent(tmp_path):
    (tmp_path / "multiprocessing.py").write_text("print('imported from the project')")
    program = (
        "import os, sys; del sys.path[0]; from apx_ls.home.worker import parallel_map\n"
        "job = parallel_map(eval, ['__import__(\"os\").getpid()'] * 2)\n"
        "print(next(job) != next(job), flush=True); os._exit(0)"
    )
    # The worker shares the output, which ends only when it does.
    command = [sys.executable, "-E", "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stdout == "True\n"
