"""Every message that matches a query, newest first: by the index where it is current."""

import heapq
import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from apx_ls import debug
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.clock import DAY
from apx_ls.ledger import dayfile, growth
from apx_ls.ledger.doubles import outdone
from apx_ls.ledger.light import stored_bytes
from apx_ls.ledger.log import Log, stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.speech import read_speech, without_steps
from apx_ls.ledger.store import Store
from apx_ls.search import scanning
from apx_ls.search.facets import required_facets
from apx_ls.search.index import DAY_SHIFT, Candidate, Index
from apx_ls.search.query import Query
from apx_ls.search.settled import settled

Order = tuple[int, int, int, str]

_FEW_MISSES = 4
_SIFTED_AT_ONCE = 64


class Source:
    """One store's part in one query. Days are asked for newest first."""

    def __init__(self, store: Store, query: Query, stamps: frozenset[str] | None = None) -> None:
        self.store = store
        self.query = query
        self.stamps = stamps
        """The stamps that admit a global row; None admits all."""
        first = -1 if query.since is None else query.since // DAY - 1
        last = float("inf") if query.until is None else query.until // DAY + 1
        self.days = {day for day in store.days() if first <= day <= last}
        self.scan_bytes = float("inf")
        """How much more it may read where the index does not reach."""
        self.scanned = 0
        """How much it has read there."""
        self.recheck_from = 0
        """Before this day, the index is believed when it has no candidate."""
        self._misses = 0
        self._doubles: dict[int, frozenset[str]] = {}
        self._facets = required_facets(query, stamps)
        self._narrowed = bool(self._facets or query.terms or query.in_tools)
        self._by_day: Iterator[tuple[int, Iterable[Candidate]]] | None = None
        self._reached: tuple[float, list[Candidate]] = (float("inf"), [])

    @cached_property
    def index(self) -> Index:
        return Index(self.store)

    def close(self) -> None:
        if "index" in self.__dict__:
            self.index.close()

    @cached_property
    def owner(self) -> str:
        return self.store.owner

    def admits(self, message: Message) -> bool:
        message.owner = self.owner
        stamped = self.stamps is None or stamp_of(message) in self.stamps
        if not (stamped and self.query.matches(message)):
            return False
        return message.id not in self.doubles_on(message.spans[0].day)

    def doubles_on(self, day: int) -> frozenset[str]:
        if day not in self._doubles:
            self._doubles[day] = outdone(self.store, day)
        return self._doubles[day]

    def may_have(self, day: int) -> bool:
        """False where the index has no candidate and is current. Asked for hundreds of days."""
        if day not in self.days:
            return False
        if not self._narrowed or self.index.recorded(day) is None:
            return True
        if self._reached[0] >= day and self._candidates_on(day):
            return True
        return day >= self.recheck_from and not self.index.covers(day)

    def on(self, day: int) -> Iterator[Message]:
        given: set[str] = set()
        found = None
        if self._narrowed and (found := self._candidates_on(day)) is not None:
            try:
                if self.index.covers(day):
                    debug.note("asked index", path=self.store.path(day), candidates=len(found))
                    for message in self._loaded(day, found):
                        if self.admits(message):
                            given.add(message.id)
                            yield message
                        else:
                            self._misses += 1
                    return
            except (ValueError, TypeError, OSError) as error:
                # A day that changed since the check explains any failure to read it.
                if self.index.covers(day):
                    self.index.give_up(error)
        if (budget := self.scan_bytes) <= 0:
            debug.note("skipped day", path=self.store.path(day), why="too much for a hint")
            return
        self.scan_bytes -= (size := self.store.size(day))
        self.scanned += size
        if size <= growth.BUSY_BYTES and not self._worth_parsing(day):
            debug.note("skipped day", path=self.store.path(day), why="its bytes hold no match")
            return
        messages: Iterable[Message] = reversed(self.store.read(day).messages)
        if size > growth.BUSY_BYTES:
            messages = self._worth_matching(day, messages, found, budget)
        for message in messages:
            if self.admits(message) and message.id not in given:
                yield message

    def _worth_matching(
        self, day: int, messages: Iterable[Message], found: list[Candidate] | None, budget: float
    ) -> Iterator[Message]:
        """On a busy day, where a look at a message's steps reads them from disk."""
        candidates = {candidate.id for candidate in found or ()}
        is_settled = settled(self.store, day, None if found is None else self.index.recorded(day))
        for message in messages:
            if not is_settled(message):
                if budget > 0:
                    budget -= stored_bytes(message)
                    yield message
            elif message.id in candidates:
                yield message

    def _candidates_on(self, day: int) -> list[Candidate] | None:
        """None where the index cannot say."""
        if day not in self.index.days:
            return None
        try:
            if self._by_day is None:
                table = "tools" if self.query.in_tools else "speech"
                candidates = self.index.candidates(table, self.query.terms, self._facets, day)
                self._by_day = groupby(candidates, lambda each: each.number >> DAY_SHIFT)
            while self._reached[0] > day:
                reached, group = next(self._by_day, (-1, ()))
                self._reached = reached, list(group)
        except sqlite3.Error as error:
            self.index.give_up(error)
            return None
        return self._reached[1] if self._reached[0] == day else []

    def _loaded(self, day: int, candidates: list[Candidate]) -> Iterator[Message]:
        by_time, since, until = attrgetter("time"), self.query.since or 0, self.query.until
        # Rows can be large, so those outside the dates are not read.
        candidates = [
            c for c in candidates if since <= c.time and (until is None or c.time <= until)
        ]
        newest_first = iter(sorted(candidates, key=by_time, reverse=True))
        for _, tied in groupby(self._sifted(day, newest_first), by_time):
            yield from sorted(map(self.load, tied), key=attrgetter("order"), reverse=True)

    def _sifted(self, day: int, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
        """Many messages have a phrase's trigrams and not the phrase. Bytes show that cheaply."""
        for candidate in candidates:
            if self._misses < _FEW_MISSES or not self._words:
                yield candidate
                continue
            stop_if_cancelled()
            with open(self.store.path(day), "rb", buffering=0) as file:
                batch = [candidate, *islice(candidates, _SIFTED_AT_ONCE)]
                kept = [each for each in batch if self._may_hold(file, each)]
            yield from kept

    def _may_hold(self, file: BinaryIO, candidate: Candidate) -> bool:
        data, places = b"", candidate.places
        for at in range(0, len(places), 3):
            if places[at]:  # A row in a neighbour's file.
                return True
            file.seek(places[at + 1])
            line = file.read(places[at + 2])
            data += line if self.query.in_tools else without_steps(line)
        return scanning.may_hold(data, self._words)

    @cached_property
    def _words(self) -> list[str]:
        return scanning.needles(Query(terms=self.query.terms, in_tools=self.query.in_tools))

    def load(self, candidate: Candidate, for_speech: bool = False) -> Message:
        """`for_speech` is for a caller that will look at few messages' steps."""
        if for_speech:
            message = read_speech(self.store, candidate.id, candidate.spans)
        else:
            message = self.store.read_message(candidate.id, candidate.spans)
        if message.time != candidate.time:
            raise ValueError("the row has moved")
        message.session = candidate.session or message.session
        return message

    @cached_property
    def _needles(self) -> list[str]:
        return scanning.needles(self.query)

    def _worth_parsing(self, day: int) -> bool:
        path = self.store.path(day)
        if dayfile.is_cached(path) or not (self._needles or self.stamps):
            return True
        try:
            data = Path(path).read_bytes()
        except FileNotFoundError:
            return False
        needs_stamp = self.stamps and "" not in self.stamps
        if needs_stamp and b"apx_id" not in data and b"project_id" not in data:
            return False
        if scanning.may_hold(data, self._needles):
            return True
        return self._reads_traces and scanning.opens_at_midnight(data)

    @property
    def _reads_traces(self) -> bool:
        query = self.query
        return bool(query.in_tools or query.tools or query.files or query.changed)


def sources_for(log: Log, query: Query, confined: bool = False) -> list[Source]:
    """`confined` leaves out everything but the project's own store."""
    stores = [] if query.scope == "global" and not confined else list(log.project_stores)
    if confined:
        return [Source(store, query) for store in stores]
    if query.scope == "all":
        stores += log.other_stores
    sources = [Source(store, query) for store in stores]
    for store in log.global_stores:
        if query.channels and store.channel not in query.channel_names:
            continue
        # Private chats carry no stamp, and appear only when they are asked for by name.
        unstamped = {""} if store.channel in query.channels else set()
        stamps = log.stamps | unstamped if query.scope == "project" else None
        sources.append(Source(store, query, stamps))
    return sources


def find(
    log: Log, query: Query, *, before: Order | None = None, confined: bool = False
) -> Generator[Message, None, None]:
    return merged(sources_for(log, query, confined), before)


def glance(log: Log, query: Query, scan_bytes: int) -> Message | None:
    """The newest match that can be found quickly, for hints that need not be complete."""
    sources = sources_for(log, query)
    for source in sources:
        source.scan_bytes = scan_bytes
        source.recheck_from = max(source.days, default=0) - 1
    with closing(merged(sources)) as found:
        return next(found, None)


def merged(
    sources: list[Source],
    before: Order | None = None,
    between_days: Callable[[], None] | None = None,
) -> Generator[Message, None, None]:
    """Newest first, and lazily."""
    try:
        for day in sorted(set().union(*(source.days for source in sources)), reverse=True):
            if before and day > before[0]:
                continue
            stop_if_cancelled()
            parts: list[Iterable[Message]] = []
            for source in sources:
                if source.may_have(day):
                    parts.append(source.on(day))
            if not parts:
                continue
            if between_days:
                between_days()
            if len(parts) > 1:
                parts = [heapq.merge(*parts, key=attrgetter("order"), reverse=True)]
            for message in parts[0]:
                if before is None or message.order < before:
                    yield message
    finally:
        for source in sources:
            source.close()


def newest(log: Log, query: Query, limit: int, confined: bool = False) -> list[Message]:
    """The last `limit` matches, oldest first."""
    with closing(find(log, query, confined=confined)) as found:
        return list(islice(found, limit))[::-1]
