"""A conversation with Cursor."""

import re

STAMP = "<timestamp>Sunday, Mar 1, 2026, 6:59 PM (UTC-5)</timestamp>\n"
ENDED = {"type": "turn_ended", "status": "success"}


def transcript_of(sandbox, session, folder=None):
    slug = "-".join(re.findall("[A-Za-z0-9]+", str(folder or sandbox.project)))
    project = sandbox.home / ".cursor" / "projects" / slug
    return project / "agent-transcripts" / session / f"{session}.jsonl"


def row(role, *content):
    blocks = [{"type": "text", "text": it} if isinstance(it, str) else it for it in content]
    return {"role": role, "message": {"content": blocks}}


def asks(prompt, stamp=STAMP):
    return row("user", f"{stamp}<user_query>\n{prompt}\n</user_query>")


def call(tool, **args):
    return {"type": "tool_use", "name": tool, "input": args}


def cursor(sandbox):
    edit = call("StrReplace", path="cart.py", old_string="a", new_string="b")
    return transcript_of(sandbox, "u1"), [
        asks("Fix it"),
        row("assistant", "Editing.\n\n[REDACTED]", edit, call("Write", path="n.py", contents="n")),
        row("user", "<dynamic_tools>Some tools</dynamic_tools>"),
        asks("Fix it"),
        row("assistant", "[REDACTED]", call("Shell", command="make")),
        row("assistant", "Fixed."),
        asks("Perform any necessary follow-up actions in response to it"),
        row("assistant", "It built."),
        ENDED,
        asks("Fix it"),
        {"type": "turn_ended", "status": "error", "error": "Quota"},
    ]
