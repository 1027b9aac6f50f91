"""The one exception to appending: blanking a message because a person asked."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson

from apx_ls import jsontext
from apx_ls.ledger.keeping_out import keep_out, marker
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.recording import half_of
from apx_ls.ledger.rows import Row
from apx_ls.ledger.store import Store

PATIENCE = 3
"""Seconds to wait for a writer, since a person is waiting too."""


def forget(store: Store, wanted: list[Message]) -> list[str]:
    """Overwrite the messages' rows at the same length, so that no other row moves."""
    ids = {message.id for message in wanted}
    prompts = {message.turn for message in wanted if message.is_prompt} - {""}
    days = {message.spans[0].day for message in wanted}
    markers = []
    with store.lock(PATIENCE):
        for day in sorted({day + step for day in days for step in (-1, 0, 1)} & {*store.days()}):
            overwrite(store, [(s, b"") for s, line in _torn(store, day) if _is_of(line, wanted)])
            # Read again under the lock, since the rows may have moved.
            for message in store.read(day).messages:
                if message.id in ids and _has_content(message):
                    markers.append(_blank(store, message))
                elif message.title and message.turn in prompts:
                    _drop_title(store, message)
        keep_out(markers)
    return [row["meta"]["id"] for row in markers]


def overwrite(store: Store, lines: Iterable[tuple[Span, bytes]]) -> None:
    """Each is padded to the length of what it replaces. The caller holds the lock."""
    for span, line in lines:
        with open(store.path(span.day), "r+b", buffering=0) as file:
            file.seek(span.offset)
            file.write(line.ljust(span.length))
            os.fsync(file.fileno())


def lines_of(store: Store, day: int) -> Iterator[tuple[Span, bytes]]:
    """Every line of a day file, with a row that APX glued to a torn line as a line of its own."""
    offset = 0
    with suppress(FileNotFoundError), open(store.path(day), "rb") as file:
        for whole in file:
            line = whole.removesuffix(b"\n")
            glued = line.rfind(b'{"ts":"')
            if glued > 0 and row_in(line) is None:
                yield Span(day, offset, glued), line[:glued]
                yield Span(day, offset + glued, len(line) - glued), line[glued:]
            else:
                yield Span(day, offset, len(line)), line
            offset += len(whole)


def row_in(line: bytes) -> Row | None:
    try:
        row = jsontext.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _has_content(message: Message) -> bool:
    """A second row of a forgotten message is one that was logged again."""
    return not message.is_forgotten or len(message.spans) > 1


def _blank(store: Store, message: Message) -> Row:
    known = message.meta | {"id": message.id, "session_id": message.session}
    left = marker(message.time, message.channel, half_of(message), known)
    first, *others = message.spans
    line = orjson.dumps(left)
    if len(line) > first.length:
        store.append([left])
        line = b""
    # The first row goes last, so that a forget that was cut short can be run again.
    overwrite(store, [*((span, b"") for span in reversed(others)), (first, line)])
    return left


def _drop_title(store: Store, reply: Message) -> None:
    """An agent makes a conversation's title from the prompt."""
    for span, line in lines_of(store, reply.spans[0].day):
        if span in reply.spans and (row := row_in(line)):
            for fields in (row["meta"], row["meta"].get("set") or {}):
                fields.pop("title", None)
            if len(shorter := orjson.dumps(row)) < span.length:
                overwrite(store, [(span, shorter)])


def _torn(store: Store, day: int) -> Iterator[tuple[Span, bytes]]:
    return (each for each in lines_of(store, day) if each[1].strip() and not row_in(each[1]))


def _is_of(torn: bytes, messages: list[Message]) -> bool:
    """Whether it is what a crash left of an earlier attempt to write one of them."""
    begun = torn.partition(b'"body":"')[2].rstrip()
    for message in messages:
        body = orjson.dumps(message.body)[1:]
        if message.id.encode() in torn or (message.ts.encode() in torn and b'"id":"' not in torn):
            return True
        if len(body) > 8 and (body[:-1] in torn or (begun and body.startswith(begun))):
            return True
    return False
