"""Copilot CLI's tool calls, and what a person said in answer to one."""

import re

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.values import Fields, at, decoded, text_at

_EXIT = re.compile(r"<[^<>\n]*(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z")
_ANSWER = re.compile(r"User (?:responded|selected)[^:\n]*:(.*)", re.DOTALL)
_REJECTED = "The user rejected"
_FEEDBACK = re.compile(r"User feedback:(.*)", re.DOTALL | re.IGNORECASE)


def call(draft: Draft, data: Fields) -> None:
    tool, args = text_at(data, "toolName"), decoded(data.get("arguments"))
    if tool == "exit_plan_mode":
        draft.remark(text_at(args, "summary"))
    elif tool == "ask_user":
        draft.remark(_question(args))
    draft.call(text_at(data, "toolCallId"), tool, args)


def complete(draft: Draft, step: Fields, data: Fields, time: int) -> None:
    """A command that failed is still a `success`."""
    output, error = text_at(data, "result", "content"), text_at(data, "error", "message")
    code = at(data, "shellExecution", "exitCode")
    if code is None and "command" in step and (stated := _EXIT.search(output[-200:])):
        code = int(stated[1])
    if at(data, "error", "code") in ("denied", "rejected") or error.startswith(_REJECTED):
        settle(step, error, "denied")
    else:
        settle(step, error or output, "ok" if data.get("success") else "failed", code)
    if not draft.status:
        draft.touch(time)
    if step["tool"] == "ask_user" and (answer := _ANSWER.match(output)):
        draft.hear(step["id"], answer[1], time, _question(step["args"]))
    elif step["status"] == "denied" or step["tool"] == "exit_plan_mode":
        for comment in _FEEDBACK.findall(error or output):
            draft.hear(step["id"], comment, time)


def _question(args: object) -> str:
    return text_at(args, "question") or text_at(args, "message")
