"""One line of a day file as a message, in every shape that APX has written."""

from typing import Any

from apx_ls import clock, jsontext
from apx_ls.ledger.channels import thread_name
from apx_ls.ledger.message import Message, Span, text_of
from apx_ls.ledger.steps import Step, read_step

_TYPES = ("user", "agent", "tool", "system", "compact")
_END_OF_TIME = clock.parse("3000-01-01")  # Windows can show no later time.


def parse_row(line: bytes, span: Span) -> Message:
    """The row alone, with no id yet. Raises ValueError, saying why it cannot be read."""
    try:
        row = jsontext.loads(line)
    except ValueError:
        raise ValueError("not valid JSON") from None
    return read_row(row, line, span)


def read_row(row: Any, line: bytes, span: Span) -> Message:
    """As `parse_row`, from the line's JSON, which it takes apart."""
    if type(row) is not dict:
        raise ValueError("not a JSON object")
    ts, channel, body = row.get("ts"), row.get("channel"), row.get("body") or ""
    if type(channel) is not str or not channel:
        raise ValueError("no channel")
    if type(body) is not str:
        raise ValueError("body is not text")
    try:
        time = clock.parse(ts)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise ValueError("ts is not an ISO time") from None
    if not 0 <= time < _END_OF_TIME:
        raise ValueError("ts is not between 1970 and 2999")
    meta = row.get("meta")
    if type(meta) is not dict:
        meta = {}
    elif line.count(b"{") + line.count(b"[") > jsontext.MAX_DEPTH and jsontext.too_deep(meta):
        meta = jsontext.pruned(meta)
    if "agent_slug" in row:
        meta.setdefault("agent", row["agent_slug"])
    author = text_of(row.get("author"))
    kind = row.get("type")
    if kind not in _TYPES:
        kind = _inferred_type(row, meta, author)
    thread = _thread(author, meta) if channel == "a2a" and kind == "agent" else ""
    return Message(
        "",
        row["ts"],
        channel,
        kind,
        author or (kind != "user" and text_of(meta.get("agent"))) or kind,
        body,
        _tool_row_trace(row, meta) if kind == "tool" else take_trace(meta),
        meta,
        time,
        text_of(meta.get("session_id")) or thread or _unnamed_session(channel, meta, span.day),
        thread,
        (span,),
    )


def take_trace(meta: dict[str, Any]) -> list[Step] | None:
    """Move the steps out of `meta`, so that a message holds them once."""
    stored = meta.pop("trace", None)
    if stored is None:
        stored = meta.pop("tool_trace", None)
    if type(stored) is list:
        return [read_step(step, at) for at, step in enumerate(stored)]
    summary = meta.get("tool_summary")
    return [] if type(summary) is dict and summary.get("total") == 0 else None


def _tool_row_trace(row: dict[str, Any], meta: dict[str, Any]) -> list[Step]:
    step = {
        "id": meta.get("tool_call_id"),
        "tool": meta.get("tool") or meta.get("tool_name") or row.get("actor_id"),
        "args": meta.pop("args", {}),
        "result": meta.pop("result", row.get("body")),
    }
    return [read_step(step, 0)]


def _inferred_type(row: dict[str, Any], meta: dict[str, Any], author: str) -> str:
    for stated in (meta.get("type"), meta.get("actor_type")):
        if stated in _TYPES:
            return str(stated)
    if row["channel"] == "a2a":
        return "agent"
    if meta.get("tool") or meta.get("tool_name"):
        return "tool"
    if author == "system":
        return "system"
    if meta.get("agent") and author not in ("", "user") and not author.startswith("@"):
        return "agent"
    return "user" if row.get("direction") == "in" else "agent"


def _thread(author: str, meta: dict[str, Any]) -> str:
    return thread_name(author, *(text_of(meta.get(key)) for key in ("agent", "from", "to")))


def _unnamed_session(channel: str, meta: dict[str, Any], day: int) -> str:
    if room := text_of(meta.get("group_id")) or text_of(meta.get("chat_id")):
        return room
    if name := text_of(meta.get("conversation")) or text_of(meta.get("apc_session")):
        return f"{channel}/{text_of(meta.get('agent'))}/{name}"
    return f"{channel}/{clock.day_name(day)}"
