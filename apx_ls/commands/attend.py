"""`apx.attend`: keep a prompt's turn open while an editor answers it with a model of its own.

A plugin logs the prompt with a `key`, sends this request, and cancels it once it has logged the
reply. If the request ends sooner, the server logs the turn as cancelled, or as failed after a
crash. The answer `{stop: true}` asks the plugin to stop and log what it has.
"""

from typing import TypedDict

from apx_ls.agents.exchange import attend
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import locate
from apx_ls.errors import BadArgument
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments:
    message: str


class Answer(TypedDict):
    stop: bool


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    prompt = locate(call.log.confined, arguments.message, "message")[1]
    if not (prompt.is_prompt and prompt.turn):
        raise BadArgument("message", "must be a prompt that apx.log has logged")
    return Result({"stop": attend(call.log, prompt, call.frontend.cancelled)})
