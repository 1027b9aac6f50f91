"""The one writer of a database: day files into its tables, and afterwards tools' text."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import orjson

from apx_ls import clock, debug
from apx_ls.db import database, rows
from apx_ls.db.database import COUNTS, DAY_SHIFT, Database, as_json
from apx_ls.db.text import fold, indexable, tool_text, tool_words
from apx_ls.errors import ApxError
from apx_ls.home.locks import locked
from apx_ls.log.dayfile import Chunk, Position, read_chunks
from apx_ls.log.message import Message
from apx_ls.log.store import LARGE_BYTES, Store, Written

_COMMIT_SECONDS = 1.0
_TOOLS_AT_ONCE = 32
_WAIT_SECONDS = 1
_INTO_TOTALS = f"""
INSERT INTO totals SELECT agent, ?1 * count(*), {", ".join(f"?1 * sum({name})" for name in COUNTS)}
FROM messages WHERE number IN (SELECT value FROM json_each(?2)) AND agent != '' GROUP BY agent
ON CONFLICT DO UPDATE SET {", ".join(f"{n} = {n} + excluded.{n}" for n in ("messages", *COUNTS))}
"""


class _Prepared(NamedTuple):
    """A chunk as table rows. It is worked out apart from the write, which others wait for."""

    changed: list[str]
    rows: list[rows.Row]
    position: Position
    is_first: bool
    is_last: bool


def stale_days(db: Database | None, store: Store) -> dict[int, int]:
    """The days whose files differ from what was loaded, each with about the bytes to read."""
    files = db.execute("SELECT day, signature, has_neighbours FROM files") if db else ()
    signatures, stale = store.signatures(), {}
    for day, loaded, has_neighbours in files:
        signature = signatures.pop(day, rows.NO_FILE)
        if loaded != signature or has_neighbours:
            position = _position(db, day)
            if loaded != signature or not store.has_signatures(position.neighbours):
                size = store.size(day)
                grew = position.checksum is not None and position.offset < size
                stale[day] = size - position.offset * grew
    return stale | {day: store.size(day) for day in signatures}


def load_day(db: Database, store: Store, day: int, written: Written | None = None) -> None:
    """From its offset if it only grew, and else again. It yields to another loader of that day."""
    start = _position(db, day)
    for chunk in read_chunks(store, day, start, partial(_loaded, db, store), written):
        prepared = _prepared(store, chunk)
        db.execute("BEGIN IMMEDIATE")
        with db.connection:
            if _position(db, day)[:3] != start[:3]:
                return
            _write(db, day, prepared)
        start = chunk.position


def load_written(store: Store, written: Written) -> None:
    """After an append, without parsing its rows again. What this leaves, a reader loads."""
    with suppress(*database.DAMAGE, OSError):
        for name in sorted({row["ts"][:10] for row in written.values()}):
            with closing(database.connect(store, _WAIT_SECONDS)) as db:
                load_day(db, store, clock.day_number(name), written)


@contextmanager
def held_open(store: Store) -> Iterator[None]:
    """For many appends: the last connection to close copies the journal back, and syncs twice."""
    with ExitStack() as stack:
        with suppress(*database.DAMAGE, OSError):
            stack.enter_context(closing(database.connect(store, _WAIT_SECONDS)))
        yield


def backlog(store: Store) -> int:
    """About how many bytes of the log `update` has to read."""
    if not store.days() and not database.database_file(store).exists():
        return 0
    try:
        with closing(database.connect(store, _WAIT_SECONDS)) as db:
            return sum(size + 1 for size in stale_days(db, store).values()) + unindexed_bytes(db)
    except (*database.DAMAGE, OSError):
        return sum(map(store.size, store.days())) + 1


def loading_lock(store: Store, wait: float) -> AbstractContextManager[None]:
    return locked(store.state.with_name(f"{store.state.name}.index.lock"), wait)


def update(store: Store, advanced: Callable[[int], None], wait: float, hurry: bool = False) -> None:
    """Loads every day, then indexes tools' text. `advanced` hears the bytes that were done.

    Raises Busy if another process is at it after `wait`. In a `hurry`, it takes a second core.
    """
    if not backlog(store):
        return
    with loading_lock(store, wait):
        for last_try in (False, True):
            try:
                with closing(database.connect(store, 30)) as db:
                    db.execute("PRAGMA cache_size = -16000")
                    _load_all(db, store, advanced, hurry)
                    _index_tools(db, store, advanced, hurry)
                return
            except database.DAMAGE as error:
                if last_try or database.is_temporary(error):
                    raise ApxError(
                        f"The search index {database.database_file(store)} could not be written: "
                        f"{error}. Searches read the log itself meanwhile."
                    ) from None
                database.discard(store.state)


def _load_all(db: Database, store: Store, advanced: Callable[[int], None], hurry: bool) -> None:
    """Oldest first, since a full-text index starts a new segment whenever numbers fall."""
    stale = dict(sorted(stale_days(db, store).items()))
    if stale:  # But every tail reads the newest.
        load_day(db, store, newest := max(stale))
        advanced(stale.pop(newest))
    new = [day for day in stale if not _position(db, day).offset and stale[day] <= LARGE_BYTES]
    wholes = _mapped(partial(_whole_day, store), new, hurry, sum(map(stale.__getitem__, new)))
    for day, whole in _in_transactions(db, zip(new, wholes, strict=True)):
        if whole.is_last and not _position(db, day).offset:
            _write(db, day, whole)
            advanced(stale.pop(day))
    for day, size in stale.items():
        load_day(db, store, day)
        advanced(size)
    if len(new) * 2 > len(store.days()):
        _optimize(db, "speech")


def _whole_day(store: Store, day: int) -> _Prepared:
    return _prepared(store, next(read_chunks(store, day, Position(), lambda _: None)))


def _index_tools(db: Database, store: Store, advanced: Callable[[int], None], hurry: bool) -> None:
    size, total = unindexed_bytes(db), sum(map(store.size, store.days()))
    sql = (
        f"SELECT {rows.COLUMNS} FROM unindexed JOIN messages ON number = message WHERE message > ?"
    )

    def batches() -> Iterator[list[Any]]:
        last = -1
        while found := db.execute(
            f"{sql} ORDER BY message LIMIT {_TOOLS_AT_ONCE}", [last]
        ).fetchall():
            yield found
            last = found[-1][0]

    for batch in _in_transactions(db, _mapped(partial(_tool_texts, store), batches(), hurry, size)):
        for number, text, stored in batch:
            if db.execute("DELETE FROM unindexed WHERE message = ?", [number]).rowcount:
                db.execute("INSERT INTO tools (rowid, text) VALUES (?, ?)", [number, text])
            advanced(stored)
    debug.note("indexed tools", path=store.folder, bytes=size)
    if size * 4 > total:
        _optimize(db, "tools")


def _tool_texts(store: Store, batch: list[Any]) -> list[tuple[int, str, int]]:
    found = []
    for row in batch:
        message = rows.message_of(store, row)
        text = tool_words(indexable(fold(tool_words(tool_text(message))))) + "  "
        found.append((row[0], text, sum(span.length for span in message.spans)))
    return found


def unindexed_bytes(db: Database) -> int:
    return int(db.execute("SELECT total(size) FROM unindexed").fetchone()[0])


def _mapped(
    work: Callable[[Any], Any], tasks: Iterable[Any], hurry: bool, size: int
) -> Iterator[Any]:
    from apx_ls.home import worker

    shares = hurry and size > worker.WORTH_BYTES
    return worker.parallel_map(work, tasks) if shares else map(work, tasks)


def _in_transactions(db: Database, items: Iterable[Any]) -> Iterator[Any]:
    """Long ones are quicker, and short ones let a capture write in between."""
    began = 0.0
    with db.connection:
        for item in items:
            if not db.connection.in_transaction:
                db.execute("BEGIN IMMEDIATE")
                began = time.monotonic()
            yield item
            if time.monotonic() - began > _COMMIT_SECONDS:
                db.connection.commit()


def _optimize(db: Database, table: str) -> None:
    """After a large build: one segment answers twice as fast as the several that it left."""
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def _position(db: Database | None, day: int) -> Position:
    found = db and db.execute("SELECT position FROM files WHERE day = ?", [day]).fetchone()
    return Position(*orjson.loads(found[0])) if found else Position()


def _loaded(db: Database, store: Store, message_id: str) -> Message | None:
    sql = f"SELECT {rows.COLUMNS} FROM messages WHERE id = ?"
    row = db.execute(sql, [message_id]).fetchone()
    return rows.message_of(store, row) if row else None


def _prepared(store: Store, chunk: Chunk) -> _Prepared:
    messages = sorted(filter(None, chunk.changed.values()), key=lambda message: message.order)
    made = [rows.row_of(store, message) for message in messages]
    return _Prepared([] if chunk.is_first else list(chunk.changed), made, *chunk[1:])


def _write(db: Database, day: int, chunk: _Prepared) -> None:
    first, end = day << DAY_SHIFT, (day + 1) << DAY_SHIFT
    before = db.execute("SELECT used, latest, sorted FROM files WHERE day = ?", [day]).fetchone()
    used, latest, is_sorted = before or (0, 0, True)
    if chunk.is_first:
        latest, is_sorted = 0, True
        gone = db.execute(
            "SELECT number FROM messages WHERE number BETWEEN ? AND ?", [first, end - 1]
        )
    else:
        named = "SELECT number FROM json_each(?) CROSS JOIN messages ON messages.id = value"
        gone = db.execute(named, [as_json(chunk.changed)])
    old = [number for (number,) in gone]
    new = list(enumerate(chunk.rows, first + used))
    _count(db, old, -1)
    db.executemany("DELETE FROM messages WHERE number = ?", zip(old))
    db.executemany(rows.INSERT, ((number, *row.columns) for number, row in new))
    if db.is_indexed:
        _count(db, [number for number, _ in new], 1)
        speech = ((number, row.indexed) for number, row in new)
        db.executemany("INSERT INTO speech (rowid, text) VALUES (?, ?)", speech)
        db.executemany("DELETE FROM unindexed WHERE message = ?", zip(old))
        sizes = ((number, row.trace_bytes) for number, row in new if row.trace_bytes)
        db.executemany("INSERT INTO unindexed VALUES (?, ?)", sizes)
    if new:
        is_sorted = is_sorted and chunk.rows[0].columns[0] > latest
        latest = max(latest, chunk.rows[-1].columns[0])
    position = chunk.position
    signature = (position.signature or rows.NO_FILE) if chunk.is_last else ""
    file = day, signature, bool(position.neighbours), used + len(new), latest, is_sorted
    db.execute(
        "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", [*file, orjson.dumps(tuple(position))]
    )


def _count(db: Database, numbers: list[int], sign: int) -> None:
    if numbers and db.is_indexed:
        db.execute(_INTO_TOTALS, [sign, as_json(numbers)])
