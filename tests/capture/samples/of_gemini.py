"""A conversation with Gemini CLI, and one with Qwen Code."""

import os
from itertools import count

from capture.samples.files import START, write

from apx_ls import clock


def gemini(sandbox):
    folder = sandbox.home / ".gemini" / "tmp" / "shop"
    write(folder / ".project_root", os.fsencode(sandbox.project))
    times = count(START, 1000)

    def message(name, kind, content, **fields):
        stamp = clock.stamp(next(times))
        return {"id": name, "timestamp": stamp, "type": kind, "content": content, **fields}

    def said(name, text):
        return message(name, "gemini", text, model="flash", tokens={"input": 10, "output": 5})

    def call(status, **fields):
        args = {"command": "pytest"}
        return [{"id": "c1", "name": "run_shell_command", "args": args, "status": status, **fields}]

    response = [{"functionResponse": {"response": {"output": "Output: no\nExit Code: 2"}}}]
    attached = [{"text": "Test @a.py"}, {"text": "\n--- Content from referenced files ---"}]
    return folder / "chats" / "session-1.jsonl", [
        {"sessionId": "g1", "projectHash": "0" * 64, "startTime": clock.stamp(START)},
        message("x", "user", [{"text": "<session_context>setup</session_context>"}]),
        message("u1", "user", [*attached, {"text": "the file"}]),
        {"$set": {"lastUpdated": clock.stamp(START)}},
        (first := said("g1", "Running.")),
        first | {"toolCalls": call("scheduled")},
        first | {"toolCalls": call("success", result=response)},
        message("r1", "user", response),
        said("g2", "It fails."),
        message("s1", "user", [{"text": "<state_snapshot>so far</state_snapshot>"}]),
        message("s2", "gemini", [{"text": "Got it."}]),
        message("s3", "user", [*attached, {"text": "the file"}]),
        message("s4", "gemini", [{"text": "It fails."}]),
        {"$patch": {"removeIds": ["u1", "g1", "r1", "g2"]}},
        message("u2", "user", [{"text": "Test @a.py"}]),
        message("e1", "error", "Quota exceeded"),
        message("u3", "user", "Never mind"),
        {"$rewindTo": "u3"},
    ]


def qwen(sandbox):
    times = count(START, 1000)

    def row(kind, *parts, **fields):
        time = next(times)
        shared = {"sessionId": "q1", "cwd": str(sandbox.project), "timestamp": clock.stamp(time)}
        return {"uuid": str(time), "type": kind, "message": {"parts": parts}, **shared, **fields}

    usage = {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}, "model": "q"}
    args = {"file_path": "cart.py", "old_string": "a", "new_string": "b"}
    call = {"functionCall": {"id": "c1", "name": "edit", "args": args}}
    return sandbox.home / ".qwen" / "projects" / "slug" / "chats" / "q1.jsonl", [
        row("user", {"text": "Fix it"}),
        row("assistant", {"text": "hm", "thought": True}, {"text": "Editing."}, call, **usage),
        row("tool_result", {"functionResponse": {"id": "c1", "response": {"output": "ok"}}}),
        row("assistant", {"text": "Fixed."}, **usage),
        row("system", subtype="branch_checkpoint"),
        row("user", {"text": "Explain"}),
        row("assistant", {"text": "It beg"}),
        row("user", {"text": "Stop"}),
        row("assistant", {"text": "Stopped."}, **usage),
        row("system", subtype="branch_checkpoint"),
    ]
