import contextlib
import os
from unittest import mock

import pytest

from apx_ls.setup import neovim
from apx_ls.setup.changes import apply
from support.neovim import Neovim


@pytest.fixture
def plugin(sandbox):
    sandbox.settings("[capture]\nenabled = false\n")  # Its first notice would wait for Enter.
    with mock.patch.dict(os.environ, sandbox.env, clear=True):
        apply([neovim.plan(None, remove=False)])


@pytest.fixture
def start_nvim(sandbox, plugin):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Neovim(sandbox, *arguments, **options)
        )
