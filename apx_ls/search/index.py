"""Reading a store's index. It only ever narrows where to look; the log gives the answers."""

import sqlite3
from array import array
from collections.abc import Iterator, KeysView
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from apx_ls.ledger.message import Span
from apx_ls.ledger.store import Store
from apx_ls.search import facets
from apx_ls.search.summaries import Summary
from apx_ls.search.tool_words import is_within_a_word, words_of

# Raise it whenever the schema, the folding of text or rows, or a facet's rule changes.
VERSION = 6 << 16 | facets.EDITION
DAY_SHIFT = 24
"""A message's number is its day, then its place among that day's entries."""

SCHEMA = f"""
CREATE TABLE days (day INTEGER PRIMARY KEY, sources TEXT NOT NULL, used INTEGER NOT NULL);
CREATE TABLE messages (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, time INTEGER NOT NULL, spans BLOB NOT NULL,
    session TEXT, content INTEGER NOT NULL, length INTEGER NOT NULL
);
CREATE TABLE sessions (day INTEGER, id TEXT, summary BLOB, PRIMARY KEY (id, day)) WITHOUT ROWID;
CREATE INDEX sessions_by_day ON sessions (day);
CREATE TABLE work (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE totals (day INTEGER PRIMARY KEY, summary BLOB NOT NULL);
CREATE VIRTUAL TABLE speech USING fts5(
    text, content='', detail=none, columnsize=0, tokenize='trigram case_sensitive 1'
);
CREATE VIRTUAL TABLE tools USING fts5(
    text, content='', detail=none, columnsize=0, tokenize='trigram case_sensitive 1'
);
CREATE VIRTUAL TABLE speech_terms USING fts5vocab(speech, row);
CREATE VIRTUAL TABLE tools_terms USING fts5vocab(tools, row);
PRAGMA user_version = {VERSION};
"""

_MOST_TRIGRAMS = 64
_MOST_COMPLETIONS = 500
_FEW = 100
_LARGE = 50_000
_ENOUGH_TRIGRAMS = 5


class Candidate(NamedTuple):
    number: int
    time: int
    id: str
    packed_spans: bytes
    session: str | None
    """Set where the message's own rows do not name its session."""

    @property
    def places(self) -> list[int]:
        """For each row: its day, counted from the entry's, then its offset and its length."""
        flat: list[int] = orjson.loads(self.packed_spans)
        return flat

    @property
    def spans(self) -> list[Span]:
        flat, day = self.places, self.number >> DAY_SHIFT
        return [Span(day + flat[at], *flat[at + 1 : at + 3]) for at in range(0, len(flat), 3)]


def index_file(store: Store) -> Path:
    return store.state / "index" / "search.db"


def discard(store: Store) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{index_file(store)}{suffix}").unlink(missing_ok=True)


def indexable(text: str) -> str:
    # SQLite ends a text at NUL, and reads the two non-characters as U+FFFD.
    text = text.replace("\0", " ")
    return text if text.isascii() else text.replace("\ufffe", " ").replace("\uffff", " ")


def sources_text(day: int, sources: dict[int, str]) -> str:
    """The day's own signature, then those of neighbours that hold rows of its messages."""
    others = (f" {other}={sources[other]}" for other in sorted(sources) if other != day)
    return sources[day] + "".join(others)


def is_current(store: Store, day: int, recorded: str | None) -> bool:
    if recorded is None or " " not in recorded:
        return recorded == store.signature(day)
    own, *others = recorded.split(" ")
    neighbours = (other.split("=") for other in others)
    return own == store.signature(day) and all(
        store.signature(int(other)) == signature for other, signature in neighbours
    )


class Index:
    """One consistent snapshot. A missing, foreign or damaged index covers no day."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db: sqlite3.Connection | None = None
        self._sources: dict[int, str] = {}
        if not index_file(store).exists():
            return
        try:
            uri = f"{index_file(store).as_uri()}?mode=rw"
            self._db = db = sqlite3.connect(uri, uri=True, timeout=0.05, check_same_thread=False)
            db.execute("BEGIN")
            if db.execute("PRAGMA user_version").fetchone()[0] == VERSION:
                self._sources = dict(db.execute("SELECT day, sources FROM days"))
        except sqlite3.Error as error:
            self.give_up(error)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db, self._sources = None, {}

    def give_up(self, error: Exception) -> None:
        """Stop using it and, if it is damaged rather than busy, have it built again."""
        self.close()
        if not is_passing(error):
            with suppress(OSError):
                discard(self._store)

    def covers(self, day: int) -> bool:
        return is_current(self._store, day, self._sources.get(day))

    def recorded(self, day: int) -> str | None:
        return self._sources.get(day)

    @property
    def days(self) -> KeysView[int]:
        return self._sources.keys()

    def expression(self, table: str, terms: tuple[str, ...], facets: list[list[str]]) -> str | None:
        """The FTS5 query that every match satisfies: empty for all, None for nothing."""
        terms = tuple(map(indexable, terms))
        trigrams = sorted({term[at : at + 3] for term in terms for at in range(len(term) - 2)})
        groups = facets + [[gram] for gram in trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1]]
        # A single Latin letter is in nearly every message, and has thousands of completions.
        short = [term for term in terms if len(term) == 2 or not term.isascii()]
        for term in [] if trigrams else short[:4]:
            completions = self._completions(table, term)
            if not completions:
                return None
            if len(completions) < _MOST_COMPLETIONS:
                groups.append(completions)
        return " AND ".join(f"({' OR '.join(map(_quoted, group))})" for group in groups)

    def _completions(self, table: str, prefix: str) -> list[str]:
        rows = self._run(
            f"SELECT term FROM {table}_terms WHERE term >= ? AND term <= ? LIMIT ?",
            prefix,
            prefix + "\U0010ffff" * 2,
            _MOST_COMPLETIONS,
        )
        return [term for (term,) in rows]

    def candidates(
        self, table: str, terms: tuple[str, ...], facets: list[list[str]], last_day: int
    ) -> Iterator[Candidate]:
        """By day, newest first, from `last_day` back."""
        if table == "tools":
            terms = tuple(words_of(indexable(" ".join(terms))).split())
            facets = [group for group in facets if all(map(is_within_a_word, group))]
        telling = self._rare_word(table, terms) or self._rare_trigrams(table, terms) or terms
        expression = self.expression(table, telling, facets)
        if expression is None:
            return iter(())
        end = (last_day + 1) << DAY_SHIFT
        columns = "number, time, id, spans, session"
        if not expression:
            sql = f"SELECT {columns} FROM messages WHERE number < ? ORDER BY number DESC"
            return map(Candidate._make, self._run(sql, end))
        sql = (
            f"SELECT {columns} FROM {table} CROSS JOIN messages ON number = {table}.rowid "
            f"WHERE {table} MATCH ? AND {table}.rowid < ? ORDER BY {table}.rowid DESC"
        )
        return map(Candidate._make, self._run(sql, expression, end))

    def _rare_word(self, table: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        """Checking a rare word's few rows is quicker than reading common words' long lists."""
        words = {word for term in terms for word in term.split() if len(word) >= 3}
        sql = f"SELECT count(*) FROM (SELECT 1 FROM {table} WHERE {table} MATCH ? LIMIT {_FEW})"
        for word in sorted(words, key=len, reverse=True)[:4] if len(words) > 1 else ():
            if self._run(sql, self.expression(table, (word,), [])).fetchone()[0] < _FEW:
                return (word,)
        return ()

    def _rare_trigrams(self, table: str, terms: tuple[str, ...]) -> tuple[str, ...]:
        """In a large index, a phrase's other trigrams cost more to list than they rule out."""
        if len(terms) > 4 or not any(" " in term for term in terms):
            return ()
        if sum(self.entries_by_day().values()) < _LARGE:
            return ()
        sql = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT 1 OFFSET {_FEW}"

        def rarity(trigram: str) -> float:
            """How far into the log its first few entries reach."""
            reach: float = (self._run(sql, _quoted(trigram)).fetchone() or [float("inf")])[0]
            return reach

        chosen = []
        for term in map(indexable, terms):
            places = range(min(len(term) - 2, _MOST_TRIGRAMS))
            kept: list[int] = []
            for at in sorted(places, key=lambda at: rarity(term[at : at + 3]), reverse=True):
                # Neighbours mostly occur together.
                if len(kept) < _ENOUGH_TRIGRAMS and at - 1 not in kept and at + 1 not in kept:
                    kept.append(at)
            chosen += [term[at : at + 3] for at in kept]
        return tuple(chosen)

    def numbers(self, expression: str, most: int, first_day: int, last_day: int) -> "array[int]":
        """The newest entries whose speech may match, without reading them."""
        sql = (
            "SELECT rowid FROM speech WHERE speech MATCH ? AND rowid >= ? AND rowid < ? "
            "ORDER BY rowid DESC LIMIT ?"
        )
        rows = self._run(sql, expression, first_day << DAY_SHIFT, (last_day + 1) << DAY_SHIFT, most)
        return array("q", (number for (number,) in rows))

    def ids_with(self, facet: str, first_day: int, last_day: int) -> set[str]:
        sql = (
            "SELECT id FROM speech CROSS JOIN messages ON number = speech.rowid "
            "WHERE speech MATCH ? AND speech.rowid >= ? AND speech.rowid < ?"
        )
        rows = self._run(sql, _quoted(facet), first_day << DAY_SHIFT, (last_day + 1) << DAY_SHIFT)
        return {name for (name,) in rows}

    def entry(self, number: int) -> Candidate | None:
        sql = "SELECT number, time, id, spans, session FROM messages WHERE number = ?"
        return next(map(Candidate._make, self._run(sql, number)), None)

    def entry_named(self, message_id: str, day: int) -> Candidate | None:
        sql = (
            "SELECT number, time, id, spans, session FROM messages "
            "WHERE number >= ? AND number < ? AND id = ?"
        )
        rows = self._run(sql, day << DAY_SHIFT, (day + 1) << DAY_SHIFT, message_id)
        return next(map(Candidate._make, rows), None)

    def lengths(self, numbers: list[int]) -> dict[int, int]:
        """How many characters each of these entries said."""
        sql = "SELECT number, length FROM json_each(?) CROSS JOIN messages ON number = value"
        return dict(self._run(sql, orjson.dumps(numbers).decode()))

    def entries_by_day(self) -> dict[int, int]:
        return dict(self._run("SELECT day, used FROM days"))

    def summaries_on(self, day: int) -> list[Summary]:
        rows = self._run("SELECT summary FROM sessions WHERE day = ?", day)
        return [Summary(*orjson.loads(summary)) for (summary,) in rows]

    def work_on(self, day: int) -> list[bytes]:
        sql = "SELECT record FROM work WHERE number >= ? AND number < ?"
        return [record for (record,) in self._run(sql, day << DAY_SHIFT, (day + 1) << DAY_SHIFT)]

    def totals(self) -> dict[int, Summary]:
        """Each day's conversations as one."""
        rows = self._run("SELECT day, summary FROM totals")
        return {day: Summary(*orjson.loads(summary)) for day, summary in rows}

    def summaries_of(self, session: str) -> dict[int, Summary]:
        rows = self._run("SELECT day, summary FROM sessions WHERE id = ?", session)
        return {day: Summary(*orjson.loads(summary)) for day, summary in rows}

    def _run(self, sql: str, *values: object) -> sqlite3.Cursor:
        if self._db is None:
            raise sqlite3.OperationalError("the index is closed")
        return self._db.execute(sql, values)


def backlog(store: Store) -> dict[int, int]:
    """The days that the index does not cover, with their sizes in bytes."""
    with closing(Index(store)) as snapshot:
        behind = {day for day in snapshot.days | store.days() if not snapshot.covers(day)}
    return {day: store.size(day) for day in sorted(behind)}


def is_passing(error: Exception) -> bool:
    """Whether the trouble is the machine's or another window's, and not the file's."""
    name = getattr(error, "sqlite_errorname", "")
    passing = ("BUSY", "LOCKED", "FULL", "CANTOPEN", "READONLY", "IOERR", "PERM", "PROTOCOL")
    return name.removeprefix("SQLITE_").startswith(passing)


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
