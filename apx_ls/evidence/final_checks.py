"""The checks that ran on a commit's text: after its last edit, and before any further one."""

from attrs import frozen

from apx_ls.db.find import newest
from apx_ls.db.query import where
from apx_ls.evidence.changes import time_of
from apx_ls.evidence.commits import Conversation
from apx_ls.evidence.deeds import Deeds
from apx_ls.evidence.requests import with_subagents
from apx_ls.ledger.log import Log
from apx_ls.ledger.steps import Step, changed_paths, outcome_of
from apx_ls.steps.checks import failed_run
from apx_ls.steps.programs import OTHER, kinds_run

_MOST_MESSAGES = 2000


@frozen
class Check:
    command: str
    kinds: list[str]
    passed: bool | None
    """None where the agent records no results."""


def final_checks(
    log: Log, conversations: list[Conversation], committed: int, deeds: Deeds
) -> list[Check]:
    """The last run of each command."""
    edits = [deed for each in conversations for share in each.shares for deed in share.deeds]
    if not edits:
        return []
    own = {
        message.id: message
        for each in conversations
        for message in newest(
            log,
            where(session=each.session, since=max(deed.time for deed in edits)),
            _MOST_MESSAGES,
        )
    }
    later = [m for m in own.values() if m.trace and deeds.requests.start_of(m) <= committed]
    replies = {reply.id: reply for reply in with_subagents(log, later, deeds.requests)}
    replies |= {deed.reply.id: deed.reply for deed in edits}
    steps = sorted(
        (
            (time_of(step, reply), reply.id, step)
            for reply in replies.values()
            for step in reply.trace or ()
        ),
        key=lambda each: each[0],
    )
    made = {(deed.reply.id, deed.change.step["id"]) for deed in edits}
    checks: dict[str, Check] = {}
    for time, reply, step in steps:
        if (reply, step["id"]) in made:
            checks = {}
        elif time > committed and any(map(deeds.is_inside, changed_paths(step))):
            break
        if check := _check(step):
            checks.pop(check.command, None)
            checks[check.command] = check
    return list(checks.values())


def _check(step: Step) -> Check | None:
    kinds = sorted(set(kinds_run(step)) - {"", OTHER})
    if not kinds or "command" not in step or step["status"] == "denied":
        return None
    passed = step["status"] == "ok" and all(failed_run([step], kind) is None for kind in kinds)
    untold = step["result"] is None or outcome_of(step) == "unknown"
    return Check(step["command"], kinds, None if passed and untold else passed)
