"""`apx.search`: the messages that match a query, a page at a time."""

from contextlib import closing
from itertools import islice
from typing import TypedDict

from attrs import evolve, field, frozen

from apx_ls.commands.arguments import Filters, is_query
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.ledger.message import MessageJson
from apx_ls.search.finding import Order, find, glance
from apx_ls.search.query import parse_query
from apx_ls.shapes import about
from apx_ls.views.hits import excerpt, hits_page
from apx_ls.views.page import Page

_HINT_BYTES = 16 * 1024 * 1024


@frozen(kw_only=True)
class Arguments(Filters):
    query: str = field(default="", validator=is_query, metadata=about("What to look for."))
    cursor: str | None = field(
        default=None, metadata=about("Go on from the `next` of an earlier search.")
    )


class Answer(TypedDict):
    messages: list[MessageJson]
    excerpts: list[str]
    next: str | None


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = parse_query(arguments.query, arguments.as_query())
    before = _order(arguments.cursor) if arguments.cursor else None
    with closing(find(call.log, query, before=before)) as found:
        hits = list(islice(found, arguments.limit + 1))
    more = len(hits) > arguments.limit
    del hits[arguments.limit :]

    def page() -> Page:
        worth_a_look = not hits and not before and bool(query.terms) and not query.in_tools
        in_tools = worth_a_look and glance(call.log, evolve(query, in_tools=True), _HINT_BYTES)
        facts = call.settings.features.evidence
        return hits_page(
            arguments.query, query, hits, more=more, in_tools_has=bool(in_tools), facts=facts
        )

    data: Answer = {
        "messages": [message.as_json() for message in hits],
        "excerpts": [excerpt(message, query) for message in hits],
        "next": ".".join(map(str, hits[-1].order)) if more else None,
    }
    return Result(data, page)


def _order(cursor: str) -> Order:
    try:
        day, time, offset, message_id = cursor.split(".")
        return int(day), int(time), int(offset), message_id
    except ValueError:
        raise BadArgument("cursor", "must be the `next` of an earlier search") from None
