"""`apx.send`: one agent writes to another, which answers with the pair's history."""

from apx_ls.agents.ask import ask_model, ask_runtime
from apx_ls.agents.model import Model, choose_model
from apx_ls.agents.programs import Program, choose_program, runtime_name, runtimes
from apx_ls.apc.agents import Agent, agent_slugs, find_agent
from apx_ls.commands.arguments import is_agent
from apx_ls.commands.call import Call, Result
from apx_ls.commands.prompting import (
    Answer,
    answered,
    has_words,
    model_argument,
    runtime_argument,
    timeout_argument,
)
from apx_ls.errors import ApxError, BadArgument
from apx_ls.log.channels import thread_name
from apx_ls.log.turn import Turn
from apx_ls.recall.history import read_history
from apx_ls.shapes import argument, light_dataclass


@light_dataclass
class Arguments:
    sender: str = argument(
        "Who speaks.", check=is_agent, name="from", metavar="FROM", positional=True
    )
    to: str = argument("Who is spoken to.", check=is_agent, metavar="TO", positional=True)
    body: str = argument(check=has_words)
    model: str | None = model_argument()
    runtime: str | None = runtime_argument()
    timeout: float | None = timeout_argument()


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    sender, _ = _addressed(call, arguments.sender)
    peer, agent = _addressed(call, arguments.to)
    if peer == sender:
        raise BadArgument("to", "is the sender; name another agent")
    if agent:
        engine = _engine_of(call, agent, arguments)
    elif runtime := runtime_name(call.settings, peer.partition(":")[0]):
        engine = choose_program(call.settings, runtime)
    else:
        known = ", ".join([*agent_slugs(call.project), *runtimes(call.settings)])
        raise BadArgument("to", f"{peer!r:.60} is no project agent or runtime; use {known}")
    turn = Turn(prompt=arguments.body, sender=sender, agent=peer)
    history = read_history(call.log, thread_name(sender, peer))
    if isinstance(engine, Model):
        return answered(ask_model(call, turn, agent, history, engine))
    return answered(ask_runtime(call, turn, agent, history, engine, arguments.timeout))


def _addressed(call: Call, address: str) -> tuple[str, Agent | None]:
    """Its name in the log. As in APX, `codex:perf` is codex, in a thread of its own."""
    name, colon, topic = address.partition(":")
    agent = find_agent(call.project, name)
    return (agent.slug if agent else name) + colon + topic, agent


def _engine_of(call: Call, agent: Agent, arguments: Arguments) -> Model | Program:
    """A project agent speaks through the runtime named, else the model, else the usual runtime."""
    if arguments.runtime:
        return choose_program(call.settings, arguments.runtime)
    try:
        return choose_model(call.settings.model, arguments.model or agent.model)
    except ApxError as no_model:
        try:
            return choose_program(call.settings, None)
        except ApxError as no_runtime:
            raise ApxError(
                f"{no_model} Or use a coding agent: {no_runtime}", **no_model.data
            ) from None
