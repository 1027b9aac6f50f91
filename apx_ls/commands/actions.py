"""`apx.actions`: a reply's steps, with their arguments and results."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.commands.call import Call, Result
from apx_ls.ledger.message import MessageJson
from apx_ls.shapes import about
from apx_ls.views.transcript import actions_page


@frozen(kw_only=True)
class Arguments:
    message: str = field(metadata=about("A reply's id.", metavar="MESSAGE_ID", positional=True))


class Answer(TypedDict):
    message: MessageJson


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    _, message = call.log.locate(arguments.message, "message")
    facts = call.settings.features.evidence
    return Result({"message": message.as_json()}, lambda: actions_page(message, facts))
