"""A message as a row of the table `messages`, and back."""

import zlib
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from apx_ls.db.filters import FILTERS
from apx_ls.db.text import fold, indexable
from apx_ls.log.dayfile import stored_trace
from apx_ls.log.message import Message, Span, text_of
from apx_ls.log.steps import Tally
from apx_ls.log.store import Store

NO_FILE = "none"
"""The signature of a day whose file has gone."""
COLUMNS = "number, time, messages.id, session, record, body"
"""What `message_of` takes."""
WIDTH = 6
INSERT = f"INSERT INTO messages VALUES (?{', ?' * 23})"

_KEYED = [(name, each.keys) for name, each in FILTERS.items() if each.keys]
_NO_COUNTS = (0, 0, 0, 0, 0, 0)


class Row(NamedTuple):
    columns: tuple[Any, ...]
    """All but `number`."""
    indexed: str
    """For the full-text index: what was said, then a trigram for each key."""
    trace_bytes: int


@lru_cache(maxsize=4096)
def key_of(name: str, value: str) -> str:
    """A filter's key as three characters, so that one index intersects keys with words.

    They are a mark and 32 bits of a hash, in private-use characters.
    """
    high, low = divmod(zlib.crc32(f"{name}:{value}".encode()), 0xFFF0)
    return f"\uf8f0{chr(0xF0000 + high % 0xFFF0)}{chr(0x100000 + low)}"


def stored_key(name: str, value: str) -> str:
    """As the column `keys` has it, where no hash can collide."""
    return f"\x1f{name}:{value}\x1e".replace("\0", " ")


def row_of(store: Store, message: Message) -> Row:
    message.owner = store.owner
    keys = {(name, key) for name, keys_of in _KEYED for key in keys_of(message)}
    body, trace, meta, tally = message.body, message.trace, message.meta, message.tally
    folded = fold(message.said)
    role = _role(message)
    agent, counts = "" if role == "forgotten" else message.agent, _NO_COUNTS
    spends = message.spends if "usage" in meta else None
    if message.type in ("agent", "tool") and role != "forgotten":
        usage = message.usage if "usage" in meta else None
        tokens = (usage.all_input, usage.output) if usage else (0, 0)
        agent = message.author
        counts = (role == "reply", tally.steps, tally.failed - tally.denied, tally.denied, *tokens)
    # A thread counts as the parent of the sessions that ran in it.
    parent = text_of(meta.get("parent_session")) or message.thread * (
        message.thread != message.session
    )
    outcome = None
    if trace:
        from apx_ls.steps.outcome import outcome_of_trace  # Only a loader needs its rules.

        outcome = orjson.dumps(tuple(outcome_of_trace(trace)))
    record = (
        *(message.ts, message.channel, message.type, message.author, message.thread),
        [tuple(span) for span in message.spans],
        tuple(tally) if trace else trace,
        message.trace_is_rows,
        meta,
    )
    columns = (
        *(message.time, message.spans[0].offset, message.id, message.session, role, agent),
        *counts,
        *(len(folded), message.branch, bool(message.title), parent, False),
        orjson.dumps(spends, default=tuple) if spends else None,
        outcome,
        "".join([stored_key(*key) for key in keys]),
        orjson.dumps(record),
        body,
        None if folded.encode() == body.encode().lower() else folded,
    )
    # The padding lets the last two characters each start a trigram.
    indexed = f"{indexable(folded)}  {''.join([key_of(*key) for key in keys])}"
    return Row(columns, indexed, sum(span.length for span in message.spans) if trace else 0)


def message_of(store: Store, row: tuple[Any, ...]) -> Message:
    _, time, name, session, record, body = row
    ts, channel, kind, author, thread, places, steps, is_rows, meta = orjson.loads(record)
    trace = stored_trace(store, Tally(*steps)) if steps else steps
    spans = tuple(map(Span._make, places))
    return Message(
        name, ts, channel, kind, author, body, trace, meta, time, session, thread, spans, is_rows,
        store.owner,
    )  # fmt: skip


def _role(message: Message) -> str:
    if message.is_forgotten:
        return "forgotten"
    if message.is_prompt:
        return "interjection" if message.is_interjection else "prompt"
    return "reply" if message.is_reply else ""
