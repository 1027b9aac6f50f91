"""The one exception to appending: blanking a message because a person asked."""

import os

import orjson

from apx_ls.ledger import rows
from apx_ls.ledger.message import Message
from apx_ls.ledger.recording import half_of
from apx_ls.ledger.store import Store

# What capture needs to know a turn again; none of it is content.
_KEPT = ("runtime", "route", "twins", "apx_id", "project_id", "parent_session")


def forget(store: Store, wanted: list[Message]) -> list[str]:
    """Overwrite the messages' rows at the same length, so that no other row moves."""
    ids = {message.id for message in wanted}
    forgotten = []
    with store.lock():
        for day in sorted({message.spans[0].day for message in wanted}):
            # Read again under the lock, since the rows may have moved.
            for message in store.read(day).messages:
                if message.id in ids and not message.is_forgotten:
                    _blank(store, message)
                    forgotten.append(message.id)
    return forgotten


def _blank(store: Store, message: Message) -> None:
    meta = {
        "id": message.id,
        "turn": message.meta.get("turn"),
        "forgotten": half_of(message),
        "session_id": message.session,
        **{key: message.meta[key] for key in _KEPT if key in message.meta},
    }
    marker = rows.row(message.time, message.channel, "system", "system", "", meta)
    marker["meta"] = meta
    line = orjson.dumps(marker)
    if len(line) > message.spans[0].length:
        store.append([marker])
        line = b""
    # The first row goes last, so that a forget that was cut short can be run again.
    for span in reversed(message.spans):
        with open(store.path(span.day), "r+b", buffering=0) as file:
            file.seek(span.offset)
            file.write((line if span == message.spans[0] else b"").ljust(span.length))
            os.fsync(file.fileno())
