"""Turns that are stopped, fail or time out, and the turn after each, on real agents."""

import json

import pytest

from support.agents import Copilot, Gemini, each
from support.client import ResponseError, path_of
from support.sandbox import eventually
from support.scripted import Hold, Status

# What each says on the wire of a command that fails after printing, and of one that succeeds.
ON_THE_WIRE = {Gemini: ["?", "?"], Copilot: ["✗", "✓"]}


@each([Gemini, Copilot])
def test_the_agent_is_told_what_it_lacks_and_no_tick_is_taken_back(kind, sandbox, start_server):
    with kind(sandbox) as agent:
        sandbox.settings("[capture]\nenabled = false")
        server = start_server()
        server.answers["window/showMessageRequest"] = lambda asked: asked["actions"][
            "never" in asked["message"]
        ]

        def begin(prompt, *answers, **more):
            agent.script(*answers)
            given = {"prompt": prompt, "session": first["session"], **more}
            return server.start(
                "workspace/executeCommand", {"command": "apx.run", "arguments": [given]}
            )

        def times_told(*texts):
            return [json.dumps(agent.requests[-1]).count(text) for text in texts]

        def steps():
            lines = view.read_text(encoding="utf-8").splitlines()
            return [line for line in lines if line.startswith("- ")]

        commands = ("echo 1 failed; exit 3", "echo fine", "touch never")
        agent.script(*map(agent.shell, commands), *["One is done."] * (kind is Gemini))
        first = server.command("apx.run", prompt="Task one.")
        view = path_of(first["uri"])
        assert [line[2] for line in steps()] == [*ON_THE_WIRE[kind], "⊘"]
        assert steps()[0].endswith(" · you allowed it")
        assert steps()[2].endswith("`touch never` — denied: you rejected it")

        asked = begin("Task two.", Hold("Half of two"))
        eventually(lambda: "Half of two" in view.read_text(encoding="utf-8"), 90)
        server.notify("$/cancelRequest", {"id": asked.id})
        with pytest.raises(ResponseError, match="Cancelled"):
            asked.result(60)

        asked = begin("Task three.", Status(400, "The model is retired"))
        with pytest.raises(ResponseError, match=r"failed: (400 )?The model is retired\. Try again"):
            asked.result(90)
        assert all(times_told("Task two.", "Half of two", "user stopped this turn"))

        asked = begin("Task four.", Hold("Half of four"), timeout=12)
        with pytest.raises(ResponseError, match="Timed out"):
            asked.result(90)
        assert all(times_told("Task three.", "This turn failed"))

        assert begin("Try again.", "Four is done.").result(90)["session"] == first["session"]
        assert all(times_told("Task two.", "Half of two", "Task three.", "Task four."))
        assert all(times_told("Half of four")) and times_told("Task one.") == [1]

        sandbox.settings("[capture]\nquiet_seconds = 0.001")
        assert server.command("apx.capture")["turns"] == 0
        eventually(lambda: [line[2] for line in steps()] == ["✗", "✓", "⊘"])
        assert steps()[2].endswith("denied: you rejected it")
        messages = sandbox.tail()
        assert "did not finish" not in json.dumps(messages[1]["trace"])
        assert [step.get("unknown") for step in messages[1]["trace"]] == [None] * 3
        ends = [reply["meta"].get("status", "ok") for reply in messages[1::2]]
        assert ends == ["ok", "cancelled", "failed", "failed", "ok"]
