"""The newest conversations, with their totals."""

import sqlite3
from contextlib import ExitStack, closing

from apx_ls.ledger.log import Log
from apx_ls.ledger.store import Store
from apx_ls.search.finding import Source, sources_for
from apx_ls.search.query import Query
from apx_ls.search.summaries import Summary, summarise
from apx_ls.search.text import fold


def find_sessions(log: Log, query: Query, limit: int, confined: bool = False) -> list[Summary]:
    """Conversations with a message that passes the filters, newest first, each totalled whole."""
    with ExitStack() as stack:
        whole = Query(scope=query.scope, channels=query.channels)
        sources = [stack.enter_context(closing(s)) for s in sources_for(log, whole, confined)]
        # Names such as `builder~reviewer` repeat across projects, so each is totalled apart.
        projects: dict[Store | None, list[_Summaries]] = {}
        others = set(log.other_stores if query.scope == "all" else ())
        for source in sources:
            owner = source.store if source.store in others else None
            projects.setdefault(owner, []).append(_Summaries(source))
        listed: dict[tuple[str, Store | None], None] = {}
        for day in sorted(set().union(*(source.days for source in sources)), reverse=True):
            today = [
                (summary, owner)
                for owner, stores in projects.items()
                for store in stores
                for summary in store.on(day)
                if _passes(summary, query)
            ]
            today.sort(key=lambda entry: (entry[0].last, entry[0].id), reverse=True)
            listed |= dict.fromkeys((summary.id, owner) for summary, owner in today)
            if len(listed) >= limit:
                break
        return [_whole(name, projects[owner]) for name, owner in list(listed)[:limit]]


class _Summaries:
    """One store's summaries by day, from its index or, failing that, its files."""

    def __init__(self, source: Source) -> None:
        self._source = source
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

    def of(self, session: str) -> list[Summary]:
        indexed = {}
        if self._indexed:
            try:
                indexed = self._source.index.summaries_of(session)
            except (sqlite3.Error, ValueError, TypeError) as error:
                self._give_up(error)
        # Newest first, as a source wants to be asked.
        behind = map(self._scan, sorted(self._source.days - self._indexed, reverse=True))
        return [summary for day, summary in indexed.items() if day in self._indexed] + [
            summaries[session] for summaries in behind if session in summaries
        ]

    def _scan(self, day: int) -> dict[str, Summary]:
        if day not in self._scanned:
            self._scanned[day] = summarise(list(self._source.on(day))[::-1])
        return self._scanned[day]

    def _give_up(self, error: Exception) -> None:
        self._source.index.give_up(error)
        self._indexed = set()


def _passes(summary: Summary, query: Query) -> bool:
    agents = set(map(fold, [*summary.agents, summary.runtime, *summary.thread.split("~")]))
    return (
        (query.session is None or query.session in (summary.id, summary.thread))
        and agents.issuperset(map(fold, query.agents))
        and (query.since is None or summary.last >= query.since)
        and (query.until is None or summary.first <= query.until)
    )


def _whole(session: str, stores: list[_Summaries]) -> Summary:
    parts = [summary for store in stores for summary in store.of(session)]
    first, *later = sorted(parts, key=lambda summary: summary.first)
    for part in later:
        first.extend(part)
    return first
