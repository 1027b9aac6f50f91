"""ACP frames, as `{"dir": …, "msg": …}` a line: every prompt is logged, and ends."""

from collections.abc import Callable

import orjson

from apx_ls import clock
from apx_ls.capture.acp.recorder import Recorder
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.subagents import with_subagents
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.values import Fields, frames_in, objects_at
from apx_ls.log.turn import Turn
from fuzzing.stage import FOLDER, Stage, assert_storable, recordings

_AGENT, _EDITOR = "agent_to_client", "client_to_agent"
_START = clock.parse("2026-09-21T23:59:59.990Z")
_PATCH = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


def seeds(stage: Stage) -> list[bytes]:
    recorded = [path.read_bytes().splitlines(True) for path in recordings("agents/*/wire.jsonl")]
    openings = [b"".join([line for line in lines if len(line) < 2000][:40]) for lines in recorded]
    return [_conversation(1), _conversation(2), *openings]


def check(stage: Stage, data: bytes) -> None:
    _record(stage, data, lambda turns: [*map(assert_storable, turns)])


def follow(stage: Stage, data: bytes) -> None:
    stage.clear()
    turns = _record(stage, data, lambda turns: merge(stage.log, turns, "acp", 256))
    bodies = {message.body for message in stage.logged()}
    assert {live.turn.prompt for live in turns} - {None, ""} <= bodies, "a prompt is missing"


def _record(stage: Stage, data: bytes, log: Callable[[list[Turn]], object]) -> list[LiveTurn]:
    turns: list[LiveTurn] = []

    def report(live: LiveTurn) -> None:
        turns.append(live)
        live.cwd = str(stage.project.root)  # Whatever the frames say, stay in the scratch folder.
        log(with_subagents(live, stage.project))

    recorder = Recorder("agent", FOLDER, report)
    for time, line in enumerate(stage.placed(data).split(b"\n"), _START):
        for sent in frames_in(line):
            for frame in objects_at(sent, "msg"):
                recorder.take(sent.get("dir") == _AGENT, frame, time)
    recorder.close(_START)
    assert all(live.over for live in turns), "a turn never ended"
    return turns


def _conversation(version: int) -> bytes:
    def call(side: str, method: str, result: Fields, **params: object) -> list[tuple[str, Fields]]:
        asked = {"id": method, "method": method, "params": {"sessionId": "s", **params}}
        other = _EDITOR if side == _AGENT else _AGENT
        return [(side, asked), (other, {"id": method, "result": result})]

    def update(kind: str, /, **fields: object) -> tuple[str, Fields]:
        return call(_AGENT, "session/update", {}, update={"sessionUpdate": kind, **fields})[0]

    words = {"type": "text", "text": "Fix it"}
    link = {"type": "resource_link", "uri": f"file://{FOLDER}/a.py"}
    file = {"type": "resource", "resource": {"uri": "file:///b%20c.py"}}
    edit = {"type": "diff", "path": f"{FOLDER}/a.py", "oldText": "a\nb\n", "newText": "a\nc\n"}
    patch = {"type": "diff", "changes": [{"path": "a.py"}], "patch": {"text": _PATCH}}
    shell = {
        "rawInput": {"command": ["make"]},
        "content": [{"type": "terminal", "terminalId": "t"}],
    }
    refusal = {"outcome": {"optionId": "no"}}
    options = [{"optionId": "no", "kind": "reject_once"}]
    ended = {"stopReason": "end_turn", "usage": {"inputTokens": 5}}
    asked, answered = call(_EDITOR, "session/prompt", ended, prompt=[words, link, file])
    frames = [
        *call(_EDITOR, "initialize", {"protocolVersion": version, "agentInfo": {"name": "big"}}),
        *call(_EDITOR, "session/new", {"sessionId": "s"}, cwd=FOLDER),
        asked,
        update("state_update", state="running"),
        update("tool_call", toolCallId="e", kind="edit", status="completed", content=[edit]),
        update("tool_call_content_chunk", toolCallId="e", content=patch),
        update("tool_call", toolCallId="x", kind="execute", locations=[{"path": "a"}], **shell),
        update("terminal_output_chunk", terminalId="t", data="b2s="),
        *call(_AGENT, "terminal/output", {"exitStatus": {"exitCode": 2}}, terminalId="t"),
        *call(_AGENT, "session/request_permission", refusal, options=options, title="Push?"),
        update("agent_message_chunk", content=words, _meta={"parentToolCallId": "x"}),
        update("subagent_update", sessionId="child"),
        update("session_message", recipientSessionId="child", content=[words]),
        update("agent_message_chunk", content=words, messageId="m"),
        answered if version == 1 else update("state_update", state="idle"),
    ]
    return b"".join(orjson.dumps({"dir": side, "msg": frame}) + b"\n" for side, frame in frames)
