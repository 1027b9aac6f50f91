"""A shared job gives what one process would have given."""

import os
import time
from functools import partial
from operator import call, truediv

import pytest

from apx_ls.home.worker import shared


def test_both_processes_work_and_the_order_is_kept():
    def slow():
        time.sleep(0.2)
        return os.getpid()

    here, there, *rest = shared(call, [slow, os.getpid, *(partial(pow, n, 2) for n in range(30))])
    assert here == os.getpid() != there
    assert rest == [n * n for n in range(30)]


def test_what_the_helper_has_not_begun_is_taken_back():
    *_, last = shared(call, [partial(time.sleep, 0.2), partial(time.sleep, 0.5), os.getpid])
    assert last == os.getpid()


def test_a_fault_in_the_helper_is_raised_here():
    outcomes = shared(partial(truediv, 6), [1, 0, 2, 3])
    assert next(outcomes) == 6
    with pytest.raises(ZeroDivisionError):
        next(outcomes)


def test_what_the_helper_cannot_take_is_done_here():
    assert list(shared(lambda n: n + 1, range(20))) == list(range(1, 21))
