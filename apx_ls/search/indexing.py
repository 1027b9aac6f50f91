"""Bringing a store's index up to date, a day file at a time."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from functools import partial

from apx_ls.errors import ApxError
from apx_ls.home import private, second_core
from apx_ls.home.locks import locked
from apx_ls.ledger.growth import BUSY_BYTES
from apx_ls.ledger.store import Store
from apx_ls.search import index
from apx_ls.search.entries import Identity, Prepared, prepared, prepared_whole
from apx_ls.search.settled import settled

_COMMIT_SECONDS = 1.0
_Stale = dict[Identity, int]


def index_lock(store: Store, wait: float) -> AbstractContextManager[None]:
    return locked(store.state.with_name(f"{store.state.name}.index.lock"), wait)


def update(store: Store, advanced: Callable[[int], None], wait: float, hurry: bool = False) -> None:
    """`advanced` hears the bytes done. Raises Busy if another process is at it after `wait`.

    In a `hurry`, a large backlog takes a second core.
    """
    if not index.backlog(store):
        return None
    with index_lock(store, wait):
        for last_try in (False, True):
            try:
                return _update(store, advanced, hurry)
            except sqlite3.Error as error:
                if last_try or index.is_passing(error):
                    raise ApxError(
                        f"The search index {index.index_file(store)} could not be written: "
                        f"{error}. Searches read the log itself meanwhile."
                    ) from None
                index.discard(store)
    return None


def _update(store: Store, advanced: Callable[[int], None], hurry: bool) -> None:
    days = index.backlog(store)
    if not days:
        return
    with closing(_open(store)) as db:
        committed = time.monotonic()
        apart = _worth_sharing(db, days) if hurry else []
        with closing(second_core.shared(partial(prepared_whole, store), apart)) as ready:
            for day, size in days.items():
                _write(db, day, *((next(ready), {}) if day in apart else _changes(db, store, day)))
                advanced(size)
                if time.monotonic() - committed > _COMMIT_SECONDS * (4 if hurry else 1):
                    db.commit()
                    committed = time.monotonic()
        db.commit()
        if sum(days.values()) * 2 > sum(map(store.size, store.days())):
            _compact(db)


def _worth_sharing(db: sqlite3.Connection, days: dict[int, int]) -> list[int]:
    """The days that are new to the index and fit in memory, if they are enough."""
    known = {day for (day,) in db.execute("SELECT day FROM days")}
    new = [day for day, size in days.items() if day not in known and size <= BUSY_BYTES]
    return new if sum(days[day] for day in new) > second_core.WORTH_BYTES else []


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


def _changes(db: sqlite3.Connection, store: Store, day: int) -> tuple[Prepared, _Stale]:
    """The entries that may be new, and those in the index that may no longer match the file."""
    read = store.read(day)
    before = db.execute("SELECT sources FROM days WHERE day = ?", (day,)).fetchone()
    stale: _Stale = {
        tuple(identity): number
        for number, *identity in db.execute(
            "SELECT number, id, time, spans, session, content FROM messages "
            "WHERE number >= ? AND number < ?",
            (day << index.DAY_SHIFT, (day + 1) << index.DAY_SHIFT),
        )
    }
    is_settled = settled(store, day, before and before[0])
    kept = {each[0] for each in stale} & {each.id for each in read.messages if is_settled(each)}
    stale = {identity: number for identity, number in stale.items() if identity[0] not in kept}
    return prepared(store, day, read, but=kept), stale


def _write(db: sqlite3.Connection, day: int, new: Prepared, stale: _Stale) -> None:
    """Entries that no longer match the file lose their row in `messages`, and so every hit."""
    (used,) = db.execute("SELECT used FROM days WHERE day = ?", (day,)).fetchone() or (0,)
    messages, speech, records = [], [], []
    for identity, length, said, done, record in new.entries:
        if stale.pop(identity, None) is None:
            number, used = (day << index.DAY_SHIFT) + used, used + 1
            messages.append((number, *identity, length))
            speech.append((number, said))
            if record:
                records.append((number, record))
            if done:  # At once, since a busy day's would not fit in memory.
                db.execute("INSERT INTO tools (rowid, text) VALUES (?, ?)", (number, done))
    for table in ("messages", "work"):
        db.executemany(f"DELETE FROM {table} WHERE number = ?", [(n,) for n in stale.values()])
    db.executemany("INSERT INTO work VALUES (?, ?)", records)
    db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", messages)
    db.executemany("INSERT INTO speech (rowid, text) VALUES (?, ?)", speech)
    db.execute("DELETE FROM sessions WHERE day = ?", (day,))
    db.executemany("INSERT INTO sessions VALUES (?, ?, ?)", new.sessions)
    db.execute("INSERT OR REPLACE INTO totals VALUES (?, ?)", (day, new.totals))
    db.execute("INSERT OR REPLACE INTO days VALUES (?, ?, ?)", (day, new.sources, used))
