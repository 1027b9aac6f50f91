"""The real Zed, Kilo and Continue work against a scripted model. scripts/check-agents runs this."""

import tempfile
from pathlib import Path

import pytest

from support.agents import EVERY_ONE, Continue, Kilo, each
from support.sandbox import Sandbox, eventually
from support.wires import INPUT, OUTPUT
from support.zed import Zed

pytestmark = pytest.mark.skipif(not EVERY_ONE, reason="scripts/check-agents installs them")


@pytest.fixture
def sandbox():
    """Outside pytest's private folder, since Zed may run as another user."""
    with tempfile.TemporaryDirectory() as folder:
        yield Sandbox(Path(folder))


@each([Kilo, Continue, Zed])
def test_a_conversation_is_captured_and_blame_finds_its_prompt(sandbox, put, kind):
    def replies():
        return [each for each in sandbox.tail() if each["type"] == "agent"]

    put("cart.py", "a = 1\nb = 2\n")
    sandbox.settings("[capture]\nquiet_seconds = 1")
    with kind(sandbox) as agent:
        agent.script(agent.read("cart.py", say="Looking."))
        if kind is Zed:
            agent.script(*agent.overwrite("cart.py", "a = 1\nb = 5"))
        else:
            agent.script(agent.edit("cart.py", "b = 2", "b = 5"))
        agent.script(agent.shell("ls nothing-here"), "I changed b.", "It was 2.")
        agent.ask("Fix b.")
        eventually(lambda: "I changed b." in [each["body"] for each in replies()], 120)
        agent.ask("What was it?", session=replies()[0]["session"])
        eventually(lambda: replies()[1:], 120)
    logged = sandbox.tail()
    assert [m["body"] for m in logged] == ["Fix b.", "I changed b.", "What was it?", "It was 2."]
    meta, steps = logged[1]["meta"], logged[1]["trace"]
    assert (meta["runtime"], meta["model"], meta["interim"]) == (
        kind.runtime,
        "coder",
        ["Looking."],
    )
    assert [step["status"] for step in steps] == ["ok", "ok", "failed"]
    assert steps[2]["result"]["exit_code"] == 2
    if kind is not Zed:
        usage = meta["usage"]
        assert (usage["input_tokens"], usage["output_tokens"]) == (4 * INPUT, 4 * OUTPUT)
    assert "Fix b." in sandbox.run("blame", "cart.py:2").stdout
    assert "not understood" not in sandbox.run("doctor").stdout
