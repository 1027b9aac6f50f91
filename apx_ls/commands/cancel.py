"""`apx.cancel`: stop the project's running turns, whichever window or terminal began them."""

from typing import TypedDict

from apx_ls.agents.exchange import stop
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import counted


@light_dataclass
class Arguments:
    session: str | None = argument(
        "Only in this conversation.", default=None, check=is_name, metavar="ID"
    )


class Answer(TypedDict):
    turns: int
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    ended, running = stop(call.log, arguments.session)
    if running:
        raise ApxError(
            f"{counted(running, 'turn')} did not stop. "
            "The process that runs it may be suspended: resume it, or end it."
        )
    report = f"Stopped {counted(ended, 'turn')}." if ended else "No turn is running."
    return Result({"turns": ended, "report": [report]})
