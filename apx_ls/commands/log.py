"""`apx.log`: append one turn."""

import re
from typing import Any, TypedDict, get_args

from apx_ls import clock
from apx_ls.capture.recording import record
from apx_ls.commands.arguments import is_agent, is_name
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.log.channels import route
from apx_ls.log.ids import LAST_DAY
from apx_ls.log.steps import Step, StepStatus, read_step
from apx_ls.log.turn import Status, Turn
from apx_ls.shapes import argument, light_dataclass

_CHANNEL = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@light_dataclass
class Arguments:
    prompt: str | None = None
    reply: str | None = None
    agent: str | None = argument(default=None, check=is_agent)
    sender: str | None = argument(default=None, check=is_agent, name="from")
    runtime: str | None = argument(default=None, check=is_agent)
    channel: str | None = None
    trace: list[dict[str, Any]] | None = None
    session: str | None = argument(default=None, check=is_name)
    model: str | None = argument(default=None, check=is_name)
    usage: dict[str, Any] | None = None
    status: Status = "ok"
    error: str | None = None
    recalled: list[str] | None = None
    ts: str | None = None
    key: str | None = None


class Answer(TypedDict):
    ids: list[str]
    channel: str


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    recorded = record(call.log, turn_of(call, arguments), call.settings.log.tool_result_bytes)
    return Result({"ids": recorded.ids, "channel": recorded.channel})


def turn_of(call: Call, arguments: Arguments) -> Turn:
    turn = Turn(
        prompt=arguments.prompt,
        reply=arguments.reply,
        status=arguments.status,
        error=arguments.error,
        trace=None if arguments.trace is None else _steps(call, arguments.trace),
        agent=arguments.agent,
        sender=arguments.sender,
        runtime=arguments.runtime,
        channel=arguments.channel and arguments.channel.lower(),
        session=arguments.session,
        model=arguments.model,
        usage=arguments.usage,
        time=None if arguments.ts is None else _time(arguments.ts),
        key=arguments.key or None,
        reply_meta={"recalled": arguments.recalled},
    )
    _check(turn)
    return turn


def _check(turn: Turn) -> None:
    if not turn.prompt and not turn.finished:
        raise BadArgument("prompt", "give a prompt, a reply or both")
    if turn.channel is not None and not _CHANNEL.fullmatch(turn.channel):
        raise BadArgument("channel", "must be up to 64 letters, digits, `-` or `_`")
    if turn.trace and not turn.finished:
        raise BadArgument("trace", "belongs to a reply; give `reply` or a `status` with it")
    # A reply that gives a key takes its names from its prompt.
    if route(turn) == "a2a" and not (turn.key and turn.prompt is None):
        if not turn.sender:
            raise BadArgument("from", "is required on the a2a channel")
        if not (turn.agent or turn.runtime):
            raise BadArgument("agent", "must name the agent that `from` asked")
        if turn.sender == turn.responder:
            raise BadArgument("from", "must differ from `agent`")


def _steps(call: Call, given: list[dict[str, Any]]) -> list[Step]:
    if any(step.get("status") not in (None, *get_args(StepStatus)) for step in given):
        raise BadArgument("trace", "a step's status must be one of ok, failed, denied")
    steps = [read_step(step, at) for at, step in enumerate(given)]
    for step in steps:
        for paths in (step.get("reads", []), step.get("writes", [])):
            paths[:] = map(call.project.relative, paths)
        for edit in step.get("edits", ()):
            edit["path"] = call.project.relative(edit["path"])
    return steps


def _time(ts: str) -> int:
    try:
        time = clock.parse(ts)
    except (ValueError, OverflowError):
        raise BadArgument("ts", "must be an ISO time, such as 2026-09-21T09:00:00Z") from None
    if not 0 <= time < LAST_DAY * clock.DAY:
        raise BadArgument("ts", "must lie between 1970 and 2096")
    return time
