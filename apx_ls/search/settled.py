"""Which messages of a busy day the index still has right, although the day has grown since."""

from collections.abc import Callable

from apx_ls.ledger import growth
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store


def settled(store: Store, day: int, recorded: str | None) -> Callable[[Message], bool]:
    """`recorded` is what the index holds as the day's sources. Ask after the day has been read."""
    # With a space, it names neighbours too, whose rows may have joined or left a message.
    own = recorded if recorded and " " not in recorded else ""
    if not (own and growth.only_grew(store.state, day, own, store.signature(day))):
        return lambda message: False
    size = int(own.partition(":")[0])

    def is_settled(message: Message) -> bool:
        within = all(span.day == day and span.offset + span.length < size for span in message.spans)
        # A later row gives the prompt of `apx run` its session, without becoming one of its rows.
        return within and "apc_session" not in message.meta

    return is_settled
