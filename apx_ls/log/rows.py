"""Turns as rows that APX reads as its own.

APX's rewrites drop other top-level keys, so all that we add is in `meta`:
- `id`: the message's. Its first three characters name the day file. APX's rows get one from their
  content.
- `turn` ties a reply to its prompt; `parent_session` a subagent to its conversation.
- `trace`, `tool_summary`: the reply's steps, and their counts.
- `interim`, `interim_at`: what was said on the way, and how many steps came before each remark.
- `interjection`, `asked`: a person's words in mid-turn, under the same `turn`; the question that
  they answer.
- `model`, `usage`: `input_tokens` includes `cache_read_tokens` and `cache_write_tokens`, which
  includes `cache_write_hour_tokens`. `usage.models` splits them by model. `usage.long_requests`
  counts requests whose input passed 100, 128, 200, 256, 272 or 512 thousand tokens, under the
  largest size passed. Without any count of the cache's, its share is unknown. `usage.whole_run`:
  the agent counted only at exit, so this includes earlier turns.
- `branch`, `title`: the git branch when the turn began; a name given to the conversation during it.
- `status`, `failed`, `failure_reason`: how a turn ended, if not well. `rewound`: it was taken back,
  or `perhaps` was.
- `route`, `twins`: `file` or `acp`, for how it was captured; its names on other routes.
- `approximate_time`, `not_before`: the agent recorded no time; the earliest that blame assumes, in
  milliseconds.
- `apx_id`: the project of a global row.
- `amends`, `set`, `replaces_body`, on a `system` row in the same day file: later evidence for that
  message. `splice` and `splice_at` give a list's new or changed items and their positions; `recast`
  a corrected `type`, `author`, `channel`, or `ts` within the day.
- `forgotten`, on a `system` row: what is left of a forgotten message.

An a2a utterance is two rows, the speaker's and the recipient's, and is shown once. Subagents use
the channel `subagent`, unmirrored, because APX reads only the newest 300 `a2a` rows. A session is
`meta.session_id`, else the a2a pair, `group_id` or `chat_id`, else channel, agent and conversation,
else channel and day. Stamps rise strictly, by the millisecond, since APX orders by them alone; if
the clock steps back by more than five minutes, they follow it.
"""

from typing import Any

from apx_ls import clock
from apx_ls.log import ids
from apx_ls.log.assembling import places_to_splice
from apx_ls.log.channels import route
from apx_ls.log.message import NO_ANSWER, Message
from apx_ls.log.steps import Step, bounded, read_step, tool_summary
from apx_ls.log.turn import Interjection, Turn

Row = dict[str, Any]


def turn_name(key: str) -> str:
    """What `meta.turn` holds for a key. It ties a reply to its prompt."""
    return ids.digest(key)


def prompt_rows(turn: Turn, name: str, time: int) -> list[Row]:
    meta = _shared_meta(turn, name, time, "prompt")
    body = turn.prompt or ""
    if turn.sender:
        return _between_agents(turn, time, turn.sender, turn.responder, body, meta | {"depth": 0})
    return [row(time, route(turn), "user", "user", body, meta | {"agent": turn.responder})]


def interjection_row(turn: Turn, name: str, said: Interjection) -> Row:
    meta = _shared_meta(turn, name, said.time, f"interjection{said.key}")
    meta |= {"agent": turn.responder, "interjection": True}
    asked = {"asked": said.asked} if said.asked else {}
    return row(said.time, route(turn), "user", "user", said.text, meta | asked)


def reply_rows(turn: Turn, name: str, time: int, result_bytes: int) -> list[Row]:
    meta = _shared_meta(turn, name, time, "reply") | outcome_meta(turn)
    if turn.trace is not None:
        meta |= trace_meta(turn.trace, result_bytes)
    body = reply_body(turn)
    if turn.sender:
        meta |= {"depth": 1, "reply_to": turn.sender}
        return _between_agents(turn, time, turn.responder, turn.sender, body, meta)
    meta |= {"final": True, "agent": turn.responder}
    return [row(time, route(turn), "agent", turn.responder, body, meta)]


def reply_body(turn: Turn) -> str:
    if turn.reply or turn.status == "ok" or (turn.status == "cancelled" and route(turn) != "a2a"):
        return turn.reply or ""
    return f"{NO_ANSWER}{turn.error or turn.status}"


def outcome_meta(turn: Turn) -> dict[str, Any]:
    failed = turn.status == "failed"
    meta = {
        "model": turn.model,
        "usage": turn.usage,
        "interim": turn.interim,
        "interim_at": turn.interim_at,
        "title": turn.title,
        "status": turn.status != "ok" and turn.status,
        "failed": failed,
        "failure_reason": failed and (turn.error or "failed"),
        **turn.reply_meta,
    }
    return {name: value for name, value in meta.items() if value}


def trace_meta(trace: list[Step], result_bytes: int) -> dict[str, Any]:
    steps = [bounded(read_step(step, at), result_bytes) for at, step in enumerate(trace)]
    return {"trace": steps, "tool_summary": tool_summary(steps)} if steps else {"trace": []}


def amendment_row(message: Message, changes: dict[str, Any], body: str | None = None) -> Row:
    """Later evidence. `changes` replace fields of `meta`, `trace` too; None removes one.

    It carries the message's own time, so that both lie in one day file.
    """
    meta: dict[str, Any] = {
        "amends": message.id,
        "amended_at": clock.stamp(clock.now()),
        "set": dict(changes),
    }
    for field, value in changes.items():
        held = message.trace if field == "trace" else message.meta.get(field)
        # Steps that tool rows gave can still change places.
        if not message.trace_is_rows and (places := places_to_splice(held, value)):
            meta.setdefault("splice", {})[field] = [value[at] for at in places]
            meta.setdefault("splice_at", {})[field] = places
            del meta["set"][field]
    if body is not None:
        meta["replaces_body"] = True
    day_start = message.spans[0].day * clock.DAY
    time = min(max(message.time, day_start), day_start + clock.DAY - 1)
    return row(time, message.channel, "system", "system", body or "", meta)


def row(
    time: int,
    channel: str,
    kind: str,
    author: str,
    body: str,
    meta: dict[str, Any],
    recipient: str | None = None,
) -> Row:
    """One row, with its keys in APX's order. With `recipient`, that agent's copy."""
    actor = recipient or author
    return {
        "ts": clock.stamp(time),
        "channel": channel,
        "direction": "in" if recipient or kind == "user" else "out",
        "type": kind,
        "author": author,
        "actor_id": actor,
        "body": body,
        "meta": meta | {"type": kind, "actor_id": actor, "actor_kind": kind},
    }


def _shared_meta(turn: Turn, name: str, time: int, half: str) -> dict[str, Any]:
    meta = {
        "id": ids.message_id(time // clock.DAY, name + half),
        "turn": name,
        "runtime": turn.runtime,
        "session_id": turn.session,
        "parent_session": turn.parent_session,
        "branch": turn.branch,
        **turn.meta,
    }
    return {field: value for field, value in meta.items() if value is not None}


def _between_agents(
    turn: Turn, time: int, speaker: str, listener: str, body: str, meta: dict[str, Any]
) -> list[Row]:
    channel = route(turn)
    spoken = meta | {"to": listener, "final": True, "agent": speaker}
    if channel != "a2a":
        return [row(time, channel, "agent", speaker, body, spoken)]
    pair = {"external_id": f"a2a_{meta['id']}"}
    heard: dict[str, Any] = {
        field: meta[field]
        for field in ("id", "turn", "session_id", "depth", "reply_to")
        if field in meta
    }
    heard |= {"from": speaker, "agent": listener}
    return [
        row(time, channel, "agent", speaker, body, spoken | pair),
        row(time, channel, "agent", speaker, body, heard | pair, recipient=listener),
    ]
