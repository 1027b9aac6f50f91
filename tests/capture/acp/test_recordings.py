"""Recordings of real agents, played through the proxy, against their scripts."""

import json
from itertools import groupby

import pytest

from support import peers

AGENTS = {
    "codex": "codex",
    "codex-v2": "codex",
    "gemini": "gemini",
    "opencode": "opencode",
    "qwen": "qwen",
}
# What the wire does not carry.
NO_TOOL_NAME = {"spawn_agent", "wait_agent"}
NO_SUBAGENT_TRACE = {"codex", "opencode"}
NO_EXIT_CODE = {"gemini"}


def recording(path, sandbox):
    project = json.dumps(str(sandbox.project))[1:-1]
    text = peers.fixture(path).read_text(encoding="utf-8").replace("/home/dev/shop", project)
    return [json.loads(line) for line in text.split("\n") if line]


@pytest.mark.parametrize("name", AGENTS)
def test_a_recording_gives_its_turns(name, sandbox, play):
    expected = json.loads(peers.fixture(f"agents/{name}/expected.json").read_bytes())
    rows = recording(f"agents/{name}/wire.jsonl", sandbox)
    for _, connection in groupby(rows, lambda row: row["conn"]):
        assert play([(row["dir"].split("_")[0], row["msg"]) for row in connection]) == ""

    messages = sandbox.tail("--channel", "runtime")
    turns = expected["turns"]
    assert [m["body"] for m in messages] == [t[half] for t in turns for half in ("prompt", "reply")]
    assert {(m["session"], m["meta"]["runtime"]) for m in messages} == {
        (expected["session_id"], AGENTS[name])
    }
    for reply, turn in zip(messages[1::2], turns, strict=True):
        assert reply["meta"].get("status", "end_turn") == turn["stop"]
        assert reply["meta"].get("interim", []) == turn.get("interim", [])
        assert reply["meta"]["model"]
        for step, tool in zip(reply["trace"], turn["tools"], strict=True):
            assert step["tool"] == tool or tool in NO_TOOL_NAME
        failed = [at for at, step in enumerate(reply["trace"]) if step["status"] != "ok"]
        known = turn.get("failed_tool_indexes", [])
        assert failed == (known[1:] if name in NO_EXIT_CODE and len(known) == 2 else known)

    assert messages[1]["trace"][0]["reads"] == ["cart.py"]
    assert messages[1]["meta"]["usage"]["output_tokens"] in (30, 60)
    check = messages[3]["trace"][0]
    assert check["command"] == "sh check.sh"
    assert check["result"]["output"].count("expected 19.00, got 9.50") == 1
    assert check.get("unknown", False) == (name in NO_EXIT_CODE)
    assert check["result"].get("exit_code") == (None if name in NO_EXIT_CODE else 1)
    if AGENTS[name] != "codex":
        (write,) = messages[9]["trace"]
        assert (write["writes"], write["permission"]) == (["TODO.md"], "allow_once")
        assert write["edits"] == [
            {"path": "TODO.md", "old": "", "new": "- Fix the checkout total\n"}
        ]

    delegated = sandbox.tail("--channel", "subagent")
    subagent = turns[2].get("subagent")
    assert [m["body"] for m in delegated] == (
        [subagent["prompt"], subagent["reply"]] if subagent else []
    )
    for answer in delegated[1:]:
        assert answer["meta"]["parent_session"] == expected["session_id"]
        tools = answer["trace"] and [step["tool"] for step in answer["trace"]]
        assert tools == (None if name in NO_SUBAGENT_TRACE else subagent["tools"])


def test_apx_is_not_logged_a_second_time(sandbox, play):
    rows = recording("apx/acp-wire.jsonl", sandbox)
    assert play([(row["from"], row["msg"]) for row in rows]) == ""
    assert sandbox.rows() == []
