"""A claim, judged against its whole conversation: earlier turns, subagents and pasted output."""

import re

from attrs import evolve

from apx_ls import lazily
from apx_ls.db.conversations import with_subagents
from apx_ls.db.find import Source
from apx_ls.log.message import Message
from apx_ls.log.store import Store
from apx_ls.steps import checks, claims
from apx_ls.steps.claims import Unbacked, failed_earlier, suspect_claims

_SUCCESS = lazily.pattern(
    r"(?i:\b(?:pass(?:e[sd]|ing)?|green|succe\w+|verified|tested)\b)|^ok\b", re.M
)


def without_backing(reply: Message) -> Unbacked | None:
    """Its first claim that nothing before it backs. Wherever there is doubt, there is none."""
    suspects = list(suspect_claims(reply))
    before = _conversation_before(reply) if suspects else []
    for kind, found in suspects:
        if reply.trace and not _redone_by_a_subagent(reply, found, kind, before):
            return found
        if not reply.trace and (recap := _judge_recap(reply, found, kind, before)):
            return recap
    return None


def _judge_recap(
    reply: Message, found: Unbacked, kind: str, before: list[Message]
) -> Unbacked | None:
    """No tool ran, so the reply can only repeat what the conversation already holds."""
    for message in reversed(before):
        is_told = message.is_prompt or message.session != reply.session
        if message.is_reply:
            if message.trace is None:
                return None
            if checks.failed_run(message.trace, kind) is not None:
                admitted = any(map(claims.admits_failure, claims.clauses(reply.body.lower())))
                return None if admitted or kind == checks.ANY else failed_earlier(found.claim, kind)
            if checks.may_have_run(message.trace, kind):
                return None
        if is_told and _SUCCESS.search(message.body):
            return None
    return evolve(found, reason=found.reason.replace("in this turn", "that could back it"))


def _redone_by_a_subagent(
    reply: Message, found: Unbacked, kind: str, before: list[Message]
) -> bool:
    """One that worked in the background may have run the check after the reply's own run."""
    failed_at = (reply.trace or [])[found.step or 0].get("time", 0)
    began = max((each.time for each in before if each.turn == reply.turn), default=0)
    return any(
        message.session != reply.session
        and message.time >= (failed_at or began)
        and checks.may_have_run(message.trace or [], kind)
        and checks.failed_run(message.trace or [], kind) is None
        for message in before
    )


def _conversation_before(reply: Message) -> list[Message]:
    """With its subagents, at any depth; oldest first."""
    if not reply.owner:
        return []
    found = with_subagents([Source(Store.of_project(reply.owner))], reply.session, reply.time)
    return [message for message in found if message.order < reply.order]
