"""The messages around a message."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice

from attrs import evolve

from apx_ls.errors import BadArgument
from apx_ls.ledger.log import Log, stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search.finding import Source, find, merged, newest
from apx_ls.search.query import Query

_LONGEST = 100_000


def around(log: Log, store: Store, message: Message, filters: Query, limit: int) -> list[Message]:
    """Up to `limit` messages of its conversation, oldest first, with it near the middle."""
    query = evolve(filters, session=message.thread or message.session)
    # Sessions such as `builder~reviewer` repeat across projects, so stay where it was found.
    stores = log.project_stores if store in log.project_stores else [store]
    stamp = stamp_of(message)
    stamps = log.stamps if stamp in log.stamps else frozenset([stamp])
    sources = [Source(each, query, stamps if each.channel else None) for each in stores]
    later: deque[Message] = deque(maxlen=limit - 1)
    earlier: list[Message] = []
    with closing(merged(sources)) as found:
        for other in found:
            if other.order > message.order:
                later.appendleft(other)
            elif other.id != message.id:
                earlier = [other, *islice(found, limit)]
                break
    before = min(len(earlier), max(limit // 2, limit - 1 - len(later)))
    return [*earlier[:before][::-1], message, *later][:limit]


def whole_conversation(log: Log, name: str) -> tuple[Store, list[Message]]:
    """Oldest first, by its id or a message's, in any project. A subagent stands for its parent."""
    seen = set()
    while name not in seen:
        seen.add(name)
        store, message = _member_of(log, name)
        name = message.origin.parent_session or name
    messages = around(log, store, message, Query(), _LONGEST)
    if kept := [each for each in messages if not each.is_forgotten]:
        return store, kept
    raise BadArgument("session", "that conversation was forgotten")


def _member_of(log: Log, name: str) -> tuple[Store, Message]:
    with suppress(BadArgument):
        return log.locate(name, "session")
    for query in (Query(session=name), Query(session=name, scope="all")):
        for message in newest(log, query, 1):
            return log.locate(message.id, "session")
    raise BadArgument("session", f"no conversation or message has the id {name!r:.60}")


def ends_of(log: Log, sessions: Iterable[str]) -> Iterator[Message]:
    """The first and last turns of each, which its title and last words are cut from."""
    for session in sessions:
        with closing(find(log, Query(session=session))) as found:
            yield from islice(found, 2)
            yield from deque(found, maxlen=4)


def prompt_of(log: Log, reply: Message, confined: bool = False) -> Message | None:
    query = Query(session=reply.session, until=reply.time)
    with closing(find(log, query, before=reply.order, confined=confined)) as found:
        prompts = (message for message in islice(found, 100) if message.is_prompt)
        return next((p for p in prompts if p.turn == reply.turn and not p.is_interjection), None)
