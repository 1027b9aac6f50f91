"""`apx.recall`: the notes and earlier speech that bear on a question, best first."""

from attrs import field, frozen

from apx_ls.commands.arguments import Filters, is_limit, is_query
from apx_ls.commands.call import Call, Result
from apx_ls.recall.recalling import recall


@frozen(kw_only=True)
class Arguments(Filters):
    query: str = field(validator=is_query)
    limit: int = field(default=10, validator=is_limit)


def run(call: Call, arguments: Arguments) -> Result:
    opted_in = call.settings.context.global_channels
    found = recall(
        call.log, arguments.query, arguments.as_query(), arguments.limit, opted_in, call.confined
    )
    return Result(
        {
            "messages": [message.as_json() for message in found.messages],
            "notes": [note.as_json() for note in found.notes],
        }
    )
