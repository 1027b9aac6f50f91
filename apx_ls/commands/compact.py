"""`apx.compact`: summarise a conversation's older speech now."""

import asyncio
from typing import TypedDict

from apx_ls.agents.caller import unless_cancelled
from apx_ls.agents.compaction import compact
from apx_ls.agents.exchange import without_keys
from apx_ls.agents.model import choose_model
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.commands.prompting import model_argument
from apx_ls.errors import ApxError, BadArgument
from apx_ls.log.channels import thread_name
from apx_ls.log.message import MessageJson
from apx_ls.recall.history import read_history
from apx_ls.shapes import argument, light_dataclass


@light_dataclass
class Arguments:
    session: str | None = argument("A conversation.", default=None, check=is_name, metavar="ID")
    thread: str | None = argument(
        "A thread between two agents.", default=None, check=is_name, metavar="A~B"
    )
    model: str | None = model_argument()


class Answer(TypedDict):
    message: MessageJson | None


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    if bool(arguments.session) == bool(arguments.thread):
        raise BadArgument("session", "give either a session or a thread")
    name = arguments.session or arguments.thread or ""
    history = read_history(call.log, thread_name(*name.split("~")) if "~" in name else name)
    if not history.speech:
        problem = f"{name!r:.60} has no speech to summarise; `apx-ls sessions` lists conversations"
        raise BadArgument("session" if arguments.session else "thread", problem)
    model = choose_model(call.settings.model, arguments.model)
    try:
        summary = asyncio.run(
            unless_cancelled(call.frontend, compact(call, model, history))
        ).summary
    except ApxError as error:
        raise type(error)(without_keys(str(error), call)) from None
    return Result({"message": summary.as_json() if summary else None})
