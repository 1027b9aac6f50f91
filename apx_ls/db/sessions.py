"""Conversations with their titles and totals."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, TypedDict

import orjson

from apx_ls import clock
from apx_ls.db import rows
from apx_ls.db.database import COUNTS
from apx_ls.db.find import MayScan, Source, find_rows, scan_budget, sources_for
from apx_ls.db.query import Query, where
from apx_ls.db.titles import title_from, told_apart
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.usage import Spend, Usage

Totals = dict[str, dict[str, int]]
"""Each agent's `COUNTS`."""

_TITLE_BYTES = 4 * 1024 * 1024
_SUMS = ", ".join(f"sum({name})" for name in COUNTS)
_OF_SESSIONS = "FROM json_each(?) CROSS JOIN messages ON session = value WHERE {matches}"
_USAGE = f"SELECT session, time / {clock.DAY}, usage {_OF_SESSIONS} AND usage IS NOT NULL"
# The few messages that say what a conversation is: a condition, an order, and how many.
_FOR_A_TITLE = (("body != ''", "ASC", 1), ("is_named", "DESC", 1))
_FOR_A_SUMMARY = (
    *_FOR_A_TITLE,
    *(("1", "ASC", 1), ("1", "DESC", 1), ("branch != ''", "DESC", 1)),
    ("role IN ('prompt', 'interjection')", "ASC", 2),
)


class SummaryJson(TypedDict):
    id: str
    channel: str
    title: str
    branch: str | None
    agents: list[str]
    thread: str | None
    parent: str | None
    started: str
    last: str
    last_message: str
    messages: int
    turns: int
    actions: int
    failed_actions: int
    denied_actions: int
    input_tokens: int
    output_tokens: int


class Summary:
    """Its title and span are of the whole conversation, and its counts of the dates asked for."""

    def __init__(self, messages: list[Message]) -> None:
        first, last = messages[0], messages[-1]
        self.id, self.channel, self.owner = first.session, first.channel, first.owner
        self.first, self.last, self.last_message = first.time, last.time, last.id
        self.title, self.is_named = title_of(messages), any(each.title for each in messages)
        self.thread = _first(each.thread for each in messages)
        self.parent = _first(each.origin.parent_session for each in messages)
        self.branch = _first(each.branch for each in reversed(messages))
        self.prompts = [each for each in messages if each.is_prompt][:2]
        self.messages = 0
        self.agents: Totals = {}
        self.spends: list[tuple[int, Spend]] = []
        """Each with its day, since a price depends on that."""

    def as_json(self) -> SummaryJson:
        counts: Any = {name: sum(each[name] for each in self.agents.values()) for name in COUNTS}
        return {
            "id": self.id,
            "channel": self.channel,
            "title": self.title,
            "branch": self.branch or None,
            "agents": sorted(self.agents),
            "thread": self.thread or None,
            "parent": self.parent or None,
            "started": clock.stamp(self.first),
            "last": clock.stamp(self.last),
            "last_message": self.last_message,
            "messages": self.messages,
            **counts,  # type: ignore[typeddict-item]
        }


def title_of(messages: list[Message]) -> str:
    """Of one conversation, oldest first: its latest name, or else its first words."""
    kept = [each for each in messages if not each.is_forgotten]
    name = _first(each.title for each in reversed(kept))
    return title_from(name or _first(each.body for each in kept))


def titles_of(source: Source, sessions: Collection[str]) -> dict[str, str]:
    """Of days that no database has, only the newest are read: a title is not worth a long scan."""
    found = _landmarks([source], sessions, _FOR_A_TITLE, scan_budget(_TITLE_BYTES))
    return {session: title_of(messages) for session, messages in found.items()}


def summaries_of(
    sources: list[Source], sessions: Collection[str], most: float = math.inf
) -> dict[str, Summary]:
    """Without their counts. `most` bounds the bytes that are read where no database reaches."""
    found = _landmarks(sources, sessions, _FOR_A_SUMMARY, scan_budget(most))
    return {session: Summary(messages) for session, messages in found.items()}


def find_sessions(log: Log, query: Query, limit: int) -> list[Summary]:
    """Conversations with a message that passes the filters, newest first."""
    projects = by_project(log, query)
    listed = _matching(projects, query, limit)
    found: dict[tuple[int, str], Summary] = {}
    for project, sources in enumerate(projects):
        names = [name for at, name in listed if at == project]
        summaries = summaries_of(sources, names)
        for source in sources:
            for session, agent, count, *sums in _counts(source, query, names, "session, agent"):
                summaries[session].messages += count
                _add(summaries[session].agents, agent, sums)
            for session, day, stored in source.about(names, _USAGE, _dates(query)):
                summaries[session].spends += [(day, each) for each in spends_in(stored)]
        found |= {(project, name): each for name, each in summaries.items()}
    return tell_apart([found[each] for each in listed if each in found])


def session_totals(log: Log, query: Query) -> Totals:
    """Over every conversation that `find_sessions` would list if it had no limit."""
    projects, totals = by_project(log, query), Totals()
    is_narrowed = query._replace(scope="project") != _dates(query)
    listed = _matching(projects, query, math.inf) if is_narrowed else []
    for project, sources in enumerate(projects):
        for source in sources:
            if is_narrowed:
                names = [name for at, name in listed if at == project]
                parts = [
                    (agent, *sums) for agent, _, *sums in _counts(source, query, names, "agent")
                ]
            else:
                parts = _all_counts(source, query)
            for agent, *sums in parts:
                _add(totals, agent, sums)
    return dict(sorted(totals.items()))


def totals_by_agent(summaries: list[Summary]) -> Totals:
    totals = Totals()
    for summary in summaries:
        for agent, counts in summary.agents.items():
            _add(totals, agent, counts.values())
    return dict(sorted(totals.items()))


def tell_apart(summaries: list[Summary]) -> list[Summary]:
    """Those that open alike gain their next prompt, or else their branch."""
    alike = defaultdict(list)
    for summary in summaries:
        if not summary.is_named:
            alike[summary.title].append(summary)
    for group in (each for each in alike.values() if len(each) > 1):
        words = [_first(title_from(p.body) for p in it.prompts[1:]) or it.branch for it in group]
        for summary, telling in zip(group, words, strict=True) if len(set(words)) > 1 else ():
            summary.title = told_apart(summary.title, telling)
    return summaries


def by_project(log: Log, query: Query) -> list[list[Source]]:
    """Names such as `builder~reviewer` repeat across projects, so each is totalled apart."""
    sources = sources_for(log, query)
    others = set(log.other_stores if query.scope == "all" else ())
    own = [each for each in sources if each.store not in others]
    return [own, *([each] for each in sources if each.store in others)]


def spends_in(stored: bytes | None) -> list[Spend]:
    """From the column `usage`."""
    return [Spend(model, size, Usage(*used)) for model, size, used in orjson.loads(stored or b"[]")]


def _matching(projects: list[list[Source]], query: Query, limit: float) -> list[tuple[int, str]]:
    places = {source: at for at, sources in enumerate(projects) for source in sources}
    listed: dict[tuple[int, str], None] = {}
    for source, (session, role), _ in find_rows(list(places), query, "session, role"):
        if role != "forgotten":
            listed[places[source], session] = None
            if len(listed) >= limit:
                break
    return list(listed)


def _landmarks(
    sources: list[Source], sessions: Collection[str], kinds: Any, may_scan: MayScan
) -> dict[str, list[Message]]:
    numbers = " UNION ALL ".join(
        f"SELECT * FROM (SELECT number FROM visible WHERE session = wanted.value AND {condition} "
        f"ORDER BY time {order}, number {order} LIMIT {count})"
        for condition, order, count in kinds
    )
    sql = (
        "WITH visible AS NOT MATERIALIZED "
        "(SELECT * FROM messages WHERE {matches} AND role != 'forgotten') "
        f"SELECT {rows.COLUMNS} FROM json_each(?) AS wanted CROSS JOIN messages "
        f"ON number IN ({numbers})"
    )
    found = defaultdict(list)
    for source in sources:
        for row in source.about(sessions, sql, may_scan=may_scan):
            message = rows.message_of(source.store, row)
            found[message.session].append(message)
    return {name: sorted(each, key=lambda message: message.order) for name, each in found.items()}


def _counts(source: Source, query: Query, sessions: list[str], by: str) -> list[Any]:
    sql = f"SELECT {by}, count(*), {_SUMS} {_OF_SESSIONS} AND role != 'forgotten' GROUP BY {by}"
    return source.about(sessions, sql, _dates(query))


def _all_counts(source: Source, query: Query) -> list[Any]:
    """Where nothing is left out, the loader has added them up."""
    snapshot = source.snapshot
    is_whole = not (query.filters or source.stamps or snapshot.stale or snapshot.shared_days)
    if is_whole and snapshot.db:
        sql = f"SELECT agent, {_SUMS} FROM totals WHERE messages GROUP BY agent"
        return source.select(Query(), sql)
    sql = f"SELECT agent, {_SUMS} FROM messages WHERE {{matches}} GROUP BY agent"
    return source.select(_dates(query), sql)


def _dates(query: Query) -> Query:
    return where(since=query.since, until=query.until)


def _add(totals: Totals, agent: str, counts: Iterable[int]) -> None:
    if agent:
        sums = totals.setdefault(agent, dict.fromkeys(COUNTS, 0))
        for name, count in zip(COUNTS, counts, strict=True):
            sums[name] += count


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")
