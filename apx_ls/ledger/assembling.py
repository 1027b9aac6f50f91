"""Rows into messages: mirrored pairs, tool rows and amendments each join their message."""

from collections.abc import Iterable
from contextlib import suppress

from attrs import evolve

from apx_ls import clock
from apx_ls.ledger import ids
from apx_ls.ledger.message import Message, Span, text_of
from apx_ls.ledger.parsing import parse_row, take_trace
from apx_ls.ledger.splicing import spliced
from apx_ls.ledger.steps import Step

MIRROR_WINDOW = 5000

Scope = tuple[str, ...]


class Fold:
    """The messages of the rows added so far. More rows can follow at any time."""

    def __init__(self) -> None:
        self.messages: dict[str, Message] = {}
        self._unanswered_tools: dict[Scope, list[str]] = {}
        self._unmirrored: dict[tuple[str, str, str], list[str]] = {}
        self._run_prompts: dict[tuple[str, ...], str] = {}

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
        if (first := self.messages.get(row.id)) is not None:
            self.messages[row.id] = joined_copies(first, row)
            return
        if row.type == "tool":
            row.body, row.trace = "", _steps_of(row)
            self._add_tool(row)
            return
        if self._unanswered_tools:
            row = self._with_tool_rows(row)
        if "apc_session" in meta:
            self._share_session(row)
        self.messages[row.id] = row

    def _unused_id(self, row: Message, content: str) -> str:
        """Made from what APX's rewrites keep. Equal rows are told apart by their order."""
        day = row.spans[0].day
        candidate = ids.message_id(day, f"{row.ts}|{row.channel}|{row.type}|{row.thread}|{content}")
        while candidate in self.messages:
            candidate = ids.message_id(day, candidate)
        return candidate

    def _a2a_id(self, row: Message) -> str:
        if external := text_of(row.meta.get("external_id")):
            return ids.message_id(row.spans[0].day, f"{row.thread}|{external}")
        waiting = self._unmirrored.setdefault((row.thread, row.author, row.body), [])
        for candidate in reversed(waiting):
            if are_copies(self.messages[candidate], row):
                waiting.remove(candidate)
                return candidate
        waiting.append(self._unused_id(row, row.body))
        return waiting[-1]

    def _add_tool(self, row: Message) -> None:
        """Until their reply comes, an agent's tool rows are a message of their own."""
        groups = self._unanswered_tools.setdefault(tool_scope(row), [])
        for group in map(self.messages.__getitem__, groups):
            if group.meta.get("agent") == row.meta.get("agent"):
                added = _steps_of(row, after=len(group.trace or ()))
                trace = [*(group.trace or ()), *added]
                self.messages[group.id] = evolve(group, trace=trace, spans=group.spans + row.spans)
                return
        groups.append(row.id)
        self.messages[row.id] = row

    def _with_tool_rows(self, row: Message) -> Message:
        scope = tool_scope(row)
        groups = self._unanswered_tools.get(scope, [])
        for group in [self.messages[group_id] for group_id in reversed(groups)]:
            if answers(row, group):
                row = with_tools(row, self.messages.pop(group.id))
                groups.remove(group.id)
        if not groups or row.type == "user":
            self._unanswered_tools.pop(scope, None)
        return row

    def _share_session(self, row: Message) -> None:
        """`apx run` learns the session id from the reply, so its prompt row has none."""
        run = (row.channel, text_of(row.meta.get("agent")), text_of(row.meta["apc_session"]))
        if row.type == "user":
            self._run_prompts[run] = row.id
        elif (prompt := self._run_prompts.pop(run, None)) and row.meta.get("session_id"):
            self.messages[prompt] = evolve(self.messages[prompt], session=row.session)

    def _amend(self, row: Message) -> None:
        target = self.messages.get(text_of(row.meta["amends"]))
        if target is not None and not target.is_forgotten:
            self.messages[target.id] = amended(target, row)


def amended(target: Message, amendment: Message) -> Message:
    changes, splices, places, recast = (
        dict(stated) if isinstance(stated := amendment.meta.get(field), dict) else {}
        for field in ("set", "splice", "splice_at", "recast")
    )
    trace = take_trace(changes) if "trace" in changes else target.trace
    if "trace" in splices:
        trace = spliced(trace, places.get("trace"), take_trace(splices))
    for field, items in splices.items():
        changes[field] = spliced(target.meta.get(field), places.get(field), items)
    meta = target.meta | changes
    ts, time = target.ts, target.time
    if stamp := text_of(recast.get("ts")):
        with suppress(ValueError, OverflowError):
            if (stated_time := clock.parse(stamp)) // clock.DAY == target.spans[0].day:
                ts, time = stamp, stated_time
    return evolve(
        target,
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


def tool_scope(row: Message) -> Scope:
    """Tool rows can only belong to a reply that agrees with them in all of this."""
    keys = ("group_id", "chat_id", "project_id", "apx_id", "in_reply_to")
    return (row.channel, *(text_of(row.meta.get(key)) for key in keys))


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
        return evolve(reply, spans=spans)
    return evolve(reply, trace=_steps_of(tools, reply), trace_is_rows=True, spans=spans)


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
        return evolve(first, trace=second.trace, meta=second.meta, spans=spans)
    return evolve(first, spans=spans)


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
