"""`apx.recall`: the notes and earlier speech that bear on a question, best first."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.apc.notes import NoteJson
from apx_ls.commands.arguments import LIMIT, Filters, is_limit, is_query
from apx_ls.commands.call import Call, Result
from apx_ls.ledger.message import MessageJson
from apx_ls.recall.recalling import recall
from apx_ls.shapes import about


@frozen(kw_only=True)
class Arguments(Filters):
    query: str = field(
        validator=is_query,
        metadata=about("A question, in plain words.", metavar="QUESTION…", positional=True),
    )
    limit: int = field(default=10, validator=is_limit, metadata=LIMIT)


class Answer(TypedDict):
    messages: list[MessageJson]
    notes: list[NoteJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    opted_in = call.settings.context.global_channels
    found = recall(call.log, arguments.query, arguments.as_query(), arguments.limit, opted_in)
    return Result(
        {
            "messages": [message.as_json() for message in found.messages],
            "notes": [note.as_json() for note in found.notes],
        }
    )
