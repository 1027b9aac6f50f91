import os
import signal
from contextlib import ExitStack
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from support import peers
from support.client import Client
from support.gemini import Gemini
from support.openai_endpoint import OpenAIEndpoint
from support.sandbox import Sandbox

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=2000, **_COMMON)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run fault and property tests at length")
    parser.addoption("--update", action="store_true", help="write expected outputs anew")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error::pytest_lsp.LspSpecificationWarning")
    settings.load_profile("long" if config.getoption("--long") else "quick")
    # A background job or nohup ignores these, and so would every process that a test interrupts.
    for number in (getattr(signal, name, None) for name in ("SIGINT", "SIGHUP")):
        if number and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """Slow files first, so that no core idles at the end."""
    slow = ("tests/vscode/test_window", "tests/setup/", "tests/agents/", "tests/vscode/")
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in slow])


@pytest.fixture(scope="session", autouse=True)
def scratch_state(tmp_path_factory):
    """For code that a test calls directly, without a sandbox."""
    home, rules = tmp_path_factory.mktemp("apx-home"), peers.SECRET_RULES
    with mock.patch.dict(os.environ, APX_HOME=str(home), KF_RULE_CACHE_DIR=str(rules)):
        yield


@pytest.fixture
def long_run(request):
    return request.config.getoption("--long")


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def inside(sandbox):
    """The sandbox, with this process in its cleared environment, to call the code directly."""
    with mock.patch.dict(os.environ, sandbox.env, clear=True):
        yield sandbox


@pytest.fixture
def start_server(sandbox):
    clients = []

    def start(**options):
        clients.append(Client(sandbox, **options))
        return clients[-1]

    yield start
    with ExitStack() as closing:  # All of them, even if one has found a fault.
        for client in clients:
            closing.callback(client.close)


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def model(sandbox):
    with OpenAIEndpoint(sandbox) as endpoint:
        yield endpoint


@pytest.fixture
def gemini(sandbox):
    sandbox.settings("[capture]\nquiet_seconds = 0.001")  # Its files do not mark a turn's end.
    with Gemini(sandbox) as endpoint:
        yield endpoint


@pytest.fixture
def put(sandbox):
    """Writes a file of the project."""

    def put(path, text):
        file = sandbox.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    return put
