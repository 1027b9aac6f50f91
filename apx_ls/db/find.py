"""Running a query: the same SQL on each store's database, and on the days that it lacks."""

import heapq
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls import debug
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.clock import DAY
from apx_ls.db import prefilter, rows
from apx_ls.db.database import DAMAGE, DAY_SHIFT, Database, as_json
from apx_ls.db.filters import FILTERS
from apx_ls.db.query import Query, where
from apx_ls.db.snapshot import numbers_between, snapshot_of
from apx_ls.db.sql import Sql, conditions, full_text
from apx_ls.db.text import fold, tool_text, unmarked, whole_word
from apx_ls.errors import BadArgument
from apx_ls.log import ids
from apx_ls.log.channels import matched_by
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.store import LARGE_BYTES, Store

Order = tuple[int, int, int, str]
"""As `Message.order`."""
MayScan = Callable[[int], bool]
"""Is told of bytes that no index covers, before they are read. False skips them."""
EVERYTHING = Query()
_DAY = f"number >> {DAY_SHIFT}"


def _always(size: int) -> bool:
    return True


def scan_budget(most: float) -> MayScan:
    """For what need not be complete, such as a hint or a title."""

    def may_scan(size: int) -> bool:
        nonlocal most
        most -= size
        return most + size > 0

    return may_scan


class Source:
    """One store's part in a command."""

    def __init__(self, store: Store, stamps: frozenset[str] | None = None) -> None:
        self.store, self.snapshot = store, snapshot_of(store)
        self.stamps = stamps
        """The stamps that admit a global row; None admits all."""

    def about(
        self,
        sessions: Collection[str],
        sql: str,
        query: Query = EVERYTHING,
        may_scan: MayScan = _always,
    ) -> list[Any]:
        """As `select`, where the one `?` of `sql` is the conversations, as JSON."""
        named = query.where(session=frozenset(sessions))
        return self._select(query, named, sql, [as_json(sessions)], may_scan) if sessions else []

    def select(self, query: Query, sql: str, *values: Any) -> list[Any]:
        """The rows of `sql`, in which `{matches}` is the query's condition on `messages`.

        It runs on each database, so the caller adds the parts up. No filter's `test` is applied.
        """
        return self._select(query, query, sql, values, _always)

    def _select(
        self, query: Query, for_days: Query, sql: str, values: Sequence[Any], may_scan: MayScan
    ) -> list[Any]:
        head, marked, _ = sql.partition("{matches}")

        def run(db: Database, first: int, last: int) -> list[Any]:
            # `+` keeps SQLite from walking the numbers where an index does better.
            number = "+number" if "json_each" in sql else "number"
            test, at = self._conditions(query, db, first, last, number), head.count("?")
            given = [*values[:at], *(test.values if marked else ()), *values[at:]]
            return db.execute(sql.replace("{matches}", test.text), given).fetchall()

        while True:
            try:
                found = run(self.snapshot.db, *_days(query)) if self.snapshot.db else []
                for day in self._stale_days(query):
                    if db := self._in_memory(for_days, day, may_scan):
                        found += run(db, day, day)
                return found
            except DAMAGE as error:
                _recover([self], error)

    def days(self, query: Query) -> list[int]:
        """Those whose files can hold a match, newest first."""
        first, last = _days(query)
        return [day for day in reversed(self.store.days()) if first <= day <= last]

    def streams(self, query: Query, columns: str, may_scan: MayScan) -> list[Iterator["Found"]]:
        """Each is newest first."""
        streams = [self._stale_rows(query, columns, may_scan)]
        if db := self.snapshot.db:
            for index in full_text(db, query.where(stamp=self.stamps)):
                streams.append(self._rows(query, columns, db, index, *_days(query)))
        return streams

    def _stale_rows(self, query: Query, columns: str, may_scan: MayScan) -> Iterator["Found"]:
        for day in self._stale_days(query):
            # The merge comes back here only when the newer days are done.
            yield Found((day + 1, -1, 0, ""), self, None)
            if db := self._in_memory(query, day, may_scan):
                yield from self._rows(query, columns, db, None, day, day)

    def _stale_days(self, query: Query) -> list[int]:
        first, last = _days(query)
        return sorted((day for day in self.snapshot.stale if first <= day <= last), reverse=True)

    def _in_memory(self, query: Query, day: int, may_scan: MayScan) -> Database | None:
        stop_if_cancelled()
        if not self.snapshot.is_in_memory(day):
            path, size = self.store.path(day), self.snapshot.stale[day]
            if not may_scan(size):
                debug.note("skipped day", path=path, why="too much for a hint")
                return None
            if size == self.store.size(day) <= LARGE_BYTES and not prefilter.day_may_match(
                Path(path), query
            ):
                debug.note("skipped day", path=path, why="its bytes hold no match")
                return None
        return self.snapshot.database_of(day)

    def _conditions(
        self, query: Query, db: Database, first: int, last: int, number: str = "number"
    ) -> Sql:
        parts = [Sql(f"{number} BETWEEN ? AND ?", numbers_between(first, last))]
        if db is self.snapshot.db and self.snapshot.stale:
            parts.append(Sql(f"{_DAY} NOT IN ({_listed(self.snapshot.stale)})"))
        if shared := self.snapshot.shared_days:
            self.snapshot.define_is_outdone(db)
            parts.append(Sql(f"NOT ({_DAY} IN ({_listed(shared)}) AND is_outdone(messages.id))"))
        return conditions(query.where(stamp=self.stamps), parts)

    def _rows(
        self, query: Query, columns: str, db: Database, index: Sql | None, first: int, last: int
    ) -> Iterator["Found"]:
        """`index` is a table whose rowids are the candidates, with a condition on it."""
        table, _, narrowing = index.text.partition(" ") if index else ("messages", "", "1")
        test = self._conditions(query, db, first, last, f"{table}.rowid")
        joined = f"CROSS JOIN messages ON number = {table}.rowid" if index else ""
        found = db.execute(
            f"SELECT {_DAY}, time, offset, messages.id, {columns} FROM {table} {joined} "
            f"WHERE {narrowing} AND {test.text} ORDER BY {table}.rowid DESC",
            [*(index.values if index else ()), *test.values],
        )
        if index:
            debug.note("asked index", path=self.store.folder, table=table)
        unsorted = {day for (day,) in db.execute("SELECT day FROM files WHERE NOT sorted")}
        is_scan = query.in_tools and table != "tools"
        for day, group in groupby(found, itemgetter(0)):
            for row in sorted(group, key=_order, reverse=True) if day in unsorted else group:
                yield Found(row[:4], self, row[4:], is_scan)


class Found(NamedTuple):
    order: Order
    source: Source
    row: Any
    is_scan: bool = False
    """Whether its steps have to be read, with no index to say that they may match."""


def sources_for(log: Log, query: Query) -> list[Source]:
    stores = [] if query.scope == "global" and not log.is_confined else list(log.project_stores)
    sources = list(map(Source, stores + (log.other_stores if query.scope == "all" else [])))
    channels = query.values("channel")
    for store in log.global_stores:
        if all(store.channel in matched_by(name) for name in channels):
            # Private chats carry no stamp, and appear only when they are asked for by name.
            unstamped = {""} if store.channel in channels else set()
            sources.append(
                Source(store, log.stamps | unstamped if query.scope == "project" else None)
            )
    return sources


def find_rows(
    sources: list[Source],
    query: Query,
    columns: str,
    before: Order | None = None,
    may_scan: MayScan = _always,
) -> Generator[tuple[Source, Any, Message | None], None, None]:
    """Those columns of each match, newest first and lazily; and the message, if it was made."""
    tests = any(FILTERS[name].test for name, _ in query.filters)
    tests = tests or bool(query.mask)
    is_read = bool(
        tests or query.in_tools or query.pattern or query.words or columns == rows.COLUMNS
    )
    extra = "" if not is_read or columns == rows.COLUMNS else f", {rows.COLUMNS}"
    while True:
        ended = query.narrowed("until", (before[0] + 2) * DAY) if before else query
        try:
            streams = [
                s for each in sources for s in each.streams(ended, columns + extra, may_scan)
            ]
            for order, source, row, is_scan in heapq.merge(
                *streams, key=itemgetter(0), reverse=True
            ):
                if row is None or (before and order >= before):
                    continue
                stop_if_cancelled()
                before, message = order, None
                if is_read:
                    message = rows.message_of(source.store, row[-rows.WIDTH :])
                    if is_scan and not (
                        may_scan(sum(span.length for span in message.spans))
                        and prefilter.rows_may_match(source.store, message, query)
                    ):
                        continue
                    if not _passes(message, query):
                        continue
                yield source, row[: -rows.WIDTH] if extra else row, message
            return
        except DAMAGE as error:
            _recover(sources, error)


def find_in(
    sources: list[Source], query: Query, before: Order | None = None, may_scan: MayScan = _always
) -> Generator[Message, None, None]:
    found = find_rows(sources, query, rows.COLUMNS, before, may_scan)
    return (message for _, _, message in found if message)


def find(
    log: Log, query: Query, before: Order | None = None, may_scan: MayScan = _always
) -> Generator[Message, None, None]:
    """Newest first, and lazily."""
    return find_in(sources_for(log, query), query, before, may_scan)


def newest(log: Log, query: Query, limit: int) -> list[Message]:
    """The last `limit` matches, oldest first."""
    with closing(find(log, query)) as found:
        return list(islice(found, limit))[::-1]


def glance(log: Log, query: Query, scan_bytes: int) -> Message | None:
    """The newest match that can be found quickly, for hints that need not be complete."""
    return next(find(log, query, may_scan=scan_budget(scan_bytes)), None)


def messages_on(source: Source, day: int) -> list[Message]:
    """Of that day's file, oldest first."""
    return list(find_in([source], where(day=day)))[::-1]


def messages_named(source: Source, names: list[str], query: Query | None = None) -> list[Message]:
    """Those of the ids whose messages pass the query's filters."""
    if not (days := [ids.day_of(name) for name in names if ids.is_id(name)]):
        return []
    query = (query or Query()).where(day=days[0] if len(set(days)) == 1 else None)
    sql = f"SELECT {rows.COLUMNS} FROM json_each(?) CROSS JOIN messages ON messages.id = value"
    found = source.select(query, f"{sql} WHERE {{matches}}", as_json(names))
    messages = (rows.message_of(source.store, row) for row in found)
    return [message for message in messages if _passes(message, query)]


def locate(log: Log, message_id: str, field: str) -> tuple[Store, Message]:
    """A message by its id, which the argument `field` gave."""
    for store in (*log.project_stores, *log.global_stores, *log.other_stores):
        has_day = ids.is_id(message_id) and store.signature(ids.day_of(message_id))
        if has_day and (found := messages_named(Source(store), [message_id])):
            return store, found[0]
    raise BadArgument(field, f"no message has the id {message_id!r:.40}")


def _passes(message: Message, query: Query) -> bool:
    """What SQL could not check."""
    files = query.values("file")
    if query.mask and (query.terms or query.pattern or files):
        message = query.mask(message, bool(query.in_tools or files))
        named = set(FILTERS["file"].keys(message)) if files and FILTERS["file"].keys else set()
        if any(named.isdisjoint(FILTERS["file"].wants(path)) for path in files):
            return False
    for name, value in query.filters:
        if (test := FILTERS[name].test) and not test(message, value):
            return False
    if not (query.pattern or query.words or ((query.in_tools or query.mask) and query.terms)):
        return True
    text = tool_text(message) if query.in_tools else message.said
    text = unmarked(text) if query.mask else text
    if query.pattern and not query.pattern.is_in(text):
        return False
    text = fold(text)
    has_words = all(whole_word(word).search(text) for word in query.words)
    return has_words and all(map(text.__contains__, query.terms))


def _days(query: Query) -> tuple[int, int]:
    """The first and last files that can hold a match. A row may lie in the day beside its own."""
    for day in query.values("day"):
        return day, day
    since, until = query.since, query.until
    last = 1 << 24 if until is None else max(min(until // DAY + 1, 1 << 24), -1)
    return 0 if since is None else max(since // DAY - 1, 0), last


def _recover(sources: list[Source], error: Exception) -> None:
    """Goes on without the databases, unless they were not the cause."""
    stop_if_cancelled()  # SQLite reports a cancelled function of ours as its own error.
    if not (snapshots := [each.snapshot for each in sources if each.snapshot.db]):
        raise error
    for snapshot in snapshots:
        snapshot.give_up(error)


def _order(row: Sequence[Any]) -> Any:
    return row[:4]


def _listed(days: Any) -> str:
    return ",".join(map(str, days))
