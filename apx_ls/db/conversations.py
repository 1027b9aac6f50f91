"""A conversation's messages: those around one, its prompts, and its subagents'."""

from collections import defaultdict, deque
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from apx_ls.clock import DAY
from apx_ls.db.find import Source, find, find_in, locate, newest
from apx_ls.db.query import Query, where
from apx_ls.errors import BadArgument
from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.steps import Step
from apx_ls.log.store import Store

_LONGEST = 100_000


class Subagent(NamedTuple):
    messages: list[Message]
    """Oldest first."""

    def was_started_by(self, step: Step) -> bool:
        """No agent records that link in the same way, but each passes the task as an argument."""
        task = self.messages[0].body.strip()
        return bool(task) and any(text.strip() == task for text in strings_in(step["args"]))


def around(log: Log, store: Store, message: Message, filters: Query, limit: int) -> list[Message]:
    """Up to `limit` messages of its conversation, oldest first, with it near the middle."""
    query = filters.where(session=message.thread or message.session)
    # Sessions such as `builder~reviewer` repeat across projects, so stay where it was found.
    stores = log.project_stores if store in log.project_stores else [store]
    stamps = log.stamps if message.stamp in log.stamps else frozenset([message.stamp])
    found = find_in([Source(each, stamps if each.channel else None) for each in stores], query)
    later: deque[Message] = deque(maxlen=limit - 1)
    earlier: list[Message] = []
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
        return locate(log, name, "session")
    for query in (where(session=name), Query(scope="all").where(session=name)):
        for message in newest(log, query, 1):
            return locate(log, message.id, "session")
    raise BadArgument("session", f"no conversation or message has the id {name!r:.60}")


def prompt_of(log: Log, reply: Message) -> Message | None:
    query = where(session=reply.session, turn=reply.turn or None, role="prompt", until=reply.time)
    prompts = islice(find(log, query, before=reply.order), 100)
    return next((each for each in prompts if each.turn == reply.turn), None)


def turn_before(prompt: Message, within: int) -> Message | None:
    """Its conversation's previous prompt or reply, if at most `within` milliseconds older."""
    if not prompt.owner:
        return None
    query = where(session=prompt.session, since=prompt.time - within, until=prompt.time)
    earlier = find_in([Source(Store.of_project(prompt.owner))], query, prompt.order)
    turns = (it for it in earlier if it.is_reply or (it.is_prompt and not it.is_interjection))
    return next(turns, None)


def subagents_of(log: Log, session: str, since: int, until: int) -> list[Subagent]:
    """Those that worked between two times, in the order in which they began."""
    found = defaultdict(list)
    for message in find(log, where(parent=session, since=since, until=until)):
        if message.session != session:
            found[message.session].append(message)
    subagents = [Subagent(messages[::-1]) for messages in found.values()]
    return sorted(subagents, key=lambda each: each.messages[0].order)


def subagent_of(log: Log, reply: Message, step: Step) -> Subagent | None:
    """The last one before the reply that was given this step's task."""
    if {"command", "reads", "writes", "edits"} & step.keys():
        return None
    found = subagents_of(log, reply.session, reply.time - DAY, reply.time)
    return next((each for each in reversed(found) if each.was_started_by(step)), None)


def with_subagents(sources: list[Source], session: str, until: int | None = None) -> list[Message]:
    """A conversation's messages and its subagents', at any depth. Oldest first."""
    found = {each.id: each for each in find_in(sources, where(session=session, until=until))}
    seen, parents = {session}, frozenset([session])
    while parents:
        children = list(find_in(sources, where(parent=parents, until=until)))
        found |= {each.id: each for each in children}
        parents = frozenset(each.session for each in children) - seen
        seen |= parents
    return sorted(found.values(), key=lambda message: message.order)
