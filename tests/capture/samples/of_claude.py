"""A conversation with Claude Code."""

from itertools import count

from capture.samples.files import START

from apx_ls import clock


class Claude:
    """Makes rows a second apart."""

    def __init__(self, sandbox, session="s1", start=START, cwd=None):
        self.path = sandbox.home / ".claude" / "projects" / "slug" / f"{session}.jsonl"
        self.session, self.cwd, self.times = (
            session,
            str(cwd or sandbox.project),
            count(start, 1000),
        )

    def row(self, kind, **fields):
        time = next(self.times)
        shared = {"sessionId": self.session, "cwd": self.cwd, "timestamp": clock.stamp(time)}
        return {"type": kind, "uuid": f"{self.session}-{time}", **shared, **fields}

    def user(self, content, **fields):
        return self.row("user", message={"role": "user", "content": content}, **fields)

    def model(self, block, stop=None, response=None, model="opus", **fields):
        usage = {"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": 5}
        message = {"model": model, "content": [block], "stop_reason": stop, "usage": usage}
        row = self.row("assistant", message=message, **fields)
        message["id"] = response or row["uuid"]
        return row

    def says(self, text, stop="end_turn", **fields):
        return self.model({"type": "text", "text": text}, stop, **fields)

    def calls(self, call, tool, args, **fields):
        return self.model({"type": "tool_use", "id": call, "name": tool, "input": args}, **fields)

    def result(self, call, text, error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": error}
        return self.user([block], **fields)

    def turn(self, prompt, reply):
        return [self.user(prompt), self.says(reply)]

    def worked(self, prompt, reply, call="toolu_1"):
        ran = [self.user(prompt), self.calls(call, "Bash", {"command": "ls"})]
        return [*ran, self.result(call, "a.py"), self.says(reply)]


def claude(sandbox):
    c = Claude(sandbox)
    edit = {"file_path": f"{sandbox.project}/cart.py", "old_string": "a", "new_string": "b"}
    opened = {"type": "text", "text": "<ide_opened_file>cart.py</ide_opened_file>"}
    queued = {"type": "queued_command", "prompt": "and the docs"}
    return c.path, [
        {"type": "summary", "summary": "Earlier work"},
        c.user("<local-command-caveat>Caveat</local-command-caveat>", isMeta=True),
        c.user("<command-name>/model</command-name><command-args></command-args>"),
        c.user("<local-command-stdout>Set model</local-command-stdout>"),
        c.user([opened, {"type": "text", "text": "Fix the café total"}]),
        c.says("Looking.", None, response="m1"),
        c.calls("t1", "Read", {"file_path": "cart.py"}, response="m1"),
        c.calls("t2", "Bash", {"command": "pytest"}, response="m1"),
        c.result("t2", "Exit code 1\n1 failed", error=True),
        c.result("t1", [{"type": "text", "text": "a"}]),
        c.calls("t3", "Edit", edit),
        c.result("t3", "Updated"),
        c.says("Fixed.", None),
        c.row("system", subtype="compact_boundary"),
        c.user("This session is being continued", isCompactSummary=True),
        c.user(
            "<command-message>go</command-message><command-name>/review</command-name>\n<command-args>cart</command-args>"
        ),
        c.user("The command's own text", isMeta=True),
        c.calls("t4", "Write", {"file_path": "notes.md", "content": "n"}),
        c.result("t4", "The user doesn't want to proceed with this tool use.", error=True),
        c.user([{"type": "text", "text": "[Request interrupted by user for tool use]"}]),
        c.says("No response requested.", model="<synthetic>"),
        c.user("continue"),
        c.says("API Error: 529", model="<synthetic>", isApiErrorMessage=True),
        c.user("continue"),
        c.calls("t5", "Grep", {"pattern": "x"}),
        c.row("attachment", attachment=queued),
        c.result("t5", "none"),
        c.says("First try."),
        c.user("Stop hook feedback: lint fails", isMeta=True),
        c.says("Started the build."),
        c.user("<task-notification>done</task-notification>"),
        c.says("The build passed."),
    ]
