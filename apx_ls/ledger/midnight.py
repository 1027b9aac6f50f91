"""Messages whose rows APX wrote on both sides of midnight, and so in two files."""

from collections.abc import Callable
from itertools import takewhile

from apx_ls.clock import DAY
from apx_ls.ledger import assembling
from apx_ls.ledger.message import Message

_LONGEST_TURN = 3_600_000


def joined_halves(day: int, read: Callable[[int], list[Message]]) -> dict[str, Message | None]:
    """The day's messages that gain their other half; None where they go to the other day."""
    changes: dict[str, Message | None] = {}
    messages = read(day)
    if _early(messages, day):
        for before, after in _halves(read(day - 1), messages, day):
            changes[after.id] = None if after.thread else assembling.with_tools(after, before)
    if _late(messages, day + 1):
        for before, after in _halves(messages, read(day + 1), day + 1):
            changes[before.id] = assembling.joined_copies(before, after) if after.thread else None
    return changes


def may_cross_midnight(message: Message) -> bool:
    is_near = not _LONGEST_TURN <= message.time - message.spans[0].day * DAY <= DAY - _LONGEST_TURN
    return is_near and ("turn" not in message.meta or message.type == "tool")


def _halves(before: list[Message], after: list[Message], day: int) -> list[tuple[Message, Message]]:
    pairs = []
    early = _early(after, day)
    for first in _late(before, day):
        second = next((candidate for candidate in early if _continues(first, candidate)), None)
        if second:
            early.remove(second)
            pairs.append((first, second))
    return pairs


def _continues(first: Message, second: Message) -> bool:
    if first.thread or second.thread:
        return assembling.are_copies(first, second)
    same_scope = assembling.tool_scope(first) == assembling.tool_scope(second)
    return same_scope and assembling.answers(second, first)


def _late(messages: list[Message], day: int) -> list[Message]:
    """What may be continued after the midnight that starts `day`."""
    midnight = day * DAY
    recent = takewhile(lambda message: message.time > midnight - _LONGEST_TURN, reversed(messages))
    return [message for message in recent if message.type == "tool" or _is_half(message, midnight)]


def _early(messages: list[Message], day: int) -> list[Message]:
    """What may continue the day before: half a pair, or a reply that opens its chat."""
    midnight = day * DAY
    found, opened = [], set()
    for message in takewhile(lambda message: message.time < midnight + _LONGEST_TURN, messages):
        if "turn" in message.meta or message.is_interim:
            continue
        scope = assembling.tool_scope(message)
        if _is_half(message, midnight) or (
            message.is_reply and not message.thread and scope not in opened
        ):
            found.append(message)
        opened.add(scope)
    return found


def _is_half(message: Message, midnight: int) -> bool:
    near = abs(message.time - midnight) <= assembling.MIRROR_WINDOW
    return near and bool(message.thread) and len(message.spans) == 1
