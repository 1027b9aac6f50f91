"""The person's request that a reply's work goes back to."""

from collections.abc import Iterable
from contextlib import closing

from apx_ls.clock import DAY
from apx_ls.db.conversations import prompt_of
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log

_DEEPEST = 8


class Requests:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._prompts: dict[str, Message | None] = {}
        self._chains: dict[str, list[Message]] = {}

    def expect(self, replies: Iterable[Message]) -> None:
        """Finds their prompts in one query, which is much quicker than one for each."""
        turns = {(r.session, r.turn): r for r in replies if r.turn and r.id not in self._prompts}
        if not turns:
            return
        times = [reply.time for reply in turns.values()]
        query = where(since=min(times) - DAY, until=max(times))
        for prompt in find(
            self._log, query.where(role="prompt", turn=frozenset(t for _, t in turns))
        ):
            if reply := turns.get((prompt.session, prompt.turn)):
                self._prompts.setdefault(reply.id, prompt)

    def start_of(self, reply: Message) -> int:
        return (self._prompt(reply) or reply).time

    def behind(self, reply: Message) -> list[Message]:
        """The person's prompt, then each that an agent gave its subagent."""
        if reply.id not in self._chains:
            own = self._prompt(reply) or self._last_prompt(reply.session, reply)
            chain = [own] if own else []
            inner: Message | None = own or reply
            while inner and (parent := inner.origin.parent_session) and len(chain) < _DEEPEST:
                inner = self._last_prompt(parent, inner)
                chain[:0] = [inner] if inner else []
            self._chains[reply.id] = chain
        return self._chains[reply.id]

    def turns_of(self, replies: Iterable[Message]) -> list[Message]:
        """Each reply after the prompts behind it, and no message twice."""
        return list({m.id: m for reply in replies for m in (*self.behind(reply), reply)}.values())

    def conversation_of(self, reply: Message) -> str:
        """The one that a person had, even where a subagent did the work."""
        if not (parent := reply.origin.parent_session):
            return reply.session
        outermost = next(iter(self.behind(reply)), reply)
        return parent if outermost.session == reply.session else outermost.session

    def _prompt(self, reply: Message) -> Message | None:
        if reply.id not in self._prompts:
            self._prompts[reply.id] = prompt_of(self._log.of_project(reply.owner), reply)
        return self._prompts[reply.id]

    def _last_prompt(self, session: str, before: Message) -> Message | None:
        query = where(session=session, until=before.time, role="prompt")
        return next(find(self._log.of_project(before.owner), query), None)


def with_subagents(log: Log, replies: list[Message], requests: Requests) -> list[Message]:
    """The replies and those of the subagents that their turns started, oldest first."""
    if not replies:
        return []
    since = requests.start_of(min(replies, key=lambda reply: reply.order))
    until = max(reply.time for reply in replies) + DAY  # A subagent may outlive its turn.
    requests.expect(replies)
    prompts = {chain[-1].id for reply in replies if (chain := requests.behind(reply))}
    sessions = {reply.session for reply in replies}
    found = {reply.id: reply for reply in replies}
    query = where(channel="subagent", since=since, until=until)
    with closing(find(log, query)) as messages:
        others = [message for message in messages if message.trace]
    while children := [each for each in others if each.origin.parent_session in sessions]:
        others = [each for each in others if each not in children]
        sessions = {child.session for child in children}
        for child in children:
            if not prompts.isdisjoint(prompt.id for prompt in requests.behind(child)):
                found[child.id] = child
    return sorted(found.values(), key=lambda reply: reply.order)
