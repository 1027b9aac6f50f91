"""A question put to a model or to a coding agent, with its context, from prompt to logged reply."""

import os
from contextlib import suppress

from attrs import evolve

from apx_ls.agents.caller import Caller
from apx_ls.agents.compaction import compact, is_long
from apx_ls.agents.exchange import Exchange
from apx_ls.agents.failures import failure
from apx_ls.agents.model import Model, ModelReply, choose_model
from apx_ls.agents.programs import Program, runtime_name
from apx_ls.apc.agents import Agent
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.subagents import with_subagents
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.log.turn import Turn
from apx_ls.recall.context import Context, briefing, build_context
from apx_ls.recall.history import History

_OUTCOME = ("reply", "status", "error", "trace", "interim", "interim_at", "model", "usage")


def ask_model(
    caller: Caller, turn: Turn, agent: Agent | None, history: History, model: Model
) -> Message:
    brief = briefing(caller.log.project, agent, turn.sender)
    exchange = Exchange(caller, turn)
    turn, answer = exchange.turn, ModelReply()
    exchange.so_far = lambda: model.text(answer)

    async def work() -> None:
        turn.trace, turn.model = [], model.name
        exchange.show()
        context = await _context(exchange, brief, history, model)
        caller.frontend.progress(f"Asking {model.name}")
        try:
            await model.ask(context.for_model(_request(turn)), answer, caller.frontend.progress)
        finally:
            turn.reply, turn.usage = model.text(answer).strip(), answer.usage
            turn.model = answer.model or model.name

    return exchange.run(work)


def ask_runtime(
    caller: Caller,
    turn: Turn,
    agent: Agent | None,
    history: History,
    program: Program,
    timeout: float | None = None,
) -> Message:
    brief = briefing(caller.log.project, agent, turn.sender)
    is_new = not (turn.session or turn.sender)
    # Until the agent names it. Without a name, all of a day's failed starts are one conversation.
    name = f"run-{os.urandom(5).hex()}" if is_new else turn.session
    exchange = Exchange(caller, evolve(turn, runtime=program.name, session=name))
    turn = exchange.turn
    # A peer starts afresh for each message: its own session would replay its tools' output.
    continues = runtime_name(caller.settings, history.last("runtime")) == program.name
    earlier = _own_session(history) if continues and not turn.sender else None

    async def work() -> None:
        if not is_new:
            exchange.show()
        caller.frontend.progress(f"Starting {program.name}")
        from apx_ls.agents.client import AgentClient  # The SDK is slow to import.

        client = AgentClient(caller, program, timeout or caller.settings.run.timeout_seconds)
        await exchange.resources.enter_async_context(client.running())
        session = await client.open_session(earlier)
        _join(exchange, session, is_new)
        lacking = history.unknown_to(session) if session == earlier else None
        context = await _context(exchange, brief, history, None, lacking)
        caller.frontend.progress(f"{program.name} is working")
        exchange.so_far = lambda: "".join(live.draft() for live in client.turns[:1])
        try:
            await client.prompt(session, context.for_runtime(_request(turn)))
        finally:
            _take_outcome(exchange, client.turns)
        if turn.status == "failed":
            raise ApxError(failure(program.name, turn.error or "it gave no cause"))
        if turn.status == "ok" and not (turn.reply or turn.trace or turn.interim):
            raise ApxError(f"{program.name} gave an empty answer. Try again.")

    return exchange.run(work)


async def _context(
    exchange: Exchange,
    brief: str,
    history: History,
    model: Model | None,
    lacking: list[Message] | None = None,
) -> Context:
    """With `lacking`, the agent has the rest of the conversation itself."""
    caller = exchange.caller
    if is_long(history) and lacking is None:
        with suppress(ApxError):  # Without a summary the history is cut, and says so.
            history = await compact(caller, model or choose_model(caller.settings.model), history)
    context = build_context(caller, exchange.turn, brief, history, lacking)
    exchange.turn.reply_meta["recalled"] = context.recalled
    return context


def _request(turn: Turn) -> str:
    return f"From {turn.sender}:\n\n{turn.prompt}" if turn.sender else turn.prompt or ""


def _own_session(history: History) -> str:
    """The agent's id for the conversation, which differs from ours once it has had to restart."""
    return history.last("runtime_session_id") or history.session


def _join(exchange: Exchange, session: str, is_new: bool) -> None:
    """Name the agent's session on the prompt: that is how its own files are known to repeat it."""
    turn = exchange.turn
    if is_new:
        turn.session = session
        exchange.amend_prompt({"session_id": session})
        exchange.show()
    elif session != turn.session:
        exchange.amend_prompt({"runtime_session_id": session})


def _take_outcome(exchange: Exchange, recorded: list[LiveTurn]) -> None:
    project = exchange.caller.log.project
    for outcome in (turn for live in recorded for turn in with_subagents(live, project)):
        if outcome.parent_session:
            exchange.subagents.append(outcome)
        else:
            for field in _OUTCOME:
                setattr(exchange.turn, field, getattr(outcome, field))
