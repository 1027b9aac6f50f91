"""Real agents work against a scripted model, and what they did is in the log, once."""

import pytest

from support.agents import ALL, EVERY_ONE, PINNED, Copilot, each
from support.wires import INPUT, OUTPUT

PROMPT = "Fix b, “Größe” <too>."


@pytest.fixture
def agent(kind, sandbox, put):
    put("cart.py", "a = 1\nb = 2\n")
    sandbox.settings("[capture]\nquiet_seconds = 0.001")
    with kind(sandbox) as started:
        yield started.script(
            started.read("cart.py", say="Looking."),
            started.edit("cart.py", "b = 2", "b = 5"),
            started.shell("ls nothing-here"),
            "I changed b.",
            "It was 2.",
        )


def assert_logged(sandbox, agent):
    sandbox.run("capture")
    messages = sandbox.tail()
    assert [(m["type"], m["body"]) for m in messages] == [
        ("user", PROMPT),
        ("agent", "I changed b."),
        ("user", "What was it?"),
        ("agent", "It was 2."),
    ]
    assert len({m["session"] for m in messages}) == 1
    reply = messages[1]
    assert (reply["author"], reply["meta"]["interim"]) == (agent.runtime, ["Looking."])
    read, edit, command = reply["trace"]
    assert [step["status"] for step in (read, edit, command)] == ["ok", "ok", "failed"]
    (change,) = edit["edits"]
    assert change["path"] == "cart.py" and "b = 2" in change["old"] and "b = 5" in change["new"]
    assert "ls nothing-here" in command["command"]
    usage = reply["meta"]["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (4 * INPUT, 4 * OUTPUT)
    (doctor,) = sandbox.json("doctor")
    assert doctor["problems"] == []
    assert [line for line in doctor["report"] if "not understood" in line] == []


@each(ALL if EVERY_ONE else PINNED)
def test_a_conversation_at_the_agents_own_command_line_is_captured(sandbox, agent):
    agent.ask(PROMPT)
    assert sandbox.json("capture") == [{"turns": 1}]
    agent.ask("What was it?", session=sandbox.tail()[0]["session"])
    assert_logged(sandbox, agent)


@each(ALL if EVERY_ONE else [Copilot])
def test_a_conversation_through_a_preset_is_logged_once(sandbox, agent, start_server):
    if agent.adapter:
        agent.add_adapter()
    server = start_server()
    server.answers["window/showMessageRequest"] = lambda asked: asked["actions"][0]
    first = server.command("apx.run", prompt=PROMPT, runtime=agent.runtime)
    server.command("apx.run", prompt="What was it?", session=first["session"])
    assert_logged(sandbox, agent)
