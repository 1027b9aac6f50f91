"""`apx.tail`: the latest messages."""

from contextlib import closing
from typing import TypedDict

from apx_ls.capture.refresh import still_reading
from apx_ls.commands.arguments import MAX_LIMIT, Filters
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import find, newest
from apx_ls.db.follower import Follower
from apx_ls.db.query import Query
from apx_ls.log.message import Message, MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import label
from apx_ls.views.labels import labels_across, scope_name
from apx_ls.views.page import Offer, Page
from apx_ls.views.transcript import transcript_page

_MORE = 200
_FIRST_STEPS = (
    Offer("Read agents' sessions now", {}, "apx.capture"),
    Offer("See where it looks", {}, "apx.doctor"),
)


@light_dataclass
class Arguments(Filters):
    follow: bool = argument(
        "Keep showing messages as they arrive.", default=False, flags=("-f", "--follow")
    )


class Answer(TypedDict):
    messages: list[MessageJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = arguments.as_query()
    follower = Follower(call.log, query, arguments.limit) if arguments.follow else None
    messages = follower.messages if follower else newest(call.log, query, arguments.limit)

    def page() -> Page:
        latest = follower.messages if follower else messages
        return tail_page(call, query, latest, live=arguments.follow, limit=arguments.limit)

    return Result({"messages": [message.as_json() for message in messages]}, page, follower)


def tail_page(
    call: Call, query: Query, messages: list[Message], live: bool, limit: int | None = None
) -> Page:
    """With fewer messages than `limit`, there is no need to look for earlier ones."""
    narrowed = [*query.values("channel"), *query.values("agent")]
    if query.session:  # Its id says less than who is in it.
        narrowed += sorted(messages[0].agents) if messages else [query.session]
    subject = [scope_name(call.log, query.scope), *narrowed]
    page = transcript_page(
        " ".join(["live" if live else "tail", *subject]),
        " · ".join(map(label, ["Following" if live else "Latest messages", *subject])),
        messages,
        facts=call.settings.features.evidence,
        up_to_now=query.until is None,
        labels=labels_across(call.log, messages, query.scope, steady=live),
    )
    if not messages:
        del page.lines[2:]
        if query == Query():
            nothing = "Nothing is logged for this project yet."
            page.offer(still_reading(call.project) or nothing, *_FIRST_STEPS)
        else:
            page.offer(
                "Nothing matches these filters.", Offer("Show all", {"follow": live}, "apx.tail")
            )
    elif len(messages) >= (limit or 0):
        with closing(find(call.log, query, before=messages[0].order)) as earlier:
            if next(earlier, None):
                more = Offer("Show more", {"limit": min(len(messages) + _MORE, MAX_LIMIT)})
                page.offer("Earlier messages are left out.", more, at=2)
    return page
