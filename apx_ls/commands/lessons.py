"""`apx.lessons`: what is worth a note. It saves nothing."""

from typing import TypedDict

from apx_ls.apc.notes import standing_notes
from apx_ls.commands.arguments import Filters, limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.log.message import Message, MessageJson
from apx_ls.recall import lessons
from apx_ls.recall.masking import mask_for
from apx_ls.shapes import light_dataclass
from apx_ls.views.labels import scope_name
from apx_ls.views.lessons import lessons_page


@light_dataclass
class Arguments(Filters):
    limit: int = limit_argument(10)


class FailureJson(TypedDict):
    text: str
    command: str
    fix: str | None
    sessions: list[str]
    messages: list[str]


class Answer(TypedDict):
    corrections: list[MessageJson]
    """Each one's `meta.repeats` has the ids of those that say much the same."""
    failures: list[FailureJson]
    totals: dict[str, int]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query, notes = arguments.as_query(), standing_notes(call.project)
    said = lessons.corrections(call.log, query, notes)
    failed = lessons.failures(call.log, query, notes)
    totals = {"corrections": len(said), "failures": len(failed)}
    said, failed = said[: arguments.limit], failed[: arguments.limit]
    # The view shortens texts and puts them in drafts, so they are masked while they are whole.
    quoted = [m for each in said for m in (each.message, *each.repeats[:1])]
    quoted += [each.messages[0] for each in failed]
    mask = mask_for(call.log, {m.session for m in quoted}, query.scope != "project")

    def masked(message: Message) -> Message:
        return message.replace(body=mask.text(message.body))

    said = [
        lessons.Correction(masked(first), [*map(masked, rest[:1]), *rest[1:]])
        for first, rest in said
    ]
    texts = ("name", "command", "text", "fix")
    failed = [
        it._replace(**mask.data({name: getattr(it, name) for name in texts})) for it in failed
    ]
    data: Answer = {
        "corrections": [
            first.replace(meta=first.meta | {"repeats": [m.id for m in rest]}).as_json()
            for first, rest in said
        ],
        "failures": [
            {
                "text": each.text,
                "command": each.command,
                "fix": each.fix or None,
                "sessions": [message.session for message in each.messages],
                "messages": [message.id for message in each.messages],
            }
            for each in failed
        ],
        "totals": totals,
    }
    return Result(
        data, lambda: lessons_page(scope_name(call.log, query.scope), said, failed, totals)
    )
