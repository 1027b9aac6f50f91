"""`apx.search`: the messages that match a query, a page at a time.

They come newest first. Over LSP, `lines` and `ranges` place the hits in the view.
"""

from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import NotRequired, TypedDict

from apx_ls.commands.arguments import NAMED_FILTERS, Filters, is_query
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import Order, find
from apx_ls.db.hints import Hint, hints_for
from apx_ls.db.query import parse_search
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message, MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.hits import excerpt, hits_page
from apx_ls.views.labels import labels_across, scope_name
from apx_ls.views.page import Offer, Page

PREVIEW_AFTER_BYTES = 12 * 1024 * 1024
"""Having read this much where the index does not reach, a search shows what it has."""


@light_dataclass
class Arguments(Filters):
    query: str = argument("What to look for.", default="", check=is_query)
    cursor: str | None = argument("Go on from the `next` of an earlier search.", default=None)
    regex: bool = argument("Take all but the filters as a regular expression (RE2).", default=False)
    hints: bool = False
    """Whether a result without hits lists the nearest queries that have some."""
    early: bool = False
    """Whether a slow search ends with its first hits, for a picker to show while it asks again."""


class Answer(TypedDict):
    messages: list[MessageJson]
    excerpts: list[str]
    next: str | None
    hints: NotRequired[list[dict[str, str]]]
    unfinished: NotRequired[bool]


class _StopEarly(Exception):
    pass


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = parse_search(arguments.query, arguments.regex, call.as_allowed(arguments.as_query()))
    before = _order(arguments.cursor) if arguments.cursor else None
    hits: list[Message] = []
    more = previewed = False
    scanned = 0

    @cache
    def hints() -> list[Hint]:
        if hits or before or arguments.regex:
            return []
        return hints_for(call.log, arguments.query, arguments.as_query())

    def page(unfinished: bool = False) -> Page:
        drawn = hits_page(
            arguments.query,
            query,
            hits,
            more=more,
            facts=call.settings.features.evidence,
            hints=hints(),
            project=scope_name(call.log, query.scope),
            labels=labels_across(call.log, hits, query.scope, steady=True),
            continued=bool(before),
            unfinished=unfinished,
        )
        if query.terms and not (hits or before or arguments.regex or query.in_tools):
            filters = {name: getattr(arguments, name) for name in (*NAMED_FILTERS, "scope")}
            asked = {"query": " ".join(query.terms), **filters}
            offer = Offer("Recall what bears on this", asked, "apx.recall")
            drawn.offer("`recall` needs only some of the words.", offer)
        return drawn

    def preview_once(size: int) -> bool:
        nonlocal previewed, scanned
        if hits and not previewed and scanned > PREVIEW_AFTER_BYTES:
            previewed = True
            if arguments.early:
                raise _StopEarly
            call.frontend.preview(partial(page, unfinished=True))
        scanned += size
        return True

    with suppress(_StopEarly):
        found = find(call.log, query, before, preview_once)
        for hit in islice(found, arguments.limit):
            hits.append(query.shown(hit))
        more = next(found, None) is not None
    cut_short = previewed and arguments.early
    data: Answer = {
        "messages": [message.as_json() for message in hits if call.frontend.uses_messages],
        "excerpts": [excerpt(message, query) for message in hits if call.frontend.shows_excerpts],
        "next": ".".join(map(str, hits[-1].order)) if more or cut_short else None,
    }
    if arguments.early:
        data["unfinished"] = cut_short
    if arguments.hints:
        data["hints"] = [
            {"text": it.why.format(it.subject), "query": it.query}
            | ({"scope": it.scope} if it.scope else {})
            for it in hints()
        ]
    return Result(data, partial(page, unfinished=cut_short))


def _order(cursor: str) -> Order:
    try:
        day, time, offset, message_id = cursor.split(".")
        return int(day), int(time), int(offset), message_id
    except ValueError:
        raise BadArgument("cursor", "must be the `next` of an earlier search") from None
