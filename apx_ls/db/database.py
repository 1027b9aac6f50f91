"""A store's database file: its schema, opening it, and throwing it away."""

import os
import sqlite3
import zlib
from collections.abc import Iterable
from pathlib import Path

import orjson

from apx_ls.db.filters import FILTERS
from apx_ls.home import private
from apx_ls.log.store import Store

# Raise the first part whenever the schema, the folding of text or a stored rule changes.
VERSION = 11 << 16 | zlib.crc32(" ".join(FILTERS).encode()) & 0xFFFF
DAY_SHIFT = 32
"""A message's number is its day, then a count. No number is used twice, so the full-text indexes,
which cannot delete, lead nowhere for a message that has gone."""

COUNTS = ("turns", "actions", "failed_actions", "denied_actions", "input_tokens", "output_tokens")
_INTEGERS = ", ".join(f"{name} INTEGER" for name in COUNTS)

TABLES = f"""
-- `signature` is empty until the file is loaded to its end. `sorted`: numbers rise with time.
CREATE TABLE files (
    day INTEGER PRIMARY KEY, signature TEXT, has_neighbours INTEGER, used INTEGER, latest INTEGER,
    sorted INTEGER, position BLOB
);
-- `keys` is what the filters look in. `is_clean`: it was scanned, and holds no secret.
-- `folded` is NULL where it would be `lower(body)`.
CREATE TABLE messages (
    number INTEGER PRIMARY KEY, time INTEGER, offset INTEGER, id TEXT, session TEXT, role TEXT,
    agent TEXT, {_INTEGERS}, length INTEGER, branch TEXT, is_named INTEGER, parent_session TEXT,
    is_clean INTEGER, usage BLOB,
    outcome BLOB, keys TEXT, record BLOB, body TEXT, folded TEXT
);
CREATE INDEX messages_by_id ON messages (id);
CREATE INDEX messages_by_session ON messages (session, time);
CREATE INDEX messages_with_names ON messages (session, time) WHERE is_named;
CREATE INDEX messages_with_branches ON messages (session, time) WHERE branch != '';
CREATE INDEX messages_with_usage ON messages (session) WHERE usage IS NOT NULL;
CREATE INDEX messages_to_scan ON messages (session) WHERE NOT is_clean;
CREATE INDEX subagents_by_parent ON messages (parent_session, session) WHERE parent_session != '';
CREATE INDEX parents_by_subagent ON messages (session, parent_session) WHERE parent_session != '';
"""
_TRIGRAMS = "text, content='', detail=none, columnsize=0, tokenize='trigram case_sensitive 1'"
_INDEXES = f"""
CREATE VIRTUAL TABLE speech USING fts5({_TRIGRAMS});
CREATE VIRTUAL TABLE tools USING fts5({_TRIGRAMS});
CREATE VIRTUAL TABLE speech_terms USING fts5vocab(speech, row);
CREATE VIRTUAL TABLE tools_terms USING fts5vocab(tools, row);
-- A larger buffer writes fewer segments, which leaves less to merge.
INSERT INTO speech (speech, rank) VALUES ('hashsize', 16000000), ('automerge', 8);
INSERT INTO tools (tools, rank) VALUES ('hashsize', 16000000), ('automerge', 8);
-- The messages whose steps are not in `tools` yet.
CREATE TABLE unindexed (message INTEGER PRIMARY KEY, size INTEGER);
-- Each agent's counts, since adding up a million messages takes a second.
CREATE TABLE totals (agent TEXT PRIMARY KEY, messages INTEGER, {_INTEGERS});
PRAGMA user_version = {VERSION};
"""

DAMAGE = (sqlite3.Error, ValueError, TypeError)
"""What reading a damaged database raises."""
_MEMORY = ":memory:"


class Database:
    """A connection that closes when it is dropped, which Python's own does only much later."""

    def __init__(self, uri: str, wait: float = 0) -> None:
        self.connection = sqlite3.connect(
            uri, wait, isolation_level=None, check_same_thread=False, uri=True
        )
        self.execute, self.executemany = self.connection.execute, self.connection.executemany
        self.is_indexed = uri != _MEMORY
        """One in memory is small enough to be scanned."""
        self.knows_copies = False

    def close(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()

    __del__ = close


def database_file(store: Store) -> Path:
    return store.state / "index" / "search.db"


def in_memory() -> Database:
    db = Database(_MEMORY)
    db.connection.executescript(TABLES)
    return db


def connect(store: Store, wait: float) -> Database:
    """Makes it if there is none. Raises sqlite3.Error, also for one of another version."""
    path = database_file(store)
    if not path.exists():
        os.close(private.creating(str(path), os.O_WRONLY))
    db = Database(f"{path.as_uri()}?mode=rw", wait)
    db.execute("PRAGMA synchronous = NORMAL")
    if (version := _version(db)) == 0:
        db.execute("PRAGMA journal_mode = WAL")
        try:
            db.connection.executescript(f"BEGIN IMMEDIATE; {TABLES} {_INDEXES} COMMIT")
        except sqlite3.OperationalError:
            db.connection.rollback()
            if _version(db) != VERSION:  # Else another process has just made it.
                raise
    elif version != VERSION:
        raise sqlite3.DatabaseError(f"it is of version {version}")
    return db


def discard(state: Path) -> bool:
    """Its folder goes at once, so that no journal meets another database. Says if it did."""
    import shutil

    try:
        os.rename(state / "index", old := state / f"index.{os.urandom(4).hex()}")
    except OSError:  # There is none or, on Windows, it is open.
        return False
    shutil.rmtree(old, ignore_errors=True)
    return True


def as_json(values: Iterable[object]) -> str:
    """A list as one parameter, for `json_each`."""
    return orjson.dumps(list(values)).decode()


def is_temporary(error: Exception) -> bool:
    """Whether the trouble is the machine's or another process's, and not the file's."""
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    kinds = ("BUSY", "LOCKED", "FULL", "CANTOPEN", "READONLY", "IOERR", "PERM", "PROTOCOL")
    return isinstance(error, OSError) or name.startswith(kinds)


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
