"""Bringing a store's index up to date, a day file at a time."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

import attrs
import orjson

from apx_ls.errors import ApxError
from apx_ls.home import private
from apx_ls.home.locks import locked
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search import index
from apx_ls.search.facets import facets_of
from apx_ls.search.settled import settled
from apx_ls.search.summaries import Summary, added_up, summarise
from apx_ls.search.text import fold, tool_text
from apx_ls.search.work import packed, telling, work_of

_COMMIT_SECONDS = 1.0


def index_lock(store: Store, wait: float) -> AbstractContextManager[None]:
    return locked(store.state.with_name(f"{store.state.name}.index.lock"), wait)


def update(store: Store, advanced: Callable[[int], None], wait: float) -> None:
    """`advanced` hears the bytes done. Raises Busy if another process is at it after `wait`."""
    if not index.backlog(store):
        return None
    with index_lock(store, wait):
        for last_try in (False, True):
            try:
                return _update(store, advanced)
            except sqlite3.Error as error:
                if last_try or index.is_passing(error):
                    raise ApxError(
                        f"The search index {index.index_file(store)} could not be written: "
                        f"{error}. Searches read the log itself meanwhile."
                    ) from None
                index.discard(store)
    return None


def _update(store: Store, advanced: Callable[[int], None]) -> None:
    days = index.backlog(store)
    if not days:
        return
    with closing(_open(store)) as db:
        committed = time.monotonic()
        for day, size in days.items():
            _index_day(db, store, day)
            advanced(size)
            if time.monotonic() - committed > _COMMIT_SECONDS:
                db.commit()
                committed = time.monotonic()
        db.commit()
        if sum(days.values()) * 2 > sum(map(store.size, store.days())):
            _compact(db)


def _compact(db: sqlite3.Connection) -> None:
    """After a large build: one segment answers twice as fast as the several that it left."""
    for table in ("speech", "tools"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    db.commit()


def _open(store: Store) -> sqlite3.Connection:
    path = index.index_file(store)
    if not path.exists():
        index.discard(store)  # A journal left by a deleted index must not be replayed.
        os.close(private.opener(str(path), os.O_CREAT | os.O_WRONLY))
    db = sqlite3.connect(path, timeout=5)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            db.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; {index.SCHEMA}"
            )
            for table in ("speech", "tools"):
                # A larger buffer writes fewer segments, which leaves less to merge.
                db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('hashsize', 16000000)")
                db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('automerge', 16)")
            db.commit()
        elif version != index.VERSION:
            raise sqlite3.DatabaseError(f"it is of version {version}")
        db.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        db.close()
        raise
    return db


def _index_day(db: sqlite3.Connection, store: Store, day: int) -> None:
    """Entries that no longer match the file lose their row in `messages`, and so every hit."""
    read = store.read(day)
    first = day << index.DAY_SHIFT
    before = db.execute("SELECT used, sources FROM days WHERE day = ?", (day,)).fetchone()
    used, recorded = before or (0, None)
    stale = {
        tuple(entry): number
        for number, *entry in db.execute(
            "SELECT number, id, time, spans, session, content FROM messages "
            "WHERE number >= ? AND number < ?",
            (first, first + used),
        )
    }
    is_settled = settled(store, day, recorded)
    kept = {entry[0] for entry in stale} & {each.id for each in read.messages if is_settled(each)}
    stale = {entry: number for entry, number in stale.items() if entry[0] not in kept}
    prompts = telling(read.messages)
    entries, speech, records = [], [], []
    for message in (each for each in read.messages if each.id not in kept):
        facets = facets_of(message, store.channel is not None)
        said, done = _entry_text(message.said), _entry_text(tool_text(message))
        work = None if message.is_prompt else work_of(message)
        record = packed(work) if work else b""
        content = zlib.crc32(f"{said}{done}{sorted(facets)}".encode() + record)
        entry = (message.id, message.time, _packed_spans(message, day), _adopted(message), content)
        if stale.pop(entry, None) is None:
            number, used = first + used, used + 1
            entries.append((number, *entry, len(said)))
            speech.append((number, said + facets))
            if message.id in prompts and (work := work_of(message)):
                record = packed(work)
            records += [(number, record)] * bool(record)
            if message.trace:  # At once, since a busy day's would not fit in memory.
                db.execute("INSERT INTO tools (rowid, text) VALUES (?, ?)", (number, done + facets))
    for table in ("messages", "work"):
        db.executemany(f"DELETE FROM {table} WHERE number = ?", [(n,) for n in stale.values()])
    db.executemany("INSERT INTO work VALUES (?, ?)", records)
    db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
    db.executemany("INSERT INTO speech (rowid, text) VALUES (?, ?)", speech)
    db.execute("DELETE FROM sessions WHERE day = ?", (day,))
    summaries = list(summarise(read.messages).values())
    db.executemany(
        "INSERT INTO sessions VALUES (?, ?, ?)", [(day, s.id, _packed(s)) for s in summaries]
    )
    db.execute("INSERT OR REPLACE INTO totals VALUES (?, ?)", (day, _packed(added_up(summaries))))
    sources = index.sources_text(day, read.sources)
    db.execute("INSERT OR REPLACE INTO days VALUES (?, ?, ?)", (day, sources, used))


def _packed(summary: Summary) -> bytes:
    return orjson.dumps(attrs.astuple(summary, recurse=False))


def _entry_text(text: str) -> str:
    # The padding lets the last two characters each start a trigram.
    return index.indexable(fold(text)) + "  " if text else ""


def _packed_spans(message: Message, day: int) -> bytes:
    return orjson.dumps([n for s in message.spans for n in (s.day - day, s.offset, s.length)])


def _adopted(message: Message) -> str | None:
    return message.session if message.type == "user" and "apc_session" in message.meta else None
