"""The work between two dates: from the index where it is current, and else from the log."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.ledger.log import Log
from apx_ls.search.finding import Source, sources_for
from apx_ls.search.query import Query
from apx_ls.search.text import fold
from apx_ls.search.work import Work, telling, unpacked, work_of


def work_within(log: Log, query: Query) -> list[tuple[str, Work]]:
    """Oldest first, each with its project's id; or its stamp, for a row of a global store."""
    found = []
    for source in sources_for(log, query):
        with closing(source):
            found += [
                (source.owner or work.stamp, work)
                for day in sorted(source.days)
                for work in _on(source, day)
                if _passes(work, query) and (source.stamps is None or work.stamp in source.stamps)
            ]
    return sorted(found, key=lambda pair: pair[1].time)


def _on(source: Source, day: int) -> Iterator[Work]:
    stop_if_cancelled()
    doubles = source.doubles_on(day)
    return (work for work in _recorded(source, day) if work.id not in doubles)


def _recorded(source: Source, day: int) -> list[Work]:
    if source.index.covers(day):
        try:
            works = sorted(map(unpacked, source.index.work_on(day)), key=lambda work: work.time)
            last = {work.session: work for work in works}
            # A prompt stays in the index once its reply has come.
            return [w for w in works if w.ending != "asked" or w.plan or last[w.session] is w]
        except (sqlite3.Error, ValueError, TypeError) as error:
            source.index.give_up(error)
    prompts = telling(every := source.store.read(day).messages)
    wanted = (each for each in every if not each.is_prompt or each.id in prompts)
    messages = (each for each in wanted if _in_dates(source.query, each.time))
    return [work for work in map(work_of, messages) if work]


def _in_dates(query: Query, time: int) -> bool:
    return (query.since or 0) <= time and (query.until is None or time <= query.until)


def _passes(work: Work, query: Query) -> bool:
    if not _in_dates(query, work.time):
        return False
    if query.channels and work.channel not in query.channel_names:
        return False
    if query.session is not None and query.session not in (work.session, work.parent, work.thread):
        return False
    if any(fold(name) not in map(fold, work.agents) for name in query.agents):
        return False
    return all(fold(value) == fold(work.branch) for name, value in query.where if name == "branch")
