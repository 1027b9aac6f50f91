"""`apx.chat`: one conversation."""

from functools import cache
from typing import TypedDict

from apx_ls import clock
from apx_ls.commands.arguments import Filters, is_query, limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.db.conversations import around
from apx_ls.db.find import locate, newest
from apx_ls.db.follower import Follower
from apx_ls.db.query import Query, parse_search
from apx_ls.errors import BadArgument
from apx_ls.log.channels import thread_name
from apx_ls.log.message import Message, MessageJson
from apx_ls.log.project_log import Log
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.conversation import conversation_page, land_on_match, land_on_step
from apx_ls.views.labels import project_name
from apx_ls.views.page import Page

_MOST_SHOWN = 2000
_OLD_AFTER = 3_600_000
"""Milliseconds. One that may still go on opens at its last message, and an old one at its start."""


class _DefaultLimit(int):
    """The limit that nobody gave: it bounds the result, and leaves the view whole."""


_DEFAULT_LIMIT: int = _DefaultLimit(50)


@light_dataclass
class Arguments(Filters):
    around: str | None = argument("The conversation of this message.", default=None, metavar="ID")
    thread: str | None = argument(
        "The thread between two agents, as in builder~reviewer.", default=None, metavar="A~B"
    )
    query: str = argument(default="", check=is_query)
    """The search that led here, whose words the view marks."""
    regex: bool = False
    start: bool = False
    """Whether `around` only names the conversation, and is not the place to open it at."""
    step: int | None = None
    """The step of `around` to open the view at, from 1."""
    limit: int = limit_argument(_DEFAULT_LIMIT)


class Answer(TypedDict):
    messages: list[MessageJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query, target = arguments.as_query(), arguments.around
    if target and arguments.thread:
        raise BadArgument("thread", "cannot be given together with `around`")
    if target:
        message = locate(call.log, target, "around")[1]
        query = query.where(session=message.thread or message.session)
    elif arguments.thread:
        query = query.where(session=thread_name(*arguments.thread.split("~")))
    shown = _MOST_SHOWN if arguments.limit is _DEFAULT_LIMIT and query.session else arguments.limit

    @cache
    def follower() -> Follower:
        # One more at each end tells whether it goes on there.
        return Follower(call.log, query, shown, lambda log: _read(log, query, target, shown + 2))

    def page() -> Page:
        read = follower().messages
        middle = next((at for at, each in enumerate(read) if each.id == target), len(read))
        start = max(0, min(middle - shown // 2, len(read) - shown))
        drawn = conversation_page(
            project_name(call.log, next((it.owner for it in read if it.owner), call.project.id)),
            read[start : start + shown],
            facts=call.settings.features.evidence,
            focus=target,
            up_to_now=query.until is None,
            earlier=start > 0,
            later=start + shown < len(read),
        )
        if (arguments.start or not target) and read and read[-1].time < clock.now() - _OLD_AFTER:
            drawn.focus = 0
        if arguments.query:
            land_on_match(drawn, parse_search(arguments.query, arguments.regex))
        if arguments.step:
            land_on_step(drawn, arguments.step)
        drawn.query, drawn.follower = arguments.query, follower()
        return drawn

    messages = _read(call.log, query, target, arguments.limit)
    return Result({"messages": [message.as_json() for message in messages]}, page)


def _read(log: Log, query: Query, target: str | None, limit: int) -> list[Message]:
    if target:
        return around(log, *locate(log, target, "around"), query, limit)
    return newest(log, query, limit)
