"""A row's words without its steps, which are most of its bytes and of the time to parse it."""

from contextlib import suppress
from functools import partial

from apx_ls.ledger.light import LightMessage, Trace
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.parsing import parse_row
from apx_ls.ledger.store import Store

_WORTH_CUTTING = 2048
# As we write them. A quote inside a text is escaped, so these can only be keys.
_OPENING, _CLOSING = b',"trace":[{', b'}],"tool_summary":{"total":'
_MARK = "the steps were left out here"
_FILLING = b'%b"id":"%b"' % (_OPENING, _MARK.encode())


def without_steps(line: bytes) -> bytes:
    """All that was said is still in it. A row in another shape is given back whole."""
    if len(line) < _WORTH_CUTTING:
        return line
    start, end = line.find(_OPENING), line.rfind(_CLOSING)
    if not 0 < line.find(b'"body":') < start < end or line.find(b'"interim"', start, end) >= 0:
        return line
    return line[:start] + _FILLING + line[end:]


def read_speech(store: Store, message_id: str, spans: list[Span]) -> Message:
    """As `Store.read_message`, but its steps may stay on disk until they are asked for."""
    if len(spans) == 1 and spans[0].length >= _WORTH_CUTTING:
        with suppress(ValueError):
            row = parse_row(without_steps(store.line(spans[0])), spans[0])
            if row.type == "agent" and [step["id"] for step in row.trace or ()] == [_MARK]:
                row.id, row.trace = message_id, None  # Its summary gives the counts.
                return LightMessage.of(row, partial(_steps_of, store))
    return store.read_message(message_id, spans)


def _steps_of(store: Store, message: Message) -> Trace:
    with suppress(OSError, ValueError):
        whole = store.read_message(message.id, list(message.spans))
        if (whole.time, whole.body) == (message.time, message.body):
            return whole.trace
    messages = store.read(message.spans[0].day).messages  # Its row has moved.
    return next((each.trace for each in messages if each.id == message.id), None)
