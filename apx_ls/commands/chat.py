"""`apx.chat`: one conversation."""

from typing import TypedDict

from attrs import evolve, field, frozen

from apx_ls.commands.arguments import Filters
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.ledger.channels import thread_name
from apx_ls.ledger.message import MessageJson
from apx_ls.search.conversations import around
from apx_ls.search.finding import newest
from apx_ls.shapes import about
from apx_ls.views.inert import label
from apx_ls.views.page import Page
from apx_ls.views.transcript import transcript_page


@frozen(kw_only=True)
class Arguments(Filters):
    around: str | None = field(
        default=None, metadata=about("The conversation of this message.", metavar="ID")
    )
    thread: str | None = field(
        default=None,
        metadata=about("The thread between two agents, as in builder~reviewer.", metavar="A~B"),
    )


class Answer(TypedDict):
    messages: list[MessageJson]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = arguments.as_query()
    if arguments.around and arguments.thread:
        raise BadArgument("thread", "cannot be given together with `around`")
    if arguments.around:
        store, message = call.log.locate(arguments.around, "around")
        messages = around(call.log, store, message, query, arguments.limit)
        session: str | None = message.thread or message.session
    else:
        session = thread_name(*arguments.thread.split("~")) if arguments.thread else query.session
        query = evolve(query, session=session)
        messages = newest(call.log, query, arguments.limit)

    def page() -> Page:
        agents = sorted({name for message in messages for name in message.agents})
        who = " ⇄ ".join(session.split("~")) if session and "~" in session else ", ".join(agents)
        cut = len(messages) == arguments.limit
        drawn = transcript_page(
            f"chat {who}",
            f"Conversation · {label(who or call.project.name)}",
            messages,
            facts=call.settings.features.evidence,
            focus=arguments.around,
            empty="No such conversation.",
            up_to_now=query.until is None and not (cut and arguments.around),
        )
        if cut:
            drawn.lines.append(
                f"_Showing {len(messages):,} messages. Open the conversation at the first or the "
                "last to see more._"
            )
        return drawn

    return Result({"messages": [message.as_json() for message in messages]}, page)
