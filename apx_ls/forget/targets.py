"""All that goes with a message or a conversation when it is forgotten."""

from collections import defaultdict
from contextlib import closing

from apx_ls.ledger.log import Log, stamp_of
from apx_ls.ledger.message import Message, text_of
from apx_ls.ledger.store import Store
from apx_ls.search.finding import Source, merged
from apx_ls.search.query import Query
from apx_ls.search.sessions import find_sessions

ByStore = dict[Store, list[Message]]


def conversation(log: Log, session: str) -> ByStore:
    """Its messages, and those of its subagents at any depth."""
    found: ByStore = defaultdict(list)
    helpers: dict[str, list[tuple[Store, Message]]] = defaultdict(list)
    for store in log.visible_stores:
        stamps = log.stamps | {""} if store.channel else None
        found[store] += _all(Source(store, Query(session=session), stamps))
        for message in _all(Source(store, Query(channels=("subagent",)), stamps)):
            helpers[message.origin.parent_session].append((store, message))
    parents = [session]
    while parents:
        for store, message in helpers.pop(parents.pop(), ()):
            if message.session != session:
                found[store].append(message)
                parents.append(message.session)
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
            if copies := [m for m in store.read(day).messages if m.id in ids]:
                found[store] = [*found.get(store, ()), *copies]
    return found


def title_of(log: Log, session: str) -> str:
    """A conversation's title, if it has one."""
    listed = find_sessions(log, Query(session=session), 1)
    return listed[0].title if listed else ""


def _later(log: Log, store: Store, message: Message) -> ByStore:
    """Its conversation, from the message on."""
    query = Query(session=message.session, since=message.time)
    stamps = frozenset([stamp_of(message)])
    return {
        each: _all(Source(each, query, stamps if each.channel else None))
        for each in dict.fromkeys([store, *log.project_stores])
    }


def summarises(summary: Message, message: Message) -> bool:
    if summary.type != "compact" or summary.id == message.id:
        return False
    until = text_of(summary.meta.get("covers_until_ts"))
    repeats = bool(message.body) and message.body in summary.body
    return not until or until[:19] >= message.ts[:19] or repeats


def _all(source: Source) -> list[Message]:
    with closing(merged([source])) as matches:
        return list(matches)
