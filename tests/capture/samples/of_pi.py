"""A conversation with pi."""

from itertools import count

from capture.samples.files import START

from apx_ls import clock


def pi(sandbox):
    times = count(START, 1000)

    def row(kind, **fields):
        time = next(times)
        return {"type": kind, "id": f"e{time}", "timestamp": clock.stamp(time), **fields}

    def message(role, *content, **fields):
        blocks = [{"type": "text", "text": it} if isinstance(it, str) else it for it in content]
        return row("message", message={"role": role, "content": blocks, **fields})

    def says(stop, *content, **fields):
        usage = {"input": 6, "cacheRead": 4, "output": 5}
        return message("assistant", *content, stopReason=stop, model="m", usage=usage, **fields)

    def call(name, tool, **args):
        return {"type": "toolCall", "id": name, "name": tool, "arguments": args}

    edit = call("c1", "edit", path="cart.py", edits=[{"oldText": "a", "newText": "b"}])
    skill = '<skill name="tax" location="/s.md">\nIts text\n</skill>\n\nfor books'
    return sandbox.home / ".pi" / "agent" / "sessions" / "slug" / "1_i1.jsonl", [
        row("session", id="i1", cwd=str(sandbox.project)),
        row("custom_message", content="A hook's context"),
        message("user", '<file name="/a.py">\nx\n</file>\nFix it'),
        says("error", errorMessage="Overloaded"),
        says("toolUse", "Editing.", edit, call("c2", "bash", command="make")),
        message("toolResult", "Done", toolCallId="c1", details={"patch": "@@ -4 +4 @@\n-a\n+b\n"}),
        message("toolResult", "Command exited with code 2", toolCallId="c2", isError=True),
        says("stop", {"type": "thinking", "thinking": "hm"}, "Fixed."),
        row("session_info", name="Rounding"),
        row("compaction", summary="So far"),
        message("bashExecution", command="ls"),
        message("user", skill),
        says("aborted", "It beg"),
        row("custom_message", content="The build is over"),
        says("stop", "It built."),
    ]
