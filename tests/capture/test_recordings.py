"""Real agents' files against the scripts that drove them, alone and beside the wire."""

import json
import os

import pytest
from capture import recordings, samples
from capture.reading import capture, messages, problems, transcript

from apx_ls.capture.acp.proxy import listen
from support import peers


def hear_wire(sandbox, agent):
    """Gives the proxy's listener the recorded frames, at their recorded times."""
    data = peers.fixture(f"agents/{agent}/wire.jsonl").read_bytes()
    rows = [
        *map(json.loads, recordings.moved(data, recordings.RECORDED_FOLDER, sandbox).splitlines())
    ]
    for connection in sorted({row["conn"] for row in rows}):
        pieces = [
            (row["dir"] == "agent_to_client", samples.lines([row["msg"]]), round(row["ts"] * 1000))
            for row in rows
            if row["conn"] == connection
        ]
        listen("agent", iter(pieces))


def check(sandbox, agent, wire):
    script = recordings.expected(agent)
    turns = script["turns"]
    logged = messages(sandbox, channel="runtime")
    assert {message["session"] for message in logged} == {script["session_id"]}
    assert [message["body"] for message in logged[::2]] == [turn["prompt"] for turn in turns]
    for reply, turn in zip(logged[1::2], turns, strict=True):
        absent = not wire and "wire only" in turn.get("note", "")
        assert reply["body"] == ("" if absent else turn["reply"])
        assert reply["meta"].get("status", "end_turn") == turn["stop"]
        assert reply["meta"].get("interim", []) == turn.get("interim", [])
        assert [step["tool"] for step in reply["trace"]] == turn["tools"]
        failed = [at for at, step in enumerate(reply["trace"]) if step["status"] != "ok"]
        assert failed == turn.get("failed_tool_indexes", [])
    assert logged[1]["meta"]["usage"] == {
        "input_tokens": 240,
        "output_tokens": 60,
        "cache_read_tokens": 0,
    }
    assert logged[1]["trace"][0]["reads"] == ["cart.py"]
    ran = logged[3]["trace"][0]
    assert (ran["command"], ran["result"]["exit_code"]) == ("sh check.sh", 1)
    if not agent.startswith("codex"):
        (wrote,) = logged[9]["trace"]
        made = {"path": "TODO.md", "old": "", "new": "- Fix the checkout total\n"}
        assert wrote["edits"] == [made | {"kind": "create"}]
        assert wrote.get("permission") == ("allow_once" if wire else None)
    delegated = messages(sandbox, channel="subagent")
    task = turns[2].get("subagent")
    assert [each["body"] for each in delegated] == ([task["prompt"], task["reply"]] if task else [])
    for answer in delegated[1:]:
        assert [step["tool"] for step in answer["trace"]] == task["tools"]
        assert answer["meta"]["parent_session"] == script["session_id"]


@pytest.mark.parametrize("agent", recordings.AGENTS)
def test_the_files_alone(inside, agent):
    files = recordings.install(inside, agent)
    before = [file.read_bytes() for file in files]
    capture(inside)
    check(inside, agent, wire=False)
    assert problems(inside) == []
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("first", ["file", "wire"])
@pytest.mark.parametrize("agent", recordings.AGENTS)
def test_both_routes_give_each_turn_once(inside, agent, first):
    recordings.install(inside, agent)
    if first == "file":
        capture(inside)
    hear_wire(inside, agent)
    capture(inside)
    check(inside, agent, wire=True)
    rows = inside.rows()
    for cache in inside.apx_home.glob("projects/*/apx-ls/capture/*/*.json"):
        cache.unlink()
    assert capture(inside) == 0
    assert inside.rows() == rows


def test_public_claude_code_files(inside):
    source = peers.fixture("public/claude-code")
    for file in source.rglob("*.jsonl"):
        data = file.read_bytes()
        for folder in ("/src/experiments/claude_p", "/home/synthetic/async-fixture", "/tmp"):
            data = data.replace(f'"{folder}'.encode(), f'"{inside.project.as_posix()}'.encode())
        samples.write(
            inside.home / ".claude/projects/p" / file.relative_to(source), data, old=False
        )
    assert capture(inside) == 7
    assert problems(inside) == []
    logged = [(m["body"][:22], [s["status"] for s in m["trace"] or []]) for m in messages(inside)]
    assert logged == [
        ("Hello Claude! Can you ", []),
        ("I'd be happy to help y", []),
        ("Great! Can you also sh", []),
        ("Perfect! I've created ", ["ok"]),
        ("Can you run that examp", []),
        ("Perfect! As you can se", ["ok"]),
        ("This is really helpful", []),
        ("Search if claude -p ca", []),
        (
            "Based on my own contex",
            ["denied", "ok", "ok", *["denied"] * 3, "ok", "denied", "denied"],
        ),
        ("Spawn a coverage analy", []),
        ("Analyze the coverage g", []),
        ("Coverage analysis comp", []),
        ("Coverage report receiv", ["ok", "ok"]),
    ]


def test_public_copilot_files(inside):
    folder = samples.copilot(inside)[0].parent
    for name in (
        "test-vscode-chat.json",
        "vscode_chat_0_47_0.jsonl",
        "vscode_chat_0_47_0_v5.jsonl",
    ):
        data = peers.fixture(f"public/copilot-chat/{name}").read_bytes()
        samples.write(
            folder / name, data.replace(b"/c:/project", inside.project.as_posix().encode())
        )
    capture(inside)
    text = transcript(inside)
    assert text.split("\n")[:11] == [
        "user: Refactor the auth module to use JWT tokens",
        "  (I'll start by reading the auth configuration.)",
        "  (Now I'll create the JWT utility module.)",
        "  (Created `src/jwt.ts` with JWT sign and verify functions.)",
        "  - ok read_file",
        "  - ok grep_search",
        "  - ok create_file src/jwt.ts ''>\"import jwt from 'jsonwebtoken';\\nexport function "
        'signToken(payload: object) { return jwt.sign(payload, process.env.SECRET); }"',
        "  - failed run_in_terminal npm test",
        "  - ok replace_string_in_file",
        "copilot [claude-opus-4.6]: Fixed the import path. The auth module now uses JWT tokens.",
        "user: Now add refresh token support",
    ]
    assert "copilot [cancelled, auto]:\nuser: fix the failing login bug" in text
    assert "- failed replace_string_in_file" not in text and "src/auth.rs" in text
    assert text.endswith("for fixture only\ncopilot [claude-haiku-4.5, 26412+191]:")
    # The fixtures' first lines are comments that VS Code did not write.
    assert [line.rpartition(os.sep)[2] for line in sorted(problems(inside))] == [
        "vscode_chat_0_47_0.jsonl:1: unknown type None",
        "vscode_chat_0_47_0_v5.jsonl:1: unknown type None",
    ]
