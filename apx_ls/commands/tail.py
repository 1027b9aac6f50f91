"""`apx.tail`: the latest messages."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.commands.arguments import Filters
from apx_ls.commands.call import Call, Result
from apx_ls.ledger.message import Message, MessageJson
from apx_ls.search.finding import newest
from apx_ls.search.follower import Follower
from apx_ls.search.query import Query
from apx_ls.shapes import about
from apx_ls.views.inert import label
from apx_ls.views.page import Page
from apx_ls.views.transcript import transcript_page


@frozen(kw_only=True)
class Arguments(Filters):
    follow: bool = field(
        default=False,
        metadata=about("Keep showing messages as they arrive.", flags=("-f", "--follow")),
    )


class Answer(TypedDict):
    messages: list[MessageJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = arguments.as_query()
    follower = Follower(call.log, query, arguments.limit) if arguments.follow else None
    messages = follower.messages if follower else newest(call.log, query, arguments.limit)
    return Result(
        {"messages": [message.as_json() for message in messages]},
        lambda: tail_page(call, query, messages, live=arguments.follow),
        follower,
    )


def tail_page(call: Call, query: Query, messages: list[Message], live: bool) -> Page:
    narrowed = [*query.channels, *query.agents]
    if query.session:  # Its id says less than who is in it.
        narrowed += sorted(messages[0].agents) if messages else [query.session]
    title = ["Following" if live else "Latest messages", call.project.name, *narrowed]
    return transcript_page(
        " ".join(["live" if live else "tail", *(narrowed or [call.project.name])]),
        " · ".join(map(label, title)),
        messages,
        facts=call.settings.features.evidence,
        empty="Nothing matches these filters."
        if query != Query()
        else "Nothing is logged for this project yet. `apx-ls doctor` says where it looks.",
        up_to_now=query.until is None,
    )
