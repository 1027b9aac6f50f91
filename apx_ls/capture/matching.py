"""Knowing a turn again when another route logged it under another name."""

from bisect import bisect_left

from apx_ls.capture.known import known_as
from apx_ls.capture.logged import Logged
from apx_ls.ledger.turn import Turn

NEAR = 600_000
"""No route stamps a turn further than this from where another does."""
_SLACK = 1500
START_UP = 60_000
"""An agent takes no longer than this to start, or to exit."""


def twins(turns: dict[str, Turn], route: str, logged: list[Logged]) -> dict[str, Logged]:
    """For each name, the logged turn that it is, if any. The likeliest pairs go first."""
    free = sorted((each for each in logged if route not in each.names), key=_start)
    pairs = []
    for name, turn in turns.items() if free else ():
        start, end = span(turn)
        first, last = (bisect_left(free, at, key=_start) for at in (start - NEAR, end + NEAR))
        for at in range(first, last):
            if doubts := _doubts(turn, route, free[at]):
                pairs.append((doubts, at, name))
    found: dict[str, Logged] = {}
    taken = set()
    for _, at, name in sorted(pairs):
        if name not in found and at not in taken:
            found[name] = free[at]
            taken.add(at)
    return found


def span(turn: Turn) -> tuple[int, int]:
    start = turn.time or 0
    return start, max(start, turn.reply_time or 0)


def same_agent(one: str, other: str) -> bool:
    """APX says `gemini-cli` and `qwen-code` where we say `gemini` and `qwen`."""
    return one.partition("-")[0] == other.partition("-")[0]


def _start(logged: Logged) -> int:
    return logged.first.time


def _doubts(turn: Turn, route: str, logged: Logged) -> tuple[int, ...] | None:
    """What speaks against their being one turn, weightiest first. None if they are not."""
    parent = logged.field("parent_session")
    if bool(parent) != bool(turn.parent_session):
        return None
    sessions = logged.sessions
    together = turn.session in sessions
    steps = logged.reply.trace or () if logged.reply else ()
    calls = {step["id"] for step in steps} & {step.get("id") for step in turn.trace or ()}
    # A step that came with no id has its position for one.
    same_calls = any(not call.isdigit() for call in calls)
    same_words = _same_words(turn.prompt or "", logged)
    # The same words in the same conversation may have waited in a queue.
    apart = _apart(turn, route, logged, NEAR if together and same_words else START_UP)
    known = known_as(turn.runtime or "")
    slack = NEAR if known and known.rough_times else _SLACK
    if parent and not together:
        # Routes name a subagent's conversation differently, and siblings run at the same time.
        matched = parent == turn.parent_session and (same_words or (logged.forgotten and not apart))
    elif together:
        # A prompt can be reworded on its way, as when an agent expands a slash command.
        matched = same_calls or apart == 0 or (same_words and apart <= slack)
    elif sessions and turn.session:
        matched = same_calls and same_words and apart <= slack
    else:
        agent = logged.field("runtime") or logged.first.recipient
        alike = same_agent(agent, turn.runtime or "") and (same_words or logged.forgotten)
        matched = alike and apart <= slack
    distance = abs(_start(logged) - span(turn)[0])
    return (not together, apart > 0, not same_calls, not same_words, distance) if matched else None


def _same_words(prompt: str, logged: Logged) -> bool:
    """One may hold the other, since callers add context and agents add attachments."""
    other = logged.prompt.body if logged.prompt else ""
    shorter, longer = sorted((" ".join(text.split()) for text in (prompt, other)), key=len)
    return bool(shorter) and shorter in longer


def _apart(turn: Turn, route: str, logged: Logged, patience: int) -> int:
    """An agent writes a prompt down while its caller waits. By how much is that not so?"""
    start, end = span(turn)
    if route != "file" and "file" in logged.names:
        return _outside(_start(logged), start, end if turn.finished else start + patience)
    until = logged.reply.time if logged.reply else _start(logged) + patience
    apart = _outside(start, _start(logged), until)
    if logged.reply and "" in logged.names:
        # `apx run` stamps both halves when the agent has exited, in whole seconds.
        return min(apart, _outside(end, until - START_UP, until + 1000) + 1)
    return apart


def _outside(time: int, start: int, end: int) -> int:
    return max(start - time, time - end, 0)
