"""Reading a day file into messages: whole, or from where an earlier reading stopped."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from apx_ls import debug
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.clock import DAY
from apx_ls.log import assembling
from apx_ls.log.assembling import (
    MessageAssembler,
    Waiting,
    glued_row_start,
    parse_row,
    read_row,
    rebuild,
)
from apx_ls.log.message import Message, Span, StoredTrace
from apx_ls.log.steps import Step, Tally
from apx_ls.log.store import LARGE_BYTES, Store, signature_of

if TYPE_CHECKING:
    from apx_ls.log.store import Written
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


class Position(NamedTuple):
    """How far a day has been read. It is stored as JSON, and holds no text."""

    signature: str = ""
    """Of the file, when it was read."""
    offset: int = 0
    checksum: int | None = 0
    """Of the bytes before `offset`. None where the next reading has to start again."""
    lines: int = 0
    waiting: Waiting | None = None
    unreadable: tuple[tuple[int, str], ...] = ()
    """Line numbers, with the reason."""
    neighbours: tuple[tuple[int, str], ...] = ()
    """The signatures of the days beside it that may hold rows of its messages."""


class Chunk(NamedTuple):
    changed: dict[str, Message | None]
    """By id. None for a message that is no longer one."""
    position: Position
    is_first: bool
    """Whether it starts the day, so that nothing which was read before stands."""
    is_last: bool


def read_chunks(
    store: Store,
    day: int,
    start: Position,
    earlier: Callable[[str], Message | None],
    written: "Written | None" = None,
) -> Iterator[Chunk]:
    """What changed since `start`, a few megabytes at a time, so that any day fits in memory.

    `earlier` gives a message of the chunks before. `written` saves parsing the rows in it.
    """
    try:
        file = open(store.path(day), "rb")  # noqa: SIM115
    except FileNotFoundError:
        yield Chunk({}, Position(), True, True)
        return
    with file:
        now = signature_of(os.fstat(file.fileno()))
        position = start if _stands(store, day, start, file, now) else Position()
        while True:
            with debug.timed("read day", path=store.path(day)) as facts:
                chunk = _read(file, day, position._replace(signature=now), earlier, written or {})
                facts["parsed_bytes"] = chunk.position.offset - position.offset
            if any(each and may_cross_midnight(each) for each in chunk.changed.values()):
                chunk = _across_midnight(store, day, file, chunk)
            yield chunk
            if chunk.is_last:
                return
            position = chunk.position


def read_day(store: Store, day: int) -> list[Message]:
    """Oldest first, from the file itself. It is for what rewrites the log; the rest asks `db`."""
    found: dict[str, Message | None] = {}
    for chunk in read_chunks(store, day, Position(), found.get):
        if chunk.is_first:
            found.clear()
        found |= chunk.changed
        for each in filter(None, chunk.changed.values()):
            each.owner = store.owner
            if each.trace and not chunk.is_last:
                each.trace = stored_trace(store, each.tally)
    return _in_order(found)


def stored_trace(store: Store, tally: Tally) -> StoredTrace:
    return StoredTrace(tally, partial(_load_trace, store))


def _load_trace(store: Store, message: Message) -> list[Step] | None:
    stop_if_cancelled()
    with suppress(OSError, ValueError):
        whole = rebuild(message.id, [(span, store.line(span)) for span in message.spans])
        if whole.time == message.time and whole.meta.get("id") == message.meta.get("id"):
            return whole.trace
    moved = (each for each in read_day(store, message.spans[0].day) if each.id == message.id)
    return next((each.trace for each in moved if each.spans != message.spans), None)


def _stands(store: Store, day: int, position: Position, file: BinaryIO, now: str) -> bool:
    """Whether the file still opens with the bytes that were read."""
    if position.checksum is None or not store.has_signatures(position.neighbours):
        return False
    if store.only_grew(day, position.signature, now):
        return True
    checksum, left = 0, position.offset
    while left and (block := file.read(min(left, 1 << 20))):
        stop_if_cancelled()
        checksum, left = zlib.crc32(block, checksum), left - len(block)
    return not left and checksum == position.checksum


def _read(
    file: BinaryIO,
    day: int,
    start: Position,
    earlier: Callable[[str], Message | None] | None,
    written: dict[bytes, Any],
    most: float = LARGE_BYTES,
) -> Chunk:
    assembler = MessageAssembler(earlier if start.offset else None, dict(start.waiting or {}))
    offset, checksum, lines = start.offset, start.checksum or 0, start.lines
    unreadable, is_last = list(start.unreadable), True
    file.seek(offset)
    for line in file:
        if line[-1:] != b"\n":  # A write in progress.
            break
        if offset - start.offset >= most:
            is_last = False
            break
        stop_if_cancelled()
        checksum, lines = zlib.crc32(line, checksum), lines + 1
        span = Span(day, offset, len(line) - 1)
        try:
            row = written.pop(line, None) if written else None
            assembler.add(read_row(row, line, span) if row else parse_row(line, span))
        except ValueError as error:
            if line.strip(b" \t\r\n\xef\xbb\xbf"):
                unreadable.append((lines, str(error)))
            if at := glued_row_start(line):
                with suppress(ValueError):
                    assembler.add(parse_row(line[at:], Span(day, offset + at, span.length - at)))
        offset += len(line)
    position = start._replace(
        offset=offset,
        checksum=checksum,
        lines=lines,
        waiting=assembler.waiting,
        unreadable=tuple(unreadable),
    )
    return Chunk(assembler.changed, position, not start.offset, is_last)


def _across_midnight(store: Store, day: int, file: BinaryIO, chunk: Chunk) -> Chunk:
    """A day with such a message is read whole each time. Only APX writes them, and seldom."""
    neighbours = dict(chunk.position.neighbours)

    def written_by_apx(wanted: int) -> list[Message]:
        if wanted != day:
            neighbours[wanted] = store.signature(wanted)
        assembler, offset = MessageAssembler(), 0
        with suppress(FileNotFoundError), open(store.path(wanted), "rb") as lines:
            for line in lines:
                if line[-1:] == b"\n" and b'","turn":"' not in line:
                    with suppress(ValueError):
                        assembler.add(parse_row(line, Span(wanted, offset, len(line) - 1)))
                offset += len(line)
        return _in_order(assembler.changed)

    if joined := joined_halves(day, written_by_apx):
        whole = _read(file, day, Position(chunk.position.signature), None, {}, float("inf"))
        # Read again with all of its rows, since ours may have amended a message.
        messages = _in_order(whole.changed)
        joined = joined_halves(day, lambda d: messages if d == day else written_by_apx(d))
        chunk = Chunk(whole.changed | joined, whole.position._replace(checksum=None), True, True)
    return chunk._replace(position=chunk.position._replace(neighbours=tuple(neighbours.items())))


def _in_order(messages: dict[str, Message | None]) -> list[Message]:
    return sorted(filter(None, messages.values()), key=lambda message: message.order)
