"""`apx.forget`: blank a message or a conversation in the log, the index and the views."""

from contextlib import closing
from typing import TypedDict

from attrs import field, frozen

from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument, Cancelled
from apx_ls.ledger.forgetting import forget
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search import index, indexing
from apx_ls.search.finding import Source, merged
from apx_ls.search.query import Query
from apx_ls.shapes import about
from apx_ls.views.files import remove_views_with
from apx_ls.views.inert import counted, one_line


@frozen(kw_only=True)
class Arguments:
    message: str | None = field(
        default=None, metadata=about("A message's id.", metavar="MESSAGE_ID", positional=True)
    )
    session: str | None = field(
        default=None, metadata=about("A whole conversation, with its subagents.", metavar="ID")
    )
    confirm: bool = field(default=False, metadata=about("Do not ask.", flags=("-y", "--yes")))


class Answer(TypedDict):
    forgotten: list[str]
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    by_store = _chosen(call, arguments)
    messages = [message for found in by_store.values() for message in found]
    if not arguments.confirm:
        question = (
            f"Forget {counted(len(messages), 'message')}, from “{one_line(messages[-1].body, 60)}”?"
            " This cannot be undone."
        )
        if call.front.ask(question, ["Forget", "Keep"]) != "Forget":
            raise Cancelled("Nothing was forgotten. Answer Forget, or pass `confirm` (--yes).")
    forgotten = [name for store, found in by_store.items() for name in forget(store, found)]
    remove_views_with([message.id for message in messages])
    for store in by_store:
        # Deleted whole, since SQLite keeps what it drops in free pages and in its journal.
        with indexing.index_lock(store, wait=600):
            index.discard(store)
    runtimes = sorted({message.origin.runtime for message in messages} - {""})
    holder = f"{', '.join(runtimes)}'s" if runtimes else "An agent's"
    report = [
        f"Forgot {counted(len(forgotten), 'message')} in the log, the index and the views.",
        f"{holder} own session file still holds the text, as does any note, summary or export "
        "made from it. If it was a key, replace the key.",
    ]
    return Result({"forgotten": forgotten, "report": report})


def _chosen(call: Call, arguments: Arguments) -> dict[Store, list[Message]]:
    if bool(arguments.message) == bool(arguments.session):
        raise BadArgument("message", "give either a message or a session")
    if arguments.message:
        store, message = call.log.locate(arguments.message, "message")
        return {store: [message]}
    by_store = {}
    for store in call.log.visible_stores:
        stamps = call.log.stamps | {""} if store.channel else None
        # A subagent's task and answer belong to the conversation that it worked for.
        queries = [Query(session=arguments.session), Query(channels=("subagent",))]
        found = []
        for query in queries:
            with closing(merged([Source(store, query, stamps)])) as matches:
                found += [
                    message
                    for message in matches
                    if query.session or message.origin.parent_session == arguments.session
                ]
        if found:
            by_store[store] = found
    if not by_store:
        raise BadArgument("session", "no conversation has this name; `apx-ls sessions` lists them")
    return by_store
