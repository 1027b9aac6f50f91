"""`apx.actions`: a reply's steps, with their arguments and results."""

from typing import TypedDict

from apx_ls.commands.arguments import is_query
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import locate
from apx_ls.db.query import parse_search
from apx_ls.errors import BadArgument
from apx_ls.log.message import MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.actions import actions_page, step_page
from apx_ls.views.escape import counted
from apx_ls.views.page import Page


@light_dataclass
class Arguments:
    message: str = argument("A reply's id.", metavar="MESSAGE_ID", positional=True)
    step: int | None = argument("Show this step whole, from 1.", default=None, metavar="N")
    query: str = argument(default="", check=is_query)
    """The search that led here, whose words the view of a step marks."""
    regex: bool = False


class Answer(TypedDict):
    message: MessageJson


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    _, message = locate(call.log, arguments.message, "message")
    number, count = arguments.step, len(message.trace or ())
    if number is not None and not 1 <= number <= count:
        raise BadArgument("step", f"this message has {counted(count, 'step')}, counted from 1")

    def page() -> Page:
        if number is None:
            return actions_page(message, call.settings.features.evidence)
        return step_page(message, number, parse_search(arguments.query, arguments.regex))

    return Result({"message": message.as_json()}, page)
