"""An agent's permission requests: what each asks for, and putting them to the person."""

import asyncio
import re
import threading
from concurrent.futures import Future
from contextlib import suppress

import orjson
from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse

from apx_ls.agents.caller import Person, Request
from apx_ls.apc.project import Project
from apx_ls.blame.line_diff import ended, hunk_lines
from apx_ls.capture.acp.tool_calls import ToolCall
from apx_ls.capture.values import text_at
from apx_ls.log.steps import changed_paths
from apx_ls.views.escape import one_line

_MOST_SHOWN = 2000

# The least that can be granted comes first, where a hasty Enter lands.
_ORDER = {"allow_once": 0, "reject_once": 1, "allow_always": 2}
_SESSION = re.compile(r"\b(?:for|in|during) (?:this |the )?session\b", re.IGNORECASE)
_NOT_ALWAYS = ("copilot", "Always allow")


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


def truly_named(option: PermissionOption, agent: str) -> PermissionOption:
    """An agent keeps a grant for its session in memory, and it is started anew for each turn."""
    name = "Allow for this session" if (agent, option.name) == _NOT_ALWAYS else option.name
    return option.model_copy(update={"name": _SESSION.sub("for this turn", name)})


async def decide(
    person: Person, question: str, options: list[PermissionOption], withdrawn: asyncio.Event
) -> RequestPermissionResponse:
    ordered = sorted(options, key=lambda option: _ORDER.get(option.kind, len(_ORDER)))
    named: dict[str, PermissionOption] = {}
    for offered in ordered:
        name = one_line(offered.name)
        named[f"{name} ({offered.kind})" if name in named else name] = offered
    ending = asyncio.ensure_future(withdrawn.wait())
    asking = ending if withdrawn.is_set() else _asked(person, question, list(named))
    try:
        await asyncio.wait([asking, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ending.cancel()
        if isinstance(question, Request):
            question.withdrawn.set()
    cancelled = DeniedOutcome(outcome="cancelled")
    if withdrawn.is_set():
        return RequestPermissionResponse(outcome=cancelled)
    chosen = named.get(str(asking.result()))
    # A silence must not become a standing rule, as `reject_always` would.
    option = chosen or next((each for each in ordered if each.kind == "reject_once"), None)
    return RequestPermissionResponse(
        outcome=AllowedOutcome(outcome="selected", option_id=option.option_id)
        if option
        else cancelled,
        field_meta=None if chosen else {"unanswered": True},
    )


def _asked(person: Person, question: str, options: list[str]) -> "asyncio.Future[object]":
    """On a daemon thread, since a question that is never answered must not delay the exit."""
    answer: Future[object] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        chosen = None
        with suppress(Exception):  # Whatever keeps the person from answering is a refusal.
            chosen = person.ask(question, options)
        answer.set_result(chosen)

    threading.Thread(target=ask, daemon=True).start()
    return asyncio.wrap_future(answer)
