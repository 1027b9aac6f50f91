"""The turns that the log already holds, and knowing one that another route logged."""

from bisect import bisect_left
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any, Literal

from attrs import Factory, define

from apx_ls.capture.registry import known_as
from apx_ls.db.find import Source, find_in, messages_on
from apx_ls.db.query import where
from apx_ls.log import rows
from apx_ls.log.message import Message, text_of
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store
from apx_ls.log.turn import Turn

Route = Literal["file", "acp"]
NEAR = 600_000
"""No route stamps a turn further than this from where another does."""
_SLACK = 1500
START_UP = 60_000
"""An agent takes no longer than this to start, or to exit."""


@define(eq=False)
class Logged:
    first: Message
    """The prompt, or the reply where there is no prompt."""
    writable: bool
    """False under an id that the project had earlier."""
    prompt: Message | None = None
    reply: Message | None = None
    interjections: list[Message] = Factory(list)
    under: list[str] = Factory(list)
    """The project's ids that hold a half of it."""

    @property
    def halves(self) -> list[Message]:
        return [half for half in (self.prompt, self.reply) if half]

    @property
    def forgotten(self) -> bool:
        return any(half.is_forgotten for half in self.halves)

    @property
    def names(self) -> dict[str, str]:
        return {route: name for half in self.halves for route, name in names_of(half).items()}

    @property
    def sessions(self) -> set[str]:
        """The agent's own ids for the conversation, as opposed to those that the log makes up."""
        found = set()
        for meta in (half.meta for half in self.halves):
            found.add(PurePath(text_of(meta.get("external_session_path"))).stem)
            found.update(text_of(meta.get(key)) for key in ("session_id", "runtime_session_id"))
        return {name for name in found if name and "/" not in name and "~" not in name}

    def field(self, key: str) -> str:
        return next(filter(None, (text_of(half.meta.get(key)) for half in self.halves)), "")

    def as_turn(self) -> Turn:
        prompt, reply = self.prompt, self.reply
        return Turn(
            prompt=prompt.body if prompt else None,
            reply=reply.body if reply else None,
            trace=reply.trace if reply else None,
            runtime=self.field("runtime"),
            session=self.field("session_id"),
            parent_session=self.field("parent_session"),
            time=self.first.time,
            reply_time=reply.time if reply else None,
        )


def name_on(route: Route, key: str) -> str:
    return rows.turn_name(f"{route}:{key}")


def names_of(message: Message) -> dict[str, str]:
    """The turn's name on each route that has seen this half. APX's route is the empty one."""
    own = {message.origin.route: message.turn}
    return own | twins_of(message)


def twins_of(message: Message) -> dict[str, Any]:
    """The names that later routes know the turn by."""
    twins = message.meta.get("twins")
    listed = twins.items() if isinstance(twins, dict) else ()
    return {route: text_of(name) for route, name in listed}


def logged_on(log: Log, days: Iterable[int]) -> list[Logged]:
    """The coding agents' turns of those days."""
    sources = _sources(log)
    return turns_in(
        (message, source.store.owner, source.store == log.store)
        for day in sorted(days)
        for source in reversed(sources)
        for message in messages_on(source, day)
    )


def turns_in(messages: Iterable[tuple[Message, str, bool]]) -> list[Logged]:
    """Each message comes with its store's id, and whether that is written to."""
    found: list[Logged] = []
    named: dict[str, Logged] = {}
    for message, under, writable in (each for each in messages if _is_half(each[0])):
        half, name = message.half, message.turn
        # APX names no turns: its reply answers the last prompt of the conversation.
        turn = named.get(name or message.session)
        if half == "interjection":
            if turn:
                turn.interjections.append(message)
            continue
        if turn is None or (not name and (half == "prompt" or turn.reply)):
            turn = named[name or message.session] = Logged(message, writable)
            found.append(turn)
        setattr(turn, half, message)
        turn.under.append(under)
    return found


def days_naming(log: Log, names: list[str]) -> set[int]:
    """Where turns are whose time is not known."""
    found = find_in(_sources(log), where(turn=frozenset(names))) if names else ()
    return {message.spans[0].day for message in found}


def twins(turns: dict[str, Turn], route: str, logged: list[Logged]) -> dict[str, Logged]:
    """For each name, the logged turn that it is, if any. The likeliest pairs go first."""
    free = sorted((each for each in logged if route not in each.names), key=_start)
    pairs = []
    for name, turn in turns.items() if free else ():
        start, end = span(turn)
        first, last = (bisect_left(free, at, key=_start) for at in (start - NEAR, end + NEAR))
        for at in range(first, last):
            if mismatch := _mismatch(turn, route, free[at]):
                pairs.append((mismatch, at, name))
    found: dict[str, Logged] = {}
    taken = set()
    for _, at, name in sorted(pairs):
        if name not in found and at not in taken:
            found[name] = free[at]
            taken.add(at)
    return found


def copies(turns: dict[str, Turn], logged: list[Logged]) -> set[str]:
    """Of turns that the log lacks by name, those that a fork copied under new ids.

    Their times survive that. One that is not over counts as a copy until its reply tells.
    """
    timed = {
        name: turn
        for name, turn in turns.items()
        if not (turn.dated or turn.meta.get("approximate_time"))
    }
    starts = {turn.time for turn in timed.values()}
    same = [each for each in logged if _start(each) in starts]
    forgotten = {_start(each) for each in same if each.forgotten}
    originals = {(turn.time, turn.prompt): turn for turn in (each.as_turn() for each in same)}
    found = set()
    for name, turn in timed.items():
        first = originals.setdefault((turn.time, turn.prompt), turn)
        alike = not turn.finished or turn.reply_time == first.reply_time or _same_calls(turn, first)
        if turn.time in forgotten or (turn.session != first.session and alike):
            found.add(name)
    return found


def span(turn: Turn) -> tuple[int, int]:
    start = turn.time or 0
    return start, max(start, turn.reply_time or 0)


def same_agent(one: str, other: str) -> bool:
    """APX says `gemini-cli` and `qwen-code` where we say `gemini` and `qwen`."""
    return one.partition("-")[0] == other.partition("-")[0]


def _sources(log: Log) -> list[Source]:
    """With the copies that a reader would leave out."""
    return [Source(Store.of_project(name)) for name in log.project.ids]


def _is_half(message: Message) -> bool:
    if "runtime" not in message.meta and "route" not in message.meta and message.channel != "a2a":
        return False
    return message.is_prompt or message.is_reply or message.is_forgotten


def _start(logged: Logged) -> int:
    return logged.first.time


def _mismatch(turn: Turn, route: str, logged: Logged) -> tuple[int, ...] | None:
    """What speaks against their being one turn, weightiest first. None if they are not."""
    parent = logged.field("parent_session")
    if bool(parent) != bool(turn.parent_session):
        return None
    sessions = logged.sessions
    together = turn.session in sessions
    same_calls = _same_calls(turn, logged.as_turn())
    same_words = _same_words(turn.prompt or "", logged)
    # The same words in the same conversation may have waited in a queue.
    gap = _time_gap(turn, route, logged, NEAR if together and same_words else START_UP)
    known = known_as(turn.runtime or "")
    slack = NEAR if known and known.rough_times else _SLACK
    if parent and not together:
        # Routes name a subagent's conversation differently, and siblings run at the same time.
        matched = parent == turn.parent_session and (same_words or (logged.forgotten and not gap))
    elif together:
        # A prompt can be reworded on its way, as when an agent expands a slash command.
        matched = same_calls or gap == 0 or (same_words and gap <= slack)
    elif sessions and turn.session:
        matched = same_calls and same_words and gap <= slack
    else:
        agent = logged.field("runtime") or logged.first.recipient
        alike = same_agent(agent, turn.runtime or "") and (same_words or logged.forgotten)
        matched = alike and gap <= slack
    distance = abs(_start(logged) - span(turn)[0])
    return (not together, gap > 0, not same_calls, not same_words, distance) if matched else None


def _same_calls(one: Turn, other: Turn) -> bool:
    ours, theirs = ({step.get("id", "0") for step in each.trace or ()} for each in (one, other))
    # A step that came with no id has its position for one.
    return any(not call.isdigit() for call in ours & theirs)


def _same_words(prompt: str, logged: Logged) -> bool:
    """One may hold the other, since callers add context and agents add attachments."""
    other = logged.prompt.body if logged.prompt else ""
    shorter, longer = sorted((" ".join(text.split()) for text in (prompt, other)), key=len)
    return bool(shorter) and shorter in longer


def _time_gap(turn: Turn, route: str, logged: Logged, patience: int) -> int:
    """An agent writes a prompt down while its caller waits. By how much is that not so?"""
    start, end = span(turn)
    if route != "file" and "file" in logged.names:
        return _outside(_start(logged), start, end if turn.finished else start + patience)
    until = logged.reply.time if logged.reply else _start(logged) + patience
    gap = _outside(start, _start(logged), until)
    if logged.reply and "" in logged.names:
        # `apx run` stamps both halves when the agent has exited, in whole seconds.
        return min(gap, _outside(end, until - START_UP, until + 1000) + 1)
    return gap


def _outside(time: int, start: int, end: int) -> int:
    return max(start - time, time - end, 0)
