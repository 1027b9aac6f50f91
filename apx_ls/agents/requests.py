"""What an agent asks permission for, in a line and in full."""

import threading

import orjson

from apx_ls.agents.caller import Request
from apx_ls.apc.project import Project
from apx_ls.capture.acp.calls import ToolCall
from apx_ls.capture.fields import text_at
from apx_ls.evidence.unified import ended, hunk_lines
from apx_ls.ledger.steps import changed_paths
from apx_ls.views.inert import one_line

_MOST_SHOWN = 2000


def question_about(call: ToolCall, agent: str, project: Project) -> Request:
    paths = changed_paths(call.as_step({}, project.relative) | {"status": "ok"})
    if command := call.command:
        wish, subject, detail, language = f"run: {command}", "run a command", command, "sh"
    elif change := _change(call, project):
        wish = subject = f"change {', '.join(paths)}" if paths else f"use {call.tool}"
        detail, language = change, "diff"
    else:
        subject = f"change {', '.join(paths)}" if paths else f"use {call.tool}"
        wish = subject + f": {call.title}" * (call.title != call.tool)
        given = call.fields.get("rawInput")
        detail = orjson.dumps(given, option=orjson.OPT_INDENT_2).decode() if given else call.title
        language = "json" if given else ""
    unseen = f" (and {len(wish) - _MOST_SHOWN:,} more characters)" * (len(wish) > _MOST_SHOWN)
    # Editors turn [text](target) in a question into a link.
    shown = wish[:_MOST_SHOWN].replace("\n", "␤").replace("](", "] (")
    request = Request(f"{agent} asks to {one_line(shown, 2 * _MOST_SHOWN)}{unseen}")
    request.subject, request.detail = f"{agent} asks to {subject}", detail
    request.language, request.withdrawn = language, threading.Event()
    return request


def _change(call: ToolCall, project: Project) -> str:
    # Copilot CLI's own patch has the lines around the change, which its diff lacks.
    if "\n@@ " in (patch := text_at(call.fields, "rawInput", "diff")):
        return patch[patch.index("\n@@ ") + 1 :].rstrip("\n")
    lines = []
    for diff in call.diffs:
        if path := text_at(diff, "path"):
            old, new = (ended(text_at(diff, side)) for side in ("oldText", "newText"))
            lines += [f"+++ {project.relative(path)}"] * (len(call.diffs) > 1)
            lines += hunk_lines(old, new)
        else:
            lines += text_at(diff, "patch", "text").splitlines()
    return "\n".join(lines)
