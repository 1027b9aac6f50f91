"""`apx.history`: a thread as one of its two agents sees it."""

from typing import TypedDict

from apx_ls.commands.arguments import is_agent, limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.log.channels import thread_name
from apx_ls.recall.history import as_seen_by, read_history
from apx_ls.shapes import argument, light_dataclass


@light_dataclass
class Arguments:
    sender: str = argument(
        "Who speaks.", check=is_agent, name="from", metavar="FROM", positional=True
    )
    to: str = argument("Who is spoken to.", check=is_agent, metavar="TO", positional=True)
    limit: int = limit_argument(24)


class Answer(TypedDict):
    history: list[dict[str, str]]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    thread = thread_name(arguments.sender, arguments.to)
    # APX's own history keeps the rows that say "did not answer".
    history = read_history(call.log, thread, arguments.limit, with_failures=True)
    entries = [*filter(None, [history.summary]), *history.speech][-arguments.limit :]
    seen = [as_seen_by(arguments.to, message) for message in entries]
    return Result({"history": seen}, sessions=[thread])
