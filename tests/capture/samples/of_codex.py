"""Conversations with Codex."""

import json
from itertools import count

from capture.samples.files import PATCH, START

from apx_ls import clock


def codex(sandbox, session="019c0000-0001-7000", **about):
    """In the format before items, which the recordings do not have."""
    times = count(START, 1000)

    def row(kind, **payload):
        return {"timestamp": clock.stamp(next(times)), "type": kind, "payload": payload}

    def event(kind, **fields):
        return row("event_msg", type=kind, **fields)

    shell = json.dumps({"command": ["bash", "-lc", "make test"]})
    failure = json.dumps({"output": "boom", "metadata": {"exit_code": 2}})
    used = {"input_tokens": 10, "output_tokens": 5}
    tokens = {"last_token_usage": used, "total_token_usage": used}
    folder = sandbox.home / ".codex" / "sessions" / "2026" / "03" / "01"
    return folder / f"rollout-{session}.jsonl", [
        row("session_meta", id=session, cwd=str(sandbox.project), **about),
        event("task_started", turn_id="019c0000-0002-7000"),
        row("response_item", type="message", role="user", content=[{"text": "<environment>"}]),
        row("turn_context", model="gpt", cwd=str(sandbox.project / "src")),
        event("user_message", message="# Context from my IDE\n## My request for Codex:\nFix it\n"),
        event("agent_message", message="Patching."),
        row(
            "response_item", type="custom_tool_call", call_id="c1", name="apply_patch", input=PATCH
        ),
        row("response_item", type="custom_tool_call_output", call_id="c1", output="Success."),
        row("response_item", type="function_call", call_id="c2", name="shell", arguments=shell),
        row("response_item", type="function_call_output", call_id="c2", output=failure),
        event("token_count", info=tokens),
        event("token_count", info=tokens),
        event("agent_message", message="Patched, but tests fail."),
        event("task_complete"),
        event("task_started", turn_id="019c0000-0003-7000"),
        event("user_message", message="Again"),
        event("task_complete", error={"message": "Usage limit"}),
    ]


class Rollout:
    """Makes records a second apart."""

    def __init__(self, sandbox, session="019c0000-0001-7000", start=START, step=1000):
        self.path = sandbox.home / ".codex/sessions/2026/03/01" / f"rollout-{session}.jsonl"
        self.session, self.cwd, self.times = session, str(sandbox.project), count(start, step)

    def row(self, kind, **payload):
        return {"timestamp": clock.stamp(next(self.times)), "type": kind, "payload": payload}

    def about(self, **fields):
        return self.row("session_meta", id=self.session, cwd=self.cwd, **fields)

    def event(self, kind, **fields):
        return self.row("event_msg", type=kind, **fields)

    def item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind, **fields})

    def sent(self, role, *texts):
        content = [{"text": text} for text in texts]
        return self.row("response_item", type="message", role=role, content=content)

    def call(self, call, name, args, output, *between):
        """`between` are the fields of the items that come before the output."""
        given = {"input": args} if isinstance(args, str) else {"arguments": json.dumps(args)}
        return [
            self.row("response_item", type="function_call", call_id=call, name=name, **given),
            *(self.item(**fields) for fields in between),
            self.row("response_item", type="function_call_output", call_id=call, output=output),
        ]

    def turn(self, name, prompt, reply, **started):
        return [
            self.event("task_started", turn_id=name, **started),
            self.event("user_message", message=prompt),
            self.event("agent_message", message=reply),
            self.event("task_complete"),
        ]


def codex_scripts(sandbox):
    """In code mode, where the model's only tool runs a script."""
    r = Rollout(sandbox, "scripts")
    done, failed = "Script completed\nOutput:\n", "Script failed\nOutput:\nScript error:\n"
    patching = f"await tools.apply_patch({json.dumps(PATCH)})"
    changes = {
        "cart.py": {"type": "update", "unified_diff": "@@ -4,2 +4,2 @@\n keep\n-x\n+y\n"},
        "new.py": {"type": "add", "content": "n\n"},
    }
    changed = {"kind": "FileChange", "id": "e1", "changes": changes}
    ran = {"kind": "CommandExecution", "id": "e2", "command": ["sh", "-c", "make"], "exit_code": 2}
    looked = {"kind": "McpToolCall", "id": "e3", "server": "db", "tool": "get", "status": "failed"}
    used = {"input_tokens": 10, "cached_input_tokens": 4, "output_tokens": 5}
    asked = {"questions": [{"id": "q", "question": "Round how?"}]}
    answer = json.dumps({"answers": {"q": {"answers": ["Up", "user_note: to cents"]}}})
    return r.path, [
        r.about(history_mode="paginated", cli_version="9.1", git={"branch": "tax"}),
        r.event("task_started", turn_id="t1"),
        r.row("turn_context", model="gpt"),
        r.sent("user", "Fix it"),
        r.item("UserMessage", content=[{"text": "Fix it"}]),
        r.item("AgentMessage", content=[{"text": "Patching."}], phase="commentary"),
        *r.call("c1", "exec", patching, failed + "apply_patch verification failed: no such line"),
        *r.call("c2", "exec", "…", done, changed, ran, looked),
        *r.call("c3", "exec", "nonsense(", failed + "SyntaxError"),
        *r.call("c4", "request_user_input", asked, answer),
        r.row("token_usage_record", response_id="r1", usage=used),
        r.event("token_count", info={"last_token_usage": used, "total_token_usage": used}),
        r.item("AgentMessage", content=[{"text": "Fixed."}]),
        r.event("task_complete"),
        r.event("thread_name_updated", thread_name="Rounding"),
        r.event("task_started", turn_id="t2"),
        r.item("CommandExecution", id="u1", command=["ls"], source="user_shell"),
        r.event("task_complete"),
        r.event("task_started", turn_id="t3"),
        r.sent("user", "<codex_internal_context>Go on</codex_internal_context>"),
        r.item("AgentMessage", content=[{"text": "The goal is met."}]),
        r.event("task_complete"),
        r.event("task_started", turn_id="t4"),
        r.item("UserMessage", content=[{"text": "Test"}]),
        *r.call("c5", "exec_command", {"cmd": "pytest"}, "Process running with session ID 7\n"),
        *r.call("c6", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nF"),
        r.event("turn_aborted"),
    ]
