"""What the index keeps of a day, worked out apart from the database."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import attrs
import orjson

from apx_ls.ledger import dayfile
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Day, Store
from apx_ls.search import index
from apx_ls.search.facets import facets_of
from apx_ls.search.summaries import Summary, added_up, summarise
from apx_ls.search.text import fold, tool_text
from apx_ls.search.tool_words import words_of
from apx_ls.search.work import packed, telling, work_of

Identity = tuple[str, int, bytes, str | None, int]
"""A row of `messages` from `id` to `content`. While it stays the same, so does the entry."""
Entry = tuple[Identity, int, str, str, bytes]
"""With the length of what it said, its texts for `speech` and `tools`, and its `work`."""


class Prepared(NamedTuple):
    entries: Iterable[Entry]
    sessions: list[tuple[int, str, bytes]]
    totals: bytes
    sources: str


def prepared(store: Store, day: int, read: Day, but: Collection[str] = ()) -> Prepared:
    """The entries come one by one, since a busy day's would not fit in memory."""
    summaries = list(summarise(read.messages).values())
    return Prepared(
        _entries(store, day, read.messages, but),
        [(day, summary.id, _packed(summary)) for summary in summaries],
        _packed(added_up(summaries)),
        index.sources_text(day, read.sources),
    )


def prepared_whole(store: Store, day: int) -> Prepared:
    lazy = prepared(store, day, store.read(day))
    dayfile.empty_cache()  # A build reads each day once, in two processes.
    return lazy._replace(entries=list(lazy.entries))


def _entries(
    store: Store, day: int, messages: list[Message], but: Collection[str]
) -> Iterator[Entry]:
    is_global, prompts = store.channel is not None, telling(messages)
    for message in (each for each in messages if each.id not in but):
        facets, said = facets_of(message, is_global), _entry_text(message.said)
        done = _entry_text(words_of(tool_text(message))) + facets if message.trace else ""
        record = b"" if message.is_prompt else _record(message)
        speech = said + facets
        content = zlib.crc32(record, zlib.crc32((speech + done).encode()))
        identity = message.id, message.time, _packed_spans(message, day), _adopted(message), content
        yield (
            identity,
            len(said),
            speech,
            done,
            _record(message) if message.id in prompts else record,
        )


def _record(message: Message) -> bytes:
    return packed(work) if (work := work_of(message)) else b""


def _entry_text(text: str) -> str:
    # The padding lets the last two characters each start a trigram.
    return index.indexable(fold(text)) + "  " if text else ""


def _packed(summary: Summary) -> bytes:
    return orjson.dumps(attrs.astuple(summary, recurse=False))


def _packed_spans(message: Message, day: int) -> bytes:
    return orjson.dumps([n for s in message.spans for n in (s.day - day, s.offset, s.length)])


def _adopted(message: Message) -> str | None:
    return message.session if message.type == "user" and "apc_session" in message.meta else None
