"""All that goes with a message or a conversation when it is forgotten."""

from collections import defaultdict

from apx_ls.db.conversations import with_subagents
from apx_ls.db.find import Source, find_in
from apx_ls.db.query import where
from apx_ls.db.sessions import find_sessions
from apx_ls.log.dayfile import read_day
from apx_ls.log.message import Message, text_of
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store

ByStore = dict[Store, list[Message]]


def conversation(log: Log, session: str) -> ByStore:
    """Its messages, and those of its subagents at any depth."""
    found = {
        store: with_subagents(
            [Source(store, log.stamps | {""} if store.channel else None)], session
        )
        for store in log.visible_stores
    }
    return {store: messages for store, messages in found.items() if messages}


def with_summaries(log: Log, store: Store, message: Message) -> ByStore:
    """The message, and what `compact` made from it or from a summary of it."""
    found: ByStore = defaultdict(list, {store: [message]})
    for each, later in _later(log, store, message).items():
        found[each] += [m for m in later if summarises(m, message)]
    return {each: messages for each, messages in found.items() if messages}


def titled_after(log: Log, store: Store, message: Message) -> ByStore:
    """Where its conversation was given a title from then on, since that may be made from it."""
    later = _later(log, store, message)
    return {each: titled for each in later if (titled := [m for m in later[each] if m.title])}


def session_ids(messages: list[Message]) -> set[str]:
    """The names under which more of their conversations could be captured."""
    keys = ("session_id", "runtime_session_id")
    return {text_of(each.meta.get(key)) for each in messages for key in keys} - {""}


def with_copies(log: Log, chosen: ByStore) -> ByStore:
    """A message can lie under two ids of a project and, if it was captured, in two projects."""
    messages = [message for found in chosen.values() for message in found]
    ours = [m for store in log.project_stores for m in chosen.get(store, ())]
    captured = [message for message in messages if message.origin.route]
    found = dict(chosen)
    for store in (*log.project_stores, *log.other_stores):
        wanted = [*captured, *(ours if store in log.project_stores else ())]
        ids = {m.id for m in wanted} - {m.id for m in chosen.get(store, ())}
        for day in {m.spans[0].day for m in wanted if m.id in ids}:
            if copies := [m for m in read_day(store, day) if m.id in ids]:
                found[store] = [*found.get(store, ()), *copies]
    return found


def title_of(log: Log, session: str) -> str:
    """A conversation's title, if it has one."""
    listed = find_sessions(log, where(session=session), 1)
    return listed[0].title if listed else ""


def _later(log: Log, store: Store, message: Message) -> ByStore:
    """Its conversation, from the message on."""
    query = where(session=message.session, since=message.time)
    stamps = frozenset([message.stamp])
    return {
        each: list(find_in([Source(each, stamps if each.channel else None)], query))
        for each in dict.fromkeys([store, *log.project_stores])
    }


def summarises(summary: Message, message: Message) -> bool:
    if summary.type != "compact" or summary.id == message.id:
        return False
    until = text_of(summary.meta.get("covers_until_ts"))
    repeats = bool(message.body) and message.body in summary.body
    return not until or until[:19] >= message.ts[:19] or repeats
