"""The newest conversations, with their totals."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from attrs import evolve

from apx_ls.clock import DAY
from apx_ls.ledger.log import Log
from apx_ls.ledger.store import Store
from apx_ls.search.finding import Source, sources_for
from apx_ls.search.query import Query
from apx_ls.search.summaries import Summary, summarise, tell_apart, totals_by_agent
from apx_ls.search.text import fold


def find_sessions(log: Log, query: Query, limit: int, confined: bool = False) -> list[Summary]:
    """Conversations with a message that passes the filters, newest first, totalled by its dates."""
    with _by_project(log, query, confined) as projects:
        listed: dict[_Conversation, None] = {}
        for day in _days(projects, query):
            today = [pair for pair in _on(projects, day, query) if _passes(pair[0], query)]
            today.sort(key=lambda entry: (entry[0].last, entry[0].id), reverse=True)
            listed |= dict.fromkeys((summary.id, owner) for summary, owner in today)
            if len(listed) >= limit:
                break
        found = [_whole(name, projects[owner], query) for name, owner in list(listed)[:limit]]
    tell_apart(found)
    return found


def session_totals(log: Log, query: Query) -> dict[str, dict[str, int]]:
    """By agent, over every conversation that `find_sessions` would list if it had no limit."""
    with _by_project(log, query) as projects:
        days = _days(projects, query)
        if not (query.agents or query.channels or query.where or query.session is not None):
            stores = [store for each in projects.values() for store in each]
            return totals_by_agent([part for store in stores for part in store.all(query, days)])
        parts = [pair for day in days for pair in _on(projects, day, query)]
    passing = {(summary.id, owner) for summary, owner in parts if _passes(summary, query)}
    return totals_by_agent([summary for summary, owner in parts if (summary.id, owner) in passing])


def summaries_of(
    log: Log, query: Query, sessions: set[str]
) -> dict[tuple[str | None, str], Summary]:
    """Whole, by project and session. The project is None for a conversation in a global store.

    Days far from the query's are read only from the index: a title is not worth a long scan.
    """
    found: dict[tuple[str | None, str], Summary] = {}
    with _by_project(log, Query(scope=query.scope, channels=query.channels)) as projects:
        days = set(_days(projects, query))
        for store in (store for stores in projects.values() for store in stores):
            present = {each.id for day in days & store.days for each in store.on(day)}
            for session in sessions & present:
                first, *later = (part for _, part in sorted(store.of(session, days).items()))
                for part in later:
                    first.extend(part)
                found[store.owner or None, session] = first
    tell_apart(list(found.values()))
    return found


@contextmanager
def _by_project(log: Log, query: Query, confined: bool = False) -> Iterator["_Projects"]:
    """Names such as `builder~reviewer` repeat across projects, so each is totalled apart."""
    whole = Query(scope=query.scope, channels=query.channels)
    others = set(log.other_stores if query.scope == "all" else ())
    projects: _Projects = {}
    with ExitStack() as stack:
        for source in sources_for(log, whole, confined):
            stack.enter_context(closing(source))
            owner = source.store if source.store in others else None
            projects.setdefault(owner, []).append(_Summaries(source))
        yield projects


def _days(projects: "_Projects", query: Query) -> list[int]:
    days = {day for stores in projects.values() for store in stores for day in store.days}
    # A row may lie in the file of the day beside its own.
    first, last = (query.since or 0) - 2 * DAY, (query.until or math.inf) + DAY
    return sorted((day for day in days if first <= day * DAY <= last), reverse=True)


def _on(projects: "_Projects", day: int, query: Query) -> list[tuple[Summary, Store | None]]:
    return [
        (part, owner)
        for owner, stores in projects.items()
        for store in stores
        for summary in store.on(day)
        if (part := store.within(query, day, summary))
    ]


class _Summaries:
    """One store's summaries by day, from its index or, failing that, its files."""

    def __init__(self, source: Source) -> None:
        self._source, self.days, self.owner = source, source.days, source.owner
        self._cut: dict[int, dict[str, Summary]] = {}
        self._scanned: dict[int, dict[str, Summary]] = {}
        # The index sums up all rows of a global channel, whichever project they are for.
        usable = source.stamps is None
        covered = (day for day in source.days if usable and source.index.covers(day))
        self._indexed = {day for day in covered if not source.doubles_on(day)}

    def on(self, day: int) -> list[Summary]:
        if day in self._indexed:
            try:
                channels = self._source.query.channel_names
                summaries = self._source.index.summaries_on(day)
                return [s for s in summaries if not channels or s.channel in channels]
            except (sqlite3.Error, ValueError, TypeError) as error:
                self._give_up(error)
        return list(self._scan(day).values()) if day in self._source.days else []

    def of(self, session: str, scanning: set[int] | None = None) -> dict[int, Summary]:
        """`scanning` limits the days that are read where the index does not reach."""
        indexed = {}
        if self._indexed:
            try:
                indexed = self._source.index.summaries_of(session)
            except (sqlite3.Error, ValueError, TypeError) as error:
                self._give_up(error)
        # Newest first, as a source wants to be asked.
        behind = sorted(((scanning or self.days) & self.days) - self._indexed, reverse=True)
        scanned = {day: found for day in behind if (found := self._scan(day).get(session))}
        return {day: summary for day, summary in indexed.items() if day in self._indexed} | scanned

    def all(self, query: Query, days: list[int]) -> Iterator[Summary]:
        """Parts that add up to everything between the dates: a whole day, where that is known."""
        totals = {}
        if self._indexed:
            try:
                totals = self._source.index.totals()
            except (sqlite3.Error, ValueError, TypeError) as error:
                self._give_up(error)
        for day in days:
            whole = totals.get(day) if day in self._indexed else None
            if whole and _in_dates(query, whole.first) and _in_dates(query, whole.last):
                yield whole
            else:
                yield from filter(None, (self.within(query, day, each) for each in self.on(day)))

    def within(self, query: Query, day: int, summary: Summary) -> Summary | None:
        """The part of it between the query's dates. Only a day that they cut is read for that."""
        if _in_dates(query, summary.first) and _in_dates(query, summary.last):
            return summary
        if not _in_dates(query, min(max(query.since or 0, summary.first), summary.last)):
            return None
        if day not in self._cut:
            admitted = filter(self._source.admits, self._source.store.read(day).messages)
            self._cut[day] = summarise([each for each in admitted if _in_dates(query, each.time)])
        return self._cut[day].get(summary.id)

    def _scan(self, day: int) -> dict[str, Summary]:
        if day not in self._scanned:
            self._scanned[day] = summarise(list(self._source.on(day))[::-1])
        return self._scanned[day]

    def _give_up(self, error: Exception) -> None:
        self._source.index.give_up(error)
        self._indexed = set()


_Projects = dict[Store | None, list[_Summaries]]
_Conversation = tuple[str, Store | None]


def _in_dates(query: Query, time: int) -> bool:
    return (query.since or 0) <= time and (query.until is None or time <= query.until)


def _passes(summary: Summary, query: Query) -> bool:
    if query.session is not None and query.session not in (summary.id, summary.thread):
        return False
    agents = [*summary.agents, summary.runtime, *summary.thread.split("~")]
    branches = [value for name, value in query.where if name == "branch"]
    return _has_all(agents, query.agents) and _has_all(summary.branches, branches)


def _has_all(names: list[str], wanted: Sequence[str]) -> bool:
    return not wanted or set(map(fold, names)).issuperset(map(fold, wanted))


def _whole(session: str, stores: list[_Summaries], query: Query) -> Summary:
    """Its title and span are of all of it, and its counts of what lies within the dates."""
    parts = []
    for store in stores:
        for day, summary in store.of(session).items():
            counted = store.within(query, day, summary) or Summary("", "", 0, 0, "")
            parts.append(evolve(summary, messages=counted.messages, agents=dict(counted.agents)))
            parts[-1].owner, parts[-1].spent = store.owner, dict(counted.spent)
    first, *later = sorted(parts, key=lambda summary: summary.first)
    for part in later:
        first.extend(part)
    return first
