"""One conversation, as the log grows."""

from collections.abc import Callable

from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search.follower import Follower
from apx_ls.search.query import Query


class ConversationFollower(Follower):
    """Reads it again only when a day that holds some of it has changed."""

    def __init__(
        self, log: Log, query: Query, limit: int, read: Callable[[Log], list[Message]]
    ) -> None:
        self.project, self.query, self.limit, self._read = log.project, query, limit, read
        self._signatures = _signatures(log)
        self.messages = read(log)

    def refresh(self, most: int) -> list[Message]:
        log = Log(self.project)
        before, now = self._signatures, _signatures(log)
        changed = {place for place, _ in before.items() ^ now.items()}
        days = {message.spans[0].day for message in self.messages}
        if any(day in days or self._is_on(store, day) for store, day in changed):
            self.messages = self._read(log)
        self._signatures = now
        return self.messages

    def _is_on(self, store: Store, day: int) -> bool:
        name = self.query.session
        return name is None or any(name in (m.session, m.thread) for m in store.read(day).messages)


def _signatures(log: Log) -> dict[tuple[Store, int], str]:
    return {
        (store, day): store.signature(day) for store in log.visible_stores for day in store.days()
    }
