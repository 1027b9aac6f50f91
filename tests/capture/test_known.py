"""One record for each agent feeds the catalog, the ACP presets and APX's names."""

import subprocess
import sys

import pytest

from apx_ls.capture.registry import KNOWN, known_as, runtime_named


@pytest.mark.parametrize("name", KNOWN)
def test_every_route_gives_an_agent_the_same_name(name):
    agent = KNOWN[name]
    assert {reader.runtime for reader in agent.load_readers()} <= {name}
    assert {runtime_named(each) for each in (name, *(acp[0] for acp in agent.acp))} == {name}
    assert {known_as(each.upper()) for each in (name, *agent.aliases)} == {agent}


def test_a_session_id_is_one_argument_and_never_an_option():
    assert KNOWN["codex"].resume_command("01a2-b3") == ["codex", "resume", "01a2-b3"]
    assert KNOWN["copilot"].resume_command("s1") == ["copilot", "--resume=s1"]
    for session in ("--yolo", "a b", "", "a\n", "../a"):
        assert KNOWN["codex"].resume_command(session) is None
    assert KNOWN["goose"].resume_command("s1") is None


def test_readers_are_not_loaded_with_the_records(sandbox):
    code = "import sys, apx_ls.capture.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=sandbox.env, text=True)
    assert "apx_ls.capture.registry" in loaded
    assert "apx_ls.capture.readers" not in loaded
