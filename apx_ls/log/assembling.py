"""Rows into messages: parsing each, and joining mirrored pairs, tool rows and amendments."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from apx_ls import clock, jsontext
from apx_ls.log import ids
from apx_ls.log.channels import thread_name
from apx_ls.log.message import Message, Span, text_of
from apx_ls.log.steps import Step, read_step

_TYPES = ("user", "agent", "tool", "system", "compact")
_END_OF_TIME = clock.parse("3000-01-01")  # Windows can show no later time.
MIRROR_WINDOW = 5000
Waiting = dict[str, list[str]]
"""The ids of messages that a later row may join, by a hash of what that row must agree in."""


def parse_row(line: bytes, span: Span) -> Message:
    """The row alone, with no id yet. Raises ValueError, saying why it cannot be read."""
    try:
        row = jsontext.loads(line)
    except ValueError:
        raise ValueError("not valid JSON") from None
    return read_row(row, line, span)


def glued_row_start(unreadable: bytes) -> int:
    """Where the row begins that APX appended to a torn line. 0 if there is none."""
    return max(unreadable.rfind(b'{"ts":"'), 0)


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
        _tool_row_trace(row, meta) if kind == "tool" else _take_trace(meta),
        meta,
        time,
        text_of(meta.get("session_id")) or thread or _unnamed_session(channel, meta, span.day),
        thread,
        (span,),
    )


def _take_trace(meta: dict[str, Any]) -> list[Step] | None:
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


def places_to_splice(old: Any, new: Any) -> list[int] | None:
    """Where `new` differs. None if it has to be written whole: it is shorter, or all new."""
    if type(old) is not list or type(new) is not list or len(new) < len(old):
        return None
    places = [at for at, item in enumerate(new) if at >= len(old) or item != old[at]]
    return places if len(places) < len(new) else None


def spliced(old: Any, places: Any, items: Any) -> list[Any]:
    """Items whose row was lost to damage are left out."""
    held = dict(enumerate(old if type(old) is list else ()))
    if type(places) is list and type(items) is list:
        held |= {at: item for at, item in zip(places, items, strict=False) if type(at) is int}
    return [held[at] for at in sorted(held)]


class MessageAssembler:
    """Takes a day's rows in order. It can go on where another stopped, given what that one left."""

    def __init__(
        self, earlier: Callable[[str], Message | None] | None = None, waiting: Waiting | None = None
    ) -> None:
        self.changed: dict[str, Message | None] = {}
        """None for one that has become a part of another."""
        self.waiting = waiting or {}
        self._earlier = earlier

    def _get(self, message_id: str) -> Message | None:
        if message_id in self.changed or not self._earlier:
            return self.changed.get(message_id)
        return self._earlier(message_id)

    def _waiting_for(self, key: str) -> list[Message]:
        return list(filter(None, map(self._get, self.waiting.get(key, ()))))

    def _wait(self, key: str, messages: list[Message]) -> None:
        self.waiting[key] = [message.id for message in messages]
        if not messages:
            del self.waiting[key]

    def add(self, row: Message) -> None:
        meta = row.meta
        if "amends" in meta and row.type == "system":
            self._amend(row)
            return
        stated = meta.get("id")
        is_ours = type(stated) is str and "turn" in meta and row.type != "tool"
        if is_ours and ids.names_day(str(stated), row.spans[0].day):
            row.id = meta["id"]
        elif row.thread:
            row.id = self._a2a_id(row)
        else:
            row.id = self._unused_id(row, text_of(meta.get("external_id")) or row.body)
        if (first := self._get(row.id)) is not None:
            self.changed[row.id] = joined_copies(first, row)
            return
        if row.type == "tool":
            row.body, row.trace = "", _steps_of(row)
            self._add_tool(row)
            return
        if self.waiting:
            row = self._with_tool_rows(row)
        if "apc_session" in meta:
            self._share_session(row)
        self.changed[row.id] = row

    def _unused_id(self, row: Message, content: str) -> str:
        """Made from what APX's rewrites keep. Equal rows are told apart by their order."""
        day = row.spans[0].day
        candidate = ids.message_id(day, f"{row.ts}|{row.channel}|{row.type}|{row.thread}|{content}")
        while self._get(candidate):
            candidate = ids.message_id(day, candidate)
        return candidate

    def _a2a_id(self, row: Message) -> str:
        if external := text_of(row.meta.get("external_id")):
            return ids.message_id(row.spans[0].day, f"{row.thread}|{external}")
        key = _key("a2a", row.thread, row.author, row.body)
        unmirrored = self._waiting_for(key)
        for first in reversed(unmirrored):
            if are_copies(first, row):
                self._wait(key, [each for each in unmirrored if each is not first])
                return first.id
        row.id = self._unused_id(row, row.body)
        self._wait(key, [*unmirrored, row])
        return row.id

    def _add_tool(self, row: Message) -> None:
        """Until their reply comes, an agent's tool rows are a message of their own."""
        groups = self._waiting_for(key := tool_scope(row))
        for group in groups:
            if group.meta.get("agent") == row.meta.get("agent"):
                trace = [*(group.trace or ()), *_steps_of(row, after=group.step_count)]
                self.changed[group.id] = group.replace(trace=trace, spans=group.spans + row.spans)
                return
        self._wait(key, [*groups, row])
        self.changed[row.id] = row

    def _with_tool_rows(self, row: Message) -> Message:
        groups = self._waiting_for(key := tool_scope(row))
        for group in groups[::-1]:
            if answers(row, group):
                row, self.changed[group.id] = with_tools(row, group), None
                groups.remove(group)
        self._wait(key, [] if row.type == "user" else groups)
        return row

    def _share_session(self, row: Message) -> None:
        """`apx run` learns the session id from the reply, so its prompt row has none."""
        key = _key("run", row.channel, row.agent, text_of(row.meta["apc_session"]))
        if row.type != "user" and row.meta.get("session_id"):
            for prompt in self._waiting_for(key):
                self.changed[prompt.id] = prompt.replace(session=row.session)
        self._wait(key, [row] if row.type == "user" else [])

    def _amend(self, row: Message) -> None:
        target = self._get(text_of(row.meta["amends"]))
        if target is not None and not target.is_forgotten:
            self.changed[target.id] = amended(target, row)


def _key(*parts: str) -> str:
    return ids.digest("\0".join(parts))


def amended(target: Message, amendment: Message) -> Message:
    changes, splices, places, recast = (
        dict(stated) if isinstance(stated := amendment.meta.get(field), dict) else {}
        for field in ("set", "splice", "splice_at", "recast")
    )
    trace = _take_trace(changes) if "trace" in changes else target.trace
    if "trace" in splices:
        trace = spliced(trace, places.get("trace"), _take_trace(splices))
    for field, items in splices.items():
        changes[field] = spliced(target.meta.get(field), places.get(field), items)
    meta = target.meta | changes
    ts, time = target.ts, target.time
    if stamp := text_of(recast.get("ts")):
        with suppress(ValueError, OverflowError):
            if (stated_time := clock.parse(stamp)) // clock.DAY == target.spans[0].day:
                ts, time = stamp, stated_time
    return target.replace(
        ts=ts,
        time=time,
        type=kind if (kind := recast.get("type")) in ("user", "agent", "system") else target.type,
        author=text_of(recast.get("author")) or target.author,
        channel=text_of(recast.get("channel")) or target.channel,
        body=amendment.body if amendment.meta.get("replaces_body") else target.body,
        trace=trace,
        trace_is_rows=target.trace_is_rows and "trace" not in changes,
        meta={key: value for key, value in meta.items() if value is not None or key not in changes},
        session=text_of(changes.get("session_id")) or target.session,
        spans=target.spans + amendment.spans,
    )


def tool_scope(row: Message) -> str:
    """Tool rows can only belong to a reply that agrees with them in all of this."""
    keys = ("group_id", "chat_id", "project_id", "apx_id", "in_reply_to")
    return _key("tools", row.channel, *(text_of(row.meta.get(key)) for key in keys))


def answers(reply: Message, tools: Message) -> bool:
    if not reply.is_reply or "turn" in reply.meta:
        return False
    return all(
        tools.meta.get(key) in (None, reply.meta.get(key))
        for key in ("agent", "session_id", "conversation")
    )


def with_tools(reply: Message, tools: Message) -> Message:
    """They go before any that it has been given already. A trace of its own stands."""
    spans = reply.spans[:1] + tools.spans + reply.spans[1:]
    if reply.trace and not reply.trace_is_rows:
        return reply.replace(spans=spans)
    return reply.replace(trace=_steps_of(tools, reply), trace_is_rows=True, spans=spans)


def _steps_of(*rows: Message, after: int = 0) -> list[Step]:
    """In order. A step without an id of its own is numbered by its place."""
    steps = (step for row in rows for step in row.trace or ())
    return [
        {**step, "id": str(place)} if step["id"].isdigit() else step
        for place, step in enumerate(steps, after + 1)
    ]


def are_copies(one: Message, other: Message) -> bool:
    """Whether two a2a rows are the speaker's and the recipient's copy of one utterance."""
    if (one.thread, one.meta.get("external_id")) != (other.thread, other.meta.get("external_id")):
        return False
    return bool(one.meta.get("external_id")) or (
        (one.author, one.body) == (other.author, other.body)
        and one.meta.get("agent") != other.meta.get("agent")
        and abs(one.time - other.time) <= MIRROR_WINDOW
    )


def joined_copies(first: Message, second: Message) -> Message:
    """One message in the first copy's place, with the speaker's fuller record."""
    spans = first.spans + second.spans
    if second.meta.get("agent") == second.author != first.meta.get("agent") and first.thread:
        return first.replace(trace=second.trace, meta=second.meta, spans=spans)
    return first.replace(spans=spans)


def rebuild(message_id: str, lines: Iterable[tuple[Span, bytes]]) -> Message:
    """A message from just its own rows, in the order of its `spans`. Raises ValueError."""
    message, *others = (parse_row(line, span) for span, line in lines)
    message.id = message_id
    tools = [row for row in (message, *others) if row.type == "tool"]
    if tools:
        steps = _steps_of(*tools)
        if message.type == "tool":
            message.body, message.trace = "", None
        message.trace = message.trace or steps
    for row in others:
        if row.type == "tool":
            message.spans += row.spans
        elif "amends" in row.meta and row.type == "system":
            message = amended(message, row)
        else:
            message = joined_copies(message, row)
    return message
