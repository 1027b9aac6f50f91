"""What later evidence changes in a logged reply.

Each field has one route whose word counts, and the other only fills gaps, so they never take turns
undoing each other. The wire knows how a turn ended; the file knows the tools, model and usage.
"""

from typing import Any, cast

from apx_ls.capture.fields import text_at
from apx_ls.capture.logged import names_of
from apx_ls.ledger import rows
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import STOPPED, UNFINISHED, Step, outcome_of, tool_summary
from apx_ls.ledger.turn import Turn

_ENDING = ("status", "failed", "failure_reason")


def reply_changes(
    reply: Message, turn: Turn, route: str, result_bytes: int
) -> tuple[dict[str, Any], str | None]:
    """The fields to set, and the new body if there is one."""
    others = names_of(reply).keys() - {route}
    told = rows.outcome_meta(turn)
    ending = {key: told.pop(key, None) for key in _ENDING}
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
