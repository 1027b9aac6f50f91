"""Every filter, once: the query language, the database, and commands' arguments read this table."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from apx_ls import clock
from apx_ls.db.text import fold
from apx_ls.log.channels import matched_by
from apx_ls.log.message import Message, text_of
from apx_ls.log.steps import changed_paths
from apx_ls.steps import paths


class Filter(NamedTuple):
    """It has `keys`, which the database indexes, or `sql` on its columns, which then decides."""

    help: str
    keys: Callable[[Message], Iterable[str]] | None = None
    wants: Callable[[Any], Iterable[str]] = lambda value: [fold(value)]
    """For a value, the keys of which a match has one."""
    sql: str | None = None
    """With `?` for the value."""
    test: Callable[[Message, Any], bool] | None = None
    """Where those only narrow, and the message has to be read."""
    read: Callable[[str], Any] = str
    """The value for a text, or None where the text is not one."""
    in_query: bool = True
    is_argument: bool = False
    metavar: str = "NAME"
    is_verbatim: bool = False
    """Whether a match's file holds the key, or its last part, so that others can be skipped."""


def _switch(help: str, holds: Callable[[Message], object]) -> Filter:
    """A filter with no value, such as `is:failed`."""
    return Filter(help, lambda message: [""] if holds(message) else [], lambda _: [""])


def _internal(help: str, keys: Callable[[Message], Iterable[str]], verbatim: bool = True) -> Filter:
    """One that only our own code asks for. Its value is a key, or a set of them."""
    return Filter(help, keys, _one_or_many, in_query=False, is_verbatim=verbatim)


def _one_or_many(value: str | frozenset[str]) -> Iterable[str]:
    return [value] if isinstance(value, str) else value


def parse_date(text: str, end: bool) -> int | None:
    """ISO, `today`, `yesterday` or `3d`. A day is its first local moment or, with `end`, last."""
    text = text.strip().lower()
    if ago := re.fullmatch(r"(\d{1,6})([mhdw])", text):
        units = {"m": 60_000, "h": 3_600_000, "d": clock.DAY, "w": 7 * clock.DAY}
        return clock.now() - int(ago[1]) * units[ago[2]]
    try:
        if text in ("today", "yesterday"):
            day = date.today() - timedelta(text == "yesterday")
        elif len(text) <= len("2026-09-21"):
            day = date.fromisoformat(text.upper())
        else:
            return round(datetime.fromisoformat(text.upper()).timestamp() * 1000)
        return round(datetime.combine(day + timedelta(end), time()).timestamp() * 1000) - end
    except (ValueError, OverflowError, OSError):
        return None


def _turn_names(message: Message) -> Iterable[str]:
    twins = message.meta.get("twins")
    return filter(
        None, [message.turn, *map(text_of, twins.values() if type(twins) is dict else ())]
    )


def _tools(message: Message) -> Iterable[str]:
    if message.trace is None:
        return map(fold, message.summarised_tools)
    return map(fold, {step["tool"] for step in message.trace})


def _mentioned(message: Message) -> set[str]:
    return {fold(path) for step in message.trace or () for path in paths.mentioned_paths(step)}


def _written_names(message: Message, outside: bool = False) -> Iterable[str]:
    if not message.trace:
        return ()
    from apx_ls.steps import outcome  # Readers do not need the shell's grammar.

    written = outcome.written_elsewhere if outside else outcome.written_paths
    return map(paths.file_name, written(message.trace))


def _is_unbacked(message: Message, _: bool) -> bool:
    from apx_ls.db.backing import without_backing  # Its patterns are slow to compile.

    return without_backing(message) is not None


def _is_by_person(message: Message) -> bool:
    """A subagent's prompt is its parent's, and an approved plan is the agent's own text."""
    is_agents = message.origin.parent_session or message.channel in ("subagent", "a2a")
    is_plan = message.body.startswith("Implement the following plan:")
    return message.type == "user" and not (is_agents or is_plan or message.is_forgotten)


def _may_correct(message: Message) -> Iterable[str]:
    return [""] if _is_by_person(message) and not message.asked else []


def _corrects(message: Message, _: bool) -> bool:
    from apx_ls.db.conversations import turn_before  # It is built on these filters.

    if message.is_interjection:
        return True
    before = turn_before(message, _STRAIGHT_AFTER)
    return before is not None and before.status == "cancelled"


_STRAIGHT_AFTER = 3_600_000
# A day that the database lacks is queried alone, so this cannot rule out a stop on the day before.
_MAY_CORRECT = f"""? AND instr(keys, char(31) || 'is:correction:') AND (
    role = 'interjection' OR time % {clock.DAY} < {_STRAIGHT_AFTER} OR EXISTS (
        SELECT 1 FROM messages AS stop WHERE stop.session = messages.session
        AND stop.time BETWEEN messages.time - {_STRAIGHT_AFTER} AND messages.time
        AND instr(stop.keys, char(31) || 'is:cancelled:')
    )
)"""

FILTERS = {
    "session": Filter(
        "A conversation's id, or a thread such as builder~reviewer.",
        keys=lambda message: filter(None, [message.session, message.thread]),
        wants=_one_or_many,
        in_query=False,
        is_argument=True,
        metavar="ID",
        is_verbatim=True,
    ),
    "since": Filter(
        "From this date: 2026-09-21, today, yesterday or 3d.",
        sql="time >= ?",
        read=lambda text: parse_date(text, end=False),
        is_argument=True,
        metavar="DATE",
    ),
    "until": Filter(
        "Up to this date, inclusive.",
        sql="time <= ?",
        read=lambda text: parse_date(text, end=True),
        is_argument=True,
        metavar="DATE",
    ),
    "channel": Filter(
        "A channel, such as runtime, exec or a2a.",
        keys=lambda message: [message.channel],
        wants=matched_by,
        read=str.lower,
        is_argument=True,
    ),
    "agent": Filter(
        "An agent, such as claude-code, speaking or spoken to.",
        keys=lambda message: map(fold, message.agents),
        is_argument=True,
    ),
    "branch": Filter(
        "Turns on this git branch.",
        keys=lambda message: [fold(message.branch)] if message.branch else [],
        is_argument=True,
        is_verbatim=True,
    ),
    "from:me": _switch("A person's own words.", _is_by_person),
    "is:correction": Filter(
        "A person's words in mid-turn, on a refusal or straight after a stop.",
        keys=_may_correct,
        wants=lambda _: [""],
        sql=_MAY_CORRECT,
        test=_corrects,
    ),
    "is:cancelled": _switch("Stopped turns.", lambda message: message.status == "cancelled"),
    "is:failed": _switch(
        "Failed turns, and replies with a failed step.",
        lambda message: message.status == "failed" or message.failed_steps,
    ),
    "tool": Filter("Replies that used the tool.", keys=_tools, is_verbatim=True),
    "file": Filter(
        "Replies whose steps read, changed or named the file.",
        keys=lambda message: map(paths.file_name, _mentioned(message)),
        wants=lambda path: [paths.file_name(fold(path))],
        test=lambda message, end: (
            "/" not in paths.normal(end)
            or any(paths.ends_with(path, fold(end)) for path in _mentioned(message))
        ),
        is_verbatim=True,
    ),
    "is:unbacked": Filter(
        "Replies with a claim that no check backs.",
        sql="role = 'reply' AND ?",
        test=_is_unbacked,
    ),
    "role": Filter(
        "Only a `prompt`, an `interjection` or a `reply`.", sql="role = ?", in_query=False
    ),
    "subagents": Filter("Only theirs, or none.", sql="(parent_session != '') = ?", in_query=False),
    "day": Filter("The messages of one day's file.", sql="number >> 32 = ?", in_query=False),
    "turn": _internal("The messages of a turn, by its name on any route.", _turn_names),
    "parent": _internal(
        "The messages of a conversation's subagents.",
        lambda message: filter(None, [message.origin.parent_session]),
    ),
    "stamp": _internal(
        "Global rows for a project.",
        lambda message: [] if message.owner else [message.stamp],
        verbatim=False,
    ),
    "changed": _internal(
        "Replies whose tools changed the file.",
        lambda message: (p for step in message.trace or () for p in changed_paths(step)),
    ),
    "wrote": _internal(
        "Replies that changed a file of this name, by a tool or in the shell.", _written_names
    ),
    "wrote_outside": _internal(
        "The same, for files outside their project.", lambda message: _written_names(message, True)
    ),
}
