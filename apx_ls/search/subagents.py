"""The conversations of the subagents that worked for a conversation."""

from collections import defaultdict

from attrs import frozen

from apx_ls.clock import DAY
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step
from apx_ls.search.finding import find
from apx_ls.search.query import Query
from apx_ls.search.text import strings_in


@frozen
class Subagent:
    messages: list[Message]
    """Oldest first."""

    def was_started_by(self, step: Step) -> bool:
        """No agent records that link in the same way, but each passes the task as an argument."""
        task = self.messages[0].body.strip()
        return bool(task) and any(text.strip() == task for text in strings_in(step["args"]))


def subagents_of(log: Log, session: str, since: int, until: int) -> list[Subagent]:
    """Those that worked between two times, in the order in which they began."""
    found = defaultdict(list)
    for message in find(log, Query(channels=("subagent",), since=since, until=until)):
        if message.origin.parent_session == session != message.session:
            found[message.session].append(message)
    subagents = [Subagent(messages[::-1]) for messages in found.values()]
    return sorted(subagents, key=lambda each: each.messages[0].order)


def subagent_of(log: Log, reply: Message, step: Step) -> Subagent | None:
    """The last one before the reply that was given this step's task."""
    if {"command", "reads", "writes", "edits"} & step.keys():
        return None
    found = subagents_of(log, reply.session, reply.time - DAY, reply.time)
    return next((each for each in reversed(found) if each.was_started_by(step)), None)
