"""One consistent reading of a store: its database, and in memory the days that it lacks."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property

from apx_ls import debug
from apx_ls.db import database, loader
from apx_ls.db.database import DAMAGE, DAY_SHIFT, Database
from apx_ls.log.ids import day_of
from apx_ls.log.store import LARGE_BYTES, Store, writes

_OPENING_SECONDS = 0.25
"""SQLite locks a file for a moment when its last connection closes."""
_QUICK_BYTES = 1024 * 1024
"""A reader loads this much for good. More is left to the background."""
_MOST_IN_MEMORY = 20_000
_shared: ContextVar[dict[object, "Snapshot"] | None] = ContextVar("snapshots", default=None)


class Snapshot:
    def __init__(self, store: Store) -> None:
        self.store, self.writes = store, writes[0]
        self.db: Database | None = None
        self.stale: dict[int, int] = {}
        """The days that `db` does not answer for, each with about the bytes to read."""
        self._in_memory: dict[int, Database] = {}
        self._outdone: dict[int, set[str]] = {}
        if store.folder.is_dir():
            try:
                self._open()
            except (*DAMAGE, OSError) as error:
                self.give_up(error)

    def _open(self) -> None:
        self.db = db = database.connect(self.store, _OPENING_SECONDS)
        db.execute("BEGIN")
        self.stale = loader.stale_days(db, self.store)
        # Loading a little for good costs no more than loading it into memory.
        if self.stale and sum(self.stale.values()) <= _QUICK_BYTES:
            with writing(db):
                db.connection.executescript("BEGIN IMMEDIATE; COMMIT")  # Fails before any parsing.
                for day in sorted(self.stale):
                    loader.load_day(db, self.store, day)
            self.stale = loader.stale_days(db, self.store)

    def give_up(self, error: Exception) -> None:
        """Do without the database and, if it is damaged rather than busy, have it built again."""
        debug.note("gave up database", path=self.store.state, why=type(error).__name__)
        if self.db:
            self.db.close()
        self.db, self.stale = None, loader.stale_days(None, self.store)
        if not database.is_temporary(error):
            database.discard(self.store.state)

    @property
    def needs_indexing(self) -> bool:
        with suppress(*DAMAGE):
            if self.db and loader.unindexed_bytes(self.db) > LARGE_BYTES:
                return True
        return sum(self.stale.values()) > _QUICK_BYTES

    def is_in_memory(self, day: int) -> bool:
        return day in self._in_memory

    def database_of(self, day: int) -> Database | None:
        """The one that answers for a day."""
        if day not in self.stale:
            return self.db
        if day not in self._in_memory:
            while (
                sum(each.connection.total_changes for each in self._in_memory.values())
                > _MOST_IN_MEMORY
            ):
                self._in_memory.pop(next(iter(self._in_memory)))
            memory = database.in_memory()
            # What is loaded already is quicker to copy than to parse.
            ranges = {"files": [day, day], "messages": numbers_between(day, day)}
            for table, ends in ranges.items():
                if self.db:
                    found = self.db.execute(
                        f"SELECT * FROM {table} WHERE rowid BETWEEN ? AND ?", ends
                    )
                    places = ", ".join("?" * len(found.description))
                    memory.executemany(f"INSERT INTO {table} VALUES ({places})", found)
            loader.load_day(memory, self.store, day)
            self._in_memory[day] = memory
        return self._in_memory[day]

    @cached_property
    def shared_days(self) -> set[int]:
        """Those that another of the project's ids has too, and may hold copies of messages."""
        days = {day for each in self._stores if each != self.store for day in each.days()}
        return days and days.intersection(self.store.days())

    def define_is_outdone(self, db: Database) -> None:
        if not db.knows_copies:  # SQLite cannot define it again under a running statement.
            db.knows_copies, snapshot = True, weakref.proxy(self)
            db.connection.create_function("is_outdone", 1, lambda name: snapshot._is_outdone(name))

    def _is_outdone(self, message_id: str) -> bool:
        """Whether a copy counts instead: a forgotten one, else the fullest, else the first."""
        if (day := day_of(message_id)) not in self._outdone:
            best: dict[str, tuple[list[int], Store]] = {}
            sql = (
                "SELECT id, role = 'forgotten', actions FROM messages WHERE number BETWEEN ? AND ?"
            )
            for snapshot in self._siblings:
                db = snapshot.database_of(day)
                for name, *rank in db.execute(sql, numbers_between(day, day)) if db else ():
                    if name not in best or rank > best[name][0]:
                        best[name] = rank, snapshot.store
            self._outdone[day] = {name for name, (_, it) in best.items() if it != self.store}
        return message_id in self._outdone[day]

    @property
    def _stores(self) -> list[Store]:
        return [Store.of_project(name) for name in self.store.project_ids]

    @cached_property
    def _siblings(self) -> list["Snapshot"]:
        return list(map(snapshot_of, self._stores))


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """A reader's own write, between two readings. It is dropped sooner than waited for."""
    db.execute("COMMIT")
    db.execute("PRAGMA busy_timeout = 0")
    try:
        yield
    except (*DAMAGE, OSError) as error:
        if not database.is_temporary(error):
            raise
    db.execute("BEGIN")


def numbers_between(first_day: int, last_day: int) -> list[int]:
    return [first_day << DAY_SHIFT, ((last_day + 1) << DAY_SHIFT) - 1]


@contextmanager
def sharing(snapshots: "dict[object, Snapshot]") -> Iterator[None]:
    """For a short reading: its queries share these snapshots, until this process writes."""
    token = _shared.set(snapshots)
    try:
        yield
    finally:
        _shared.reset(token)


def snapshot_of(store: Store) -> Snapshot:
    shared = _shared.get()
    if shared is None:
        return Snapshot(store)
    key = store, store.project_ids
    if key not in shared or shared[key].writes != writes[0]:
        shared[key] = Snapshot(store)
    return shared[key]
