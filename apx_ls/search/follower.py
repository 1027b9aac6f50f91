"""The latest messages of a query, as the log grows."""

from attrs import evolve

from apx_ls.apc.project import Project
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.search.finding import newest
from apx_ls.search.query import Query


class Follower:
    """Starts with the last `limit` messages, and keeps them in sight as others follow."""

    def __init__(self, log: Log, query: Query, limit: int) -> None:
        self.project: Project = log.project
        self.query, self.limit = query, limit
        self.messages = newest(log, query, limit)
        self._first = self.messages[0].order if len(self.messages) == limit else None

    def refresh(self, most: int) -> list[Message]:
        query = self.query if self._first is None else evolve(self.query, since=self._first[1])
        found = newest(Log(self.project), query, most)
        self.messages = [m for m in found if self._first is None or m.order >= self._first]
        if len(self.messages) == most:
            self._first = self.messages[0].order
        return self.messages
