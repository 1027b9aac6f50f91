"""The real programs and recordings that tests run against."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PEERS = Path(os.environ.get("APX_LS_PEERS", ROOT / ".peers"))
CACHE = ROOT / ".pytest_cache"
"""For what an agent would compile again in each scratch home."""
SECRET_RULES = ROOT / ".kingfisher_cache"
"""The secret scanner takes seconds to compile its rules, so all tests share them."""
FIXTURES = Path(os.environ.get("APX_LS_FIXTURES", ROOT.parent / "shared" / "fixtures"))


def missing(reason):
    """Skip on a user's machine; in CI a missing peer would hide a broken feature."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    found = shutil.which(name, path=f"{PEERS / 'conda' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return found or missing(f"{name} is not installed; .ci/peers installs it")


def installed(relative):
    path = PEERS / relative
    return path if path.exists() else missing(f"{relative} is not installed; .ci/peers installs it")


def fixture(relative):
    if not FIXTURES.exists():  # Unlike a peer, they cannot be installed.
        pytest.skip("no recordings; set APX_LS_FIXTURES")
    path = FIXTURES / relative
    return path if path.exists() else missing(f"no recording {relative}; set APX_LS_FIXTURES")
