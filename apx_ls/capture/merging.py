"""Logging captured turns exactly once, whichever routes see them, and however often."""

import os
from collections.abc import Iterable
from typing import Any, Literal

from attrs import evolve, frozen

from apx_ls import clock
from apx_ls.capture import matching
from apx_ls.capture.amending import reply_changes
from apx_ls.capture.correcting import corrections, is_misplaced
from apx_ls.capture.logged import Logged, days_naming, logged_on, names_of, twins_of
from apx_ls.capture.recording import Recorded, next_time
from apx_ls.db.loader import load_written
from apx_ls.ledger import channels, rows
from apx_ls.ledger.awaited import awaited_ids
from apx_ls.ledger.blocklist import without_forgotten
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.turn import Turn

Route = Literal["file", "acp"]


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
    named = [(_name(route, turn.key or os.urandom(16).hex()), turn) for turn in turns]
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
        barred = _entangled_with_forgotten(latest, known, route)
        barred |= _begun_by_forgotten(latest, nearby) - known.keys()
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
    load_written(log.store, written)
    # An amendment counts only beside its message, so a turn goes on under the id where it began.
    for under, begun in elsewhere.items():
        merged = merge(log.writing_under(under), begun.values(), route, result_bytes)
        results |= zip(begun, merged, strict=True)
    return [results[name] for name, _ in named]


def _name(route: Route, key: str) -> str:
    return rows.turn_name(f"{route}:{key}")


def _entangled_with_forgotten(
    turns: dict[str, Turn], known: dict[str, Logged], route: Route
) -> set[str]:
    """A better reader may split a forgotten turn, or join it to another: neither is written."""
    barred = set()
    for name, turn in turns.items():
        if turn.follows and (earlier := known.get(before := _name(route, turn.follows[0]))):
            within = earlier.reply is None or earlier.reply.time >= (turn.time or 0)
            if earlier.forgotten and (turn.withdrawn or (within and name not in known)):
                barred.add(name)
            elif turn.withdrawn and name in known and known[name].forgotten:
                barred.add(before)
    return barred


def _begun_by_forgotten(turns: dict[str, Turn], logged: list[Logged]) -> set[str]:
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
    days: set[int] = set()
    for start, end in map(matching.span, turns.values()):
        first, last = max(start - matching.NEAR, 0), end + matching.NEAR
        days.update(range(first // clock.DAY, last // clock.DAY + 1))
    earlier = [turn.follows for turn in turns.values() if turn.follows]
    days.update(time // clock.DAY for _, time in earlier)
    days.update(days_naming(log, [name for name, turn in turns.items() if not turn.dated]))
    wanted = turns.keys() | {_name(route, key) for key, _ in earlier}
    days &= {day for store in log.project_stores for day in store.days()}
    logged = logged_on(log, days)
    known = {name: each for each in logged if (name := each.names.get(route, "")) in wanted}
    unknown = {
        name: turn for name, turn in turns.items() if name not in known and not turn.withdrawn
    }
    return known | matching.twins(unknown, route, logged), logged


def _merged(
    logged: Logged | None, turn: Turn, name: str, route: Route, result_bytes: int
) -> tuple[Merged, list[rows.Row]]:
    start, end = matching.span(turn)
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
        if turn.meta.get("rewound") and logged.writable:
            unmarked = (m for m in (*logged.halves, *logged.interjections) if not m.is_rewound)
            new += [rows.amendment_row(each, {"rewound": True}) for each in unmarked]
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


def _may_amend(logged: Logged, turn: Turn, route: Route) -> bool:
    """Forks hold copies of a turn, some cut short. The fullest counts, else the first."""
    if route != "file" or logged.reply is None or names_of(logged.reply).keys() != {route}:
        return True
    gained = len(turn.trace or ()) - logged.reply.step_count
    # An earlier reader may have run on past the turn's end.
    ran_on = turn.status == "ok" and any(turn.reply == each.text for each in logged.reply.remarks)
    same_parent = logged.field("parent_session") in ("", turn.parent_session)
    own = (turn.session in logged.sessions and same_parent) or is_misplaced(logged, turn)
    answers = gained == 0 and bool(turn.reply) and not logged.reply.body
    return gained > 0 or answers or (own and (gained == 0 or ran_on))


def _amendments(
    half: Message, turn: Turn, name: str, route: Route, result_bytes: int
) -> list[rows.Row]:
    changes: dict[str, Any] = {}
    body = None
    if half.half == "reply":
        if not turn.finished:
            return []
        changes, body = reply_changes(half, turn, route, result_bytes)
    if turn.branch and not half.branch:
        changes["branch"] = turn.branch
    if route not in names_of(half):
        changes["twins"] = twins_of(half) | {route: name}
    if turn.session and not half.meta.get("session_id") and not half.thread:
        changes["session_id"] = turn.session
    return [rows.amendment_row(half, changes, body)] if changes or body is not None else []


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


def _ids(halves: list[Message], new: list[rows.Row]) -> list[str]:
    spoken = [row["meta"] for row in new if row["type"] != "system"]
    written = [meta["id"] for meta in spoken if "interjection" not in meta]
    return list(dict.fromkeys([*(half.id for half in halves), *written]))
