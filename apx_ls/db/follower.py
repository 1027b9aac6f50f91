"""Messages that are read again as the log grows."""

from collections.abc import Callable

from apx_ls.db.find import newest
from apx_ls.db.query import Query
from apx_ls.home.forgotten import generation
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log


class Follower:
    """Starts with the last `limit` matches, and keeps them in sight as others follow.

    With `read`, it follows what that gives instead.
    """

    def __init__(
        self, log: Log, query: Query, limit: int, read: Callable[[Log], list[Message]] | None = None
    ) -> None:
        self.project, self.query, self.limit, self._read = log.project, query, limit, read
        self._generation = generation()
        self.messages = read(log) if read else newest(log, query, limit)
        self._first = self.messages[0].order if len(self.messages) == limit else None

    def start_at(self, first: Message, most: int) -> None:
        """Go on from where an earlier follower of the same query began."""
        self._first = first.order
        self.refresh(most)

    def refresh(self, most: int) -> list[Message]:
        """A message that has not changed stays the same object, and so does such a list."""
        log, first = Log(self.project), self._first
        before, self._generation = self._generation, generation()
        if self._read:
            found = self._read(log)
        else:
            found = newest(
                log, self.query.narrowed("since", first[1]) if first else self.query, most
            )
            found = [each for each in found if not first or each.order >= first]
            self._first = found[0].order if len(found) == most else first
        known = {_state(each): each for each in self.messages if before == self._generation}
        found = [known.get(_state(each), each) for each in found]
        if found != self.messages:
            self.messages = found
        return self.messages


def _state(message: Message) -> tuple[object, ...]:
    return message.id, message.spans, message.session, message.body
