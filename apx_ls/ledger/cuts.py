"""Reading a row without its steps, which are nearly all of a busy day."""

import json
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from attrs import Factory, define

from apx_ls.home import private
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.parsing import parse_row
from apx_ls.ledger.steps import read_step

_WORTH_CUTTING = 1024
_STEPS = re.compile(rb'"(?:trace|tool_trace|(result))": ?')
_MARK = "the steps were cut here"
_FILLING = orjson.dumps([{"id": _MARK}])
_STAND_INS = {
    status[0]: read_step({"id": "cut", "status": status}, 0)
    for status in ("ok", "failed", "denied")
}
# Unlike orjson it says where a value ends. It must refuse NaN as orjson does, and `int` raises.
_DECODER = json.JSONDecoder(parse_constant=int)


class Cut(NamedTuple):
    """Where a row's steps lie in its line."""

    start: int
    end: int
    line_length: int
    statuses: str
    """The first letter of each step's."""


def find_cut(line: bytes) -> Cut | None:
    if len(line) < _WORTH_CUTTING or not (key := _STEPS.search(line)):
        return None
    try:
        # Latin-1 keeps every offset a byte's.
        value, end = _DECODER.raw_decode(line.decode("latin-1"), key.end())
    except (ValueError, RecursionError):
        return None
    steps = [{"result": value}] if key[1] else value
    if type(steps) is not list or end - key.end() < _WORTH_CUTTING:
        return None
    statuses = "".join(read_step(step, 0)["status"][0] for step in steps)
    return Cut(key.end(), end, len(line), statuses)


def row_around(head: bytes, tail: bytes, cut: Cut, span: Span) -> Message | None:
    """The row, with a stand-in for each step. None if what was cut is not its steps."""
    try:
        row = parse_row(head + _FILLING + tail, span)
    except ValueError:
        return None
    if row.type == "tool":
        steps = row.trace if head.rstrip().endswith(b'"result":') and _is_result(row) else None
    elif head.rstrip().endswith(b'"result":'):
        steps = None
    elif row.type == "system" and "amends" in row.meta:
        given = (_trace_in(row.meta.get(field)) for field in ("set", "splice"))
        steps = next(filter(_is_filling, given), None)
    else:
        steps = row.trace if _is_filling(row.trace) else None
    if steps is None:
        return None
    steps[:] = [_STAND_INS[status] for status in cut.statuses]
    return row


def _is_filling(steps: Any) -> bool:
    first = steps[0] if type(steps) is list and steps else None
    return type(first) is dict and first.get("id") == _MARK


def _is_result(row: Message) -> bool:
    return any(_is_filling(step["result"]) for step in row.trace or ())


def _trace_in(changes: Any) -> Any:
    return changes.get("trace") if type(changes) is dict else None


@define
class KnownCuts:
    """What one process found, for the next. It holds places, and no text."""

    signature: str = ""
    size: int = 0
    checksum: int = 0
    """Of the day file's first `size` bytes."""
    cuts: dict[int, Cut] = Factory(dict)
    """By the row's offset."""

    @classmethod
    def load(cls, state: Path, day: int) -> "KnownCuts":
        with suppress(OSError, ValueError, TypeError):
            check, _, data = _file(state, day).read_bytes().partition(b"\n")
            if int(check) == zlib.crc32(data):
                signature, size, checksum, cuts = orjson.loads(data)
                return cls(signature, size, checksum, {at: Cut(*cut) for at, *cut in cuts})
        return cls()

    def save(self, state: Path, day: int) -> None:
        cuts = [(offset, *cut) for offset, cut in self.cuts.items()]
        data = orjson.dumps([self.signature, self.size, self.checksum, cuts])
        with suppress(OSError):
            private.replace_file(_file(state, day), b"%d\n%b" % (zlib.crc32(data), data))


def _file(state: Path, day: int) -> Path:
    return state / f"index/days/{day}.cuts"
