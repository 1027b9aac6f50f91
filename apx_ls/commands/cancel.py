"""`apx.cancel`: stop the project's running turns, whichever window or terminal began them."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.agents.pending import stop
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError
from apx_ls.shapes import about
from apx_ls.views.escape import counted


@frozen(kw_only=True)
class Arguments:
    session: str | None = field(
        default=None,
        validator=is_name,
        metadata=about("Only in this conversation.", metavar="ID"),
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
