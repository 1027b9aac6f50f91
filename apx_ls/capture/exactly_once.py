"""Logging captured turns exactly once, whichever routes see them, and however often.

Later evidence amends a turn. Each field has one route whose word counts, and the other only fills
gaps: the wire knows how a turn ended, and the file knows the tools, model and usage.
"""

import os
from collections.abc import Iterable
from typing import Any, cast

from attrs import evolve, frozen

from apx_ls import clock
from apx_ls.capture import logged_turns
from apx_ls.capture.logged_turns import (
    Logged,
    Route,
    days_naming,
    logged_on,
    name_on,
    names_of,
    twins_of,
)
from apx_ls.capture.old_log_repair import corrections, is_misplaced, overlapping_forgotten, ran_on
from apx_ls.capture.recording import Recorded, next_time
from apx_ls.capture.values import text_at
from apx_ls.db.loader import load_written
from apx_ls.log import channels, rows
from apx_ls.log.blocklist import without_forgotten
from apx_ls.log.message import Message, Rewound
from apx_ls.log.project_log import Log, awaited_ids
from apx_ls.log.steps import STOPPED, UNFINISHED, Step, outcome_of, tool_summary
from apx_ls.log.turn import Turn

_ENDING = ("status", "failed", "failure_reason")


@frozen
class Merged(Recorded):
    """`ids` are the turn's halves in the log, prompt first, whoever wrote them."""

    new: bool = False
    """Whether the log did not know the turn before."""
    deferred: bool = False
    """Whether the reply is its caller's to write, so that the turn is to be offered again."""


def merge(log: Log, turns: Iterable[Turn], route: Route, result_bytes: int) -> list[Merged]:
    """Log what is new in the turns, with one lock and one sync. One result for each turn.

    A turn may come any number of times, first as a prompt alone, if it keeps its `key` and its
    `time`. `session` is the agent's own id for the conversation, by which the routes meet.
    """
    named = [(name_on(route, turn.key or os.urandom(16).hex()), turn) for turn in turns]
    if not named:
        return []
    with log.store.lock():
        latest: dict[str, Turn] = {}
        for name, turn in named:
            earlier = latest.get(name)
            if earlier is None or not earlier.finished or _updates(turn, earlier):
                latest[name] = _timed(log, without_forgotten(turn), route)
        known, nearby = _known(log, latest, route)
        new: list[rows.Row] = []
        results = {}
        elsewhere: dict[str, dict[str, Turn]] = {}
        barred = overlapping_forgotten(latest, known, route)
        unknown = {name: turn for name, turn in latest.items() if name not in known}
        barred |= _subagents_of_forgotten(unknown, nearby) | logged_turns.copies(unknown, nearby)
        awaited = awaited_ids(log.project) if route == "file" else set()
        for name, turn in latest.items():
            if name in barred:
                results[name] = Merged([], channels.route(turn))
                continue
            if (logged := known.get(name)) and log.project.id not in logged.under:
                elsewhere.setdefault(logged.under[0], {})[name] = turn
                continue
            if logged and logged.reply is None and logged.first.id in awaited:
                # A file that has gone quiet may only be waiting for a permission.
                results[name] = Merged([logged.first.id], logged.first.channel, deferred=True)
                continue
            results[name], turn_rows = _merged(known.get(name), turn, name, route, result_bytes)
            new += turn_rows
        written = log.store.append(new)
        days = {day for turn in latest.values() for day in _days_around(turn)}
        metas = [*(turn.meta for turn in latest.values()), *(each.first.meta for each in nearby)]
        if any("rewound" in meta for meta in metas):
            written |= log.store.append(_subagents_marked(logged_on(log, days)))
    load_written(log.store, written)
    # An amendment counts only beside its message, so a turn goes on under the id where it began.
    for under, begun in elsewhere.items():
        merged = merge(log.writing_under(under), begun.values(), route, result_bytes)
        results |= zip(begun, merged, strict=True)
    return [results[name] for name, _ in named]


def _updates(turn: Turn, earlier: Turn) -> bool:
    ours, theirs = ((len(each.trace or ()), bool(each.reply)) for each in (turn, earlier))
    # A fork copies a subagent under its own name, so only the parent tells the two apart.
    own = (turn.session, turn.parent_session) == (earlier.session, earlier.parent_session)
    return turn.finished and (ours > theirs or own)


def _timed(log: Log, turn: Turn, route: Route) -> Turn:
    time = next_time(log.store, 2) if turn.time is None else turn.time
    reply_time = turn.reply_time or (clock.now() if route == "acp" and turn.finished else None)
    return evolve(turn, time=time, reply_time=reply_time, meta=turn.meta | {"route": route})


def _known(
    log: Log, turns: dict[str, Turn], route: Route
) -> tuple[dict[str, Logged], list[Logged]]:
    """Those of the turns that are logged, by name, and all that is logged around them."""
    days = {day for turn in turns.values() for day in _days_around(turn)}
    earlier = [turn.follows for turn in turns.values() if turn.follows]
    days.update(time // clock.DAY for _, time in earlier)
    days.update(days_naming(log, [name for name, turn in turns.items() if not turn.dated]))
    wanted = turns.keys() | {name_on(route, key) for key, _ in earlier}
    days &= {day for store in log.project_stores for day in store.days()}
    logged = logged_on(log, days)
    known = {name: each for each in logged if (name := each.names.get(route, "")) in wanted}
    unknown = {
        name: turn for name, turn in turns.items() if name not in known and not turn.withdrawn
    }
    return known | logged_turns.twins(unknown, route, logged), logged


def _days_around(turn: Turn) -> range:
    start, end = logged_turns.span(turn)
    first, last = max(start - logged_turns.NEAR, 0), end + logged_turns.NEAR
    return range(first // clock.DAY, last // clock.DAY + 1)


def _marked(logged: Logged, rewound: Rewound) -> list[rows.Row]:
    messages = (*logged.halves, *logged.interjections)
    return [
        rows.amendment_row(m, {"rewound": rewound})
        for m in messages
        if m.meta.get("rewound", False) != rewound
    ]


def _subagents_marked(logged: list[Logged]) -> list[rows.Row]:
    """A subagent's turn is taken back, or stands again, with the turn that it began in."""
    marks: dict[str, list[tuple[int, int, Rewound]]] = {}
    new = []
    for each in sorted(logged, key=lambda each: each.first.time):
        start, mark = each.first.time, each.first.meta.get("rewound")
        for since, until, rewound in marks.get(each.field("parent_session"), ()):
            if since <= start <= until and each.writable and not each.forgotten:
                mark = rewound
                new += _marked(each, rewound)
        if mark is not None and each.reply:
            marks.setdefault(each.first.session, []).append((start, each.reply.time, mark))
    return new


def _subagents_of_forgotten(turns: dict[str, Turn], logged: list[Logged]) -> set[str]:
    """Subagents that are first read after the turn that started them was forgotten."""
    gone = [
        (each.field("session_id"), each.first.time, each.reply.time)
        for each in logged
        if each.reply and each.reply.is_forgotten and each.first.is_forgotten
    ]
    return {
        name
        for name, turn in turns.items()
        for session, start, end in gone
        if turn.parent_session == session and start <= (turn.time or 0) <= end
    }


def _merged(
    logged: Logged | None, turn: Turn, name: str, route: Route, result_bytes: int
) -> tuple[Merged, list[rows.Row]]:
    start, end = logged_turns.span(turn)
    if logged is None:
        new = rows.prompt_rows(turn, name, start) if turn.prompt is not None else []
        new += _interjections(turn, name, [])
        if turn.finished:
            new += rows.reply_rows(turn, name, max(end, start + 1), result_bytes)
        return Merged(_ids([], new), channels.route(turn), new=bool(new)), new
    first, new = logged.first, []
    deferred = turn.finished and not logged.reply and "" in logged.names and not logged.forgotten
    if not logged.forgotten:
        if route == "file" and logged.writable:
            new += corrections(logged, turn, name)
        for half in logged.halves if logged.writable and _may_amend(logged, turn, route) else ():
            new += _amendments(half, turn, name, route, result_bytes)
        if "rewound" in turn.meta and logged.writable:
            new += _marked(logged, turn.meta["rewound"])
        own_name = logged.field("turn")
        if own_name != name:
            turn = _in_place_of(logged, turn, {route: name})
        elif route == "file" and not is_misplaced(logged, turn):
            turn = evolve(turn, session=first.session)
        if logged.prompt is None and turn.prompt is not None and own_name == name:
            new += rows.prompt_rows(turn, name, start)
        new += _interjections(turn, own_name or name, logged.interjections)
        if logged.reply is None and turn.finished and not deferred:
            new += rows.reply_rows(turn, own_name, max(end, first.time + 1), result_bytes)
    return Merged(_ids(logged.halves, new), first.channel, deferred=deferred), new


def _interjections(turn: Turn, name: str, logged: list[Message]) -> list[rows.Row]:
    known = {message.id for message in logged}
    said = (rows.interjection_row(turn, name, each) for each in turn.interjections)
    return [row for row in said if row["meta"]["id"] not in known]


def _ids(halves: list[Message], new: list[rows.Row]) -> list[str]:
    spoken = [row["meta"] for row in new if row["type"] != "system"]
    written = [meta["id"] for meta in spoken if "interjection" not in meta]
    return list(dict.fromkeys([*(half.id for half in halves), *written]))


def _may_amend(logged: Logged, turn: Turn, route: Route) -> bool:
    """Forks hold copies of a turn, some cut short. The fullest counts, else the first."""
    if route != "file" or logged.reply is None or names_of(logged.reply).keys() != {route}:
        return True
    gained = len(turn.trace or ()) - logged.reply.step_count
    same_parent = logged.field("parent_session") in ("", turn.parent_session)
    own = (turn.session in logged.sessions and same_parent) or is_misplaced(logged, turn)
    if own and turn.runtime == "cursor" and bool(turn.model) != ("model" in logged.reply.meta):
        return bool(turn.model)  # Its database has the model and results, and its transcript none.
    answers = gained == 0 and bool(turn.reply) and not logged.reply.body
    return gained > 0 or answers or (own and (gained == 0 or ran_on(logged.reply, turn)))


def _amendments(
    half: Message, turn: Turn, name: str, route: Route, result_bytes: int
) -> list[rows.Row]:
    changes: dict[str, Any] = {}
    body = None
    if half.half == "reply":
        if not turn.finished:
            return []
        changes, body = _reply_changes(half, turn, route, result_bytes)
    if turn.branch and not half.branch:
        changes["branch"] = turn.branch
    if route not in names_of(half):
        changes["twins"] = twins_of(half) | {route: name}
    if turn.session and not half.meta.get("session_id") and not half.thread:
        changes["session_id"] = turn.session
    return [rows.amendment_row(half, changes, body)] if changes or body is not None else []


def _reply_changes(
    reply: Message, turn: Turn, route: str, result_bytes: int
) -> tuple[dict[str, Any], str | None]:
    """The fields to set, and the new body if there is one."""
    others = names_of(reply).keys() - {route}
    told = rows.outcome_meta(turn)
    ending = {key: told.pop(key, None) for key in _ENDING}
    if "not_before" in turn.meta and reply.meta.get("model"):
        told.pop("model", None)  # Such a file may name only the model that is chosen now.
    body = rows.reply_body(turn)
    knows_work = "file" not in others
    wanted = {key: value for key, value in told.items() if knows_work or not reply.meta.get(key)}
    if not others:
        wanted = {"interim": None, "interim_at": None} | wanted
    if others <= {"file"}:
        wanted |= ending
        body = body or (reply.body if others else "")
    elif reply.body or reply.status == "failed" or not turn.reply:
        body = reply.body
    changes = {key: value for key, value in wanted.items() if reply.meta.get(key) != value}
    if turn.trace is not None:
        steps = rows.trace_meta(turn.trace, result_bytes)["trace"]
        if others and reply.trace:
            steps = _joined(steps, reply.trace) if knows_work else _joined(reply.trace, steps)
        if steps != reply.trace:
            changes |= {"trace": steps, "tool_summary": tool_summary(steps) if steps else None}
    return changes, None if body == reply.body else body


def _joined(leading: list[Step], other: list[Step]) -> list[Step]:
    """The leading steps, with what only the others say, such as a permission that was refused."""
    by_id = {step["id"]: step for step in other}
    joined = []
    for step in leading:
        twin = by_id.pop(step["id"], step)
        ending = twin if _knows_better(twin, step) else step
        merged = {**twin, **step, "status": ending["status"], "result": ending["result"]}
        if outcome_of(ending) != "unknown":
            merged.pop("unknown", None)
        else:
            merged["unknown"] = True
        joined.append(cast(Step, merged))
    return joined + [step for step in other[len(leading) :] if step["id"] in by_id]


def _knows_better(twin: Step, leading: Step) -> bool:
    """A file may lack a step's end, and may call one that was refused or stopped a success."""
    if outcome_of(leading) == "unknown" or text_at(leading, "result", "error") == UNFINISHED:
        return True
    overruled = twin["status"] == "denied" or text_at(twin, "result", "error") == STOPPED
    return overruled and leading["status"] != "denied"


def _in_place_of(logged: Logged, turn: Turn, twins: dict[str, str]) -> Turn:
    """A reply goes where the other route put its prompt, and under the same names."""
    prompt = logged.first
    between_agents = prompt.type == "agent"
    return evolve(
        turn,
        channel=prompt.channel,
        agent=(prompt.recipient if between_agents else logged.field("agent")) or None,
        sender=prompt.author if between_agents else None,
        session=logged.field("session_id") or (None if prompt.thread else turn.session),
        meta=turn.meta | {"twins": twins},
    )
