"""Overwriting rows in day files and their conflicted copies: the one exception to appending.

A row keeps its length, so no other row moves and a full disk is no obstacle.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from apx_ls import jsontext
from apx_ls.forget.text import TextToForget
from apx_ls.home import forgotten
from apx_ls.home.private import mapped
from apx_ls.log.assembling import glued_row_start
from apx_ls.log.blocklist import keep_out, marker_of, scrubbed
from apx_ls.log.dayfile import read_day
from apx_ls.log.message import Message, text_of
from apx_ls.log.rows import Row
from apx_ls.log.store import Store

_LOCK_SECONDS = 3
"""Seconds to wait for a writer, since a person is waiting too."""


class _Line(NamedTuple):
    offset: int
    length: int
    data: bytes


def blank_messages(store: Store, wanted: list[Message], sessions: set[str]) -> list[str]:
    """Leave a marker of each, and give their ids. `sessions` are those that go whole."""
    ids = {message.id for message in wanted}
    days = {message.spans[0].day + step for message in wanted for step in (-1, 0, 1)}
    markers = []
    with store.lock(_LOCK_SECONDS):
        try:
            for day in sorted(days & {*store.days()}):
                lines = (x for x in _lines(store.path(day)) if x.data.strip() and not _row(x.data))
                _blank_lines(store.path(day), [x for x in lines if _is_torn_from(x.data, wanted)])
                # Read again under the lock, since the rows may have moved.
                for message in read_day(store, day):
                    if message.id in ids and _has_content(message):
                        markers.append(_blank(store, message))
        finally:
            keep_out(markers)
            with suppress(OSError):  # For when an older copy takes the markers' place.
                forgotten.add_messages(store.name, {row["meta"]["id"] for row in markers})
        for _, copy in store.copies():
            _blank_lines(copy, [x for x in _lines(copy) if _is_copy(x.data, wanted, sessions)])
    return [row["meta"]["id"] for row in markers]


def drop_titles(store: Store, titled: list[Message]) -> None:
    ids = {message.id for message in titled}
    days = {span.day for message in titled for span in message.spans}
    with store.lock(_LOCK_SECONDS):
        for path in [*map(store.path, days), *(str(copy) for _, copy in store.copies())]:
            _overwrite(path, list(_without_titles(path, ids)))


def holding(store: Store, text: TextToForget) -> list[Message]:
    """The messages with the text in one of their rows."""
    found = []
    for day in store.days():
        if changes := list(_without_text(store.path(day), text)):
            found += _messages_at(store, day, changes)
    return found


def erase_text(
    store: Store, text: TextToForget, days: set[int] | None = None
) -> Iterator[list[Message]]:
    """For each day that holds the text, the messages that do, just before they are changed."""
    for day in store.days():
        if (days is None or day in days) and any(_without_text(store.path(day), text)):
            with store.lock(_LOCK_SECONDS):
                changes = list(_without_text(store.path(day), text))
                yield _messages_at(store, day, changes)
                _overwrite(store.path(day), changes)
    for _, copy in store.copies():
        if any(_without_text(copy, text)):
            with store.lock(_LOCK_SECONDS):
                _overwrite(copy, list(_without_text(copy, text)))


def _overwrite(path: str | Path, lines: Iterable[_Line]) -> None:
    """Each is padded to the length of what it replaces. The caller holds the lock."""
    for line in lines:
        with open(path, "r+b", buffering=0) as file:
            file.seek(line.offset)
            data = line.data.ljust(line.length)
            while data:  # A disk that copies on write can be full even so.
                data = data[file.write(data) :]
            os.fsync(file.fileno())


def _blank_lines(path: str | Path, lines: list[_Line]) -> None:
    _overwrite(path, (line._replace(data=b"") for line in lines))


def _lines(path: str | Path) -> Iterator[_Line]:
    """A row that APX glued to a torn line is a line of its own."""
    offset = 0
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for whole in file:
            line = whole.removesuffix(b"\n")
            if (glued := glued_row_start(line)) and _row(line) is None:
                yield _Line(offset, glued, line[:glued])
                yield _Line(offset + glued, len(line) - glued, line[glued:])
            else:
                yield _Line(offset, len(line), line)
            offset += len(whole)


def _row(line: bytes) -> Row | None:
    try:
        row = jsontext.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _meta(row: Row | None) -> Row:
    meta = row and row.get("meta")
    return meta if isinstance(meta, dict) else {}


def _message_id(meta: Row) -> str:
    return text_of(meta.get("amends") or meta.get("id"))


def _has_content(message: Message) -> bool:
    """A second row of a forgotten message is one that was logged again."""
    return not message.is_forgotten or len(message.spans) > 1


def _blank(store: Store, message: Message) -> Row:
    left = marker_of(message)
    first, *others = message.spans
    line = orjson.dumps(left)
    if len(line) > first.length:
        store.append([left])
        line = b""
    # The first row goes last, so that a forget that was cut short can be run again.
    for span, data in [*((span, b"") for span in reversed(others)), (first, line)]:
        _overwrite(store.path(span.day), [_Line(span.offset, span.length, data)])
    return left


def _is_torn_from(torn: bytes, messages: list[Message]) -> bool:
    """Whether it is what a crash left of an earlier attempt to write one of them."""
    begun = torn.partition(b'"body":"')[2].rstrip()
    for message in messages:
        body = orjson.dumps(message.body)[1:]
        if message.id.encode() in torn or (message.ts.encode() in torn and b'"id":"' not in torn):
            return True
        if len(body) > 8 and (body[:-1] in torn or (begun and body.startswith(begun))):
            return True
    return False


def _is_copy(line: bytes, messages: list[Message], sessions: set[str]) -> bool:
    if (row := _row(line)) is None:
        return bool(line.strip()) and _is_torn_from(line, messages)
    meta = _meta(row)
    if "forgotten" in meta:
        return False
    if any(text_of(meta.get(key)) in sessions for key in ("session_id", "parent_session")):
        return True
    if name := _message_id(meta):
        return any(message.id == name for message in messages)
    return any((row.get("ts"), row.get("type")) == (each.ts, each.type) for each in messages)


def _without_titles(path: str | Path, ids: set[str]) -> Iterator[_Line]:
    for line in _lines(path):
        if b'"title"' in line.data and _message_id(meta := _meta(row := _row(line.data))) in ids:
            for fields in (meta, meta.get("set") or {}):
                fields.pop("title", None)
            if len(shorter := orjson.dumps(row)) < line.length:
                yield line._replace(data=shorter)


def _messages_at(store: Store, day: int, lines: list[_Line]) -> list[Message]:
    places = {(day, line.offset) for line in lines}
    return [m for m in read_day(store, day) if any(span[:2] in places for span in m.spans)]


def _without_text(path: str | Path, text: TextToForget) -> Iterator[_Line]:
    with suppress(FileNotFoundError), mapped(path) as data:
        if not (text.may_be_in(data) or text.may_begin_in(data)):
            return
    for line in _lines(path):
        torn = not line.data.rstrip().endswith(b"}")
        if (torn or text.may_be_in(line.data)) and (new := _erased(line.data, text)) != line.data:
            yield line._replace(data=new)


def _erased(line: bytes, text: TextToForget) -> bytes:
    if (row := _row(line)) is not None:
        with suppress(RecursionError, orjson.JSONEncodeError):
            clean = scrubbed(row, text.places)
            if clean == row:
                return line
            if len(shorter := orjson.dumps(clean)) <= len(line):
                return shorter
    starred = bytearray(line)
    for start, end in [*text.places(line), *text.begun_at(line, len(line))]:
        starred[start:end] = b"*" * (end - start)
    return bytes(starred)
