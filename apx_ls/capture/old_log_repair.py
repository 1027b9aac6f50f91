"""Amending turns that an earlier release misread, when their session files are read again."""

from typing import Any

from apx_ls.capture.logged_turns import Logged, Route, name_on
from apx_ls.log import rows
from apx_ls.log.message import Message
from apx_ls.log.turn import Turn

_SPEAKER = ("type", "author", "channel")
_PLACE = ("session_id", "parent_session", "agent", "to", "reply_to", "depth", "final")
_WORK = ("trace", "tool_summary", "interim", "interim_at", "usage", "status")


def corrections(logged: Logged, turn: Turn, name: str) -> list[rows.Row]:
    """Amendments for words cut short, given to the wrong speaker, or put in the wrong place."""
    if logged.names.keys() != {"file"}:
        return []
    prompt, own = logged.prompt, turn.session in logged.sessions
    new = []
    if prompt and own and turn.prompt is None and prompt.type == "user":
        new.append(_notice(prompt, {"kind": "not_typed"}))
        if turn.withdrawn and logged.reply:
            changes = {"kind": "part_of_the_turn_before", **dict.fromkeys(_WORK)}
            new.append(_notice(logged.reply, changes, ""))
    elif prompt and own and turn.prompt and turn.prompt != prompt.body:
        new.append(rows.amendment_row(prompt, {}, turn.prompt))
    if not turn.withdrawn and is_misplaced(logged, turn):
        for half in logged.halves:
            make = rows.prompt_rows if half is prompt else _reply_rows
            new.append(_moved(half, make(turn, name, half.time)[0]))
    return new


def is_misplaced(logged: Logged, turn: Turn) -> bool:
    taken_for_a_subagents = logged.first.origin.parent_session == turn.session
    return not turn.parent_session and (
        taken_for_a_subagents or logged.first.session == turn.misfiled_under
    )


def overlapping_forgotten(
    turns: dict[str, Turn], known: dict[str, Logged], route: Route
) -> set[str]:
    """A better reader may split a forgotten turn, or join it to another: neither is written."""
    barred = set()
    for name, turn in turns.items():
        if turn.follows and (earlier := known.get(before := name_on(route, turn.follows[0]))):
            within = earlier.reply is None or earlier.reply.time >= (turn.time or 0)
            if earlier.forgotten and (turn.withdrawn or (within and name not in known)):
                barred.add(name)
            elif turn.withdrawn and name in known and known[name].forgotten:
                barred.add(before)
    return barred


def ran_on(reply: Message, turn: Turn) -> bool:
    """Whether the logged reply goes on past the turn's end."""
    return turn.status == "ok" and any(turn.reply == each.text for each in reply.remarks)


def _notice(message: Message, changes: dict[str, Any], body: str | None = None) -> rows.Row:
    speaker = {"type": "system", "author": "system"}
    return _recast(rows.amendment_row(message, changes, body), speaker)


def _recast(amendment: rows.Row, speaker: dict[str, str]) -> rows.Row:
    amendment["meta"]["recast"] = speaker
    return amendment


def _reply_rows(turn: Turn, name: str, time: int) -> list[rows.Row]:
    return rows.reply_rows(turn, name, time, 0)


def _moved(message: Message, wanted: rows.Row) -> rows.Row:
    changes = {field: wanted["meta"].get(field) for field in _PLACE}
    speaker = {field: wanted[field] for field in _SPEAKER}
    return _recast(rows.amendment_row(message, changes), speaker)
