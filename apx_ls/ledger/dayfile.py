"""Reading one day file, and reading only what is new when it has grown."""

import os
import threading
import zlib
from collections import OrderedDict
from contextlib import suppress

from attrs import Factory, define, frozen

from apx_ls import debug
from apx_ls.ledger.assembling import Fold
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.parsing import parse_row

CACHE_BYTES = 8 * 1024 * 1024


@frozen
class DayFile:
    signature: str = ""
    messages: list[Message] = Factory(list)
    """Oldest first."""
    unreadable: tuple[tuple[int, str], ...] = ()
    """Line numbers, with the reason."""


def signature(stat: os.stat_result) -> str:
    """Changes with any write, even one that keeps the size and restores the time."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


@define
class _Reading:
    fold: Fold = Factory(Fold)
    size: int = 0
    lines: int = 0
    checksum: int = 0
    unreadable: list[tuple[int, str]] = Factory(list)
    result: DayFile = Factory(DayFile)

    def extend(self, data: bytes, day: int) -> None:
        # What follows the last newline is a write in progress.
        end = data.rfind(b"\n") + 1
        offset, add = self.size, self.fold.add
        while offset < end:
            stop = data.index(b"\n", offset)
            line = data[offset:stop]
            self.lines += 1
            try:
                add(parse_row(line, Span(day, offset, stop - offset)))
            except ValueError as error:
                if line.strip(b" \t\r\xef\xbb\xbf"):
                    self.unreadable.append((self.lines, str(error)))
                # APX glues its next row to a torn line.
                if (glued := line.rfind(b'{"ts":"')) > 0:
                    with suppress(ValueError):
                        add(parse_row(line[glued:], Span(day, offset + glued, len(line) - glued)))
            offset = stop + 1
        self.checksum = zlib.crc32(memoryview(data)[self.size : end], self.checksum)
        self.size = end


_cache: OrderedDict[str, _Reading] = OrderedDict()
_cache_lock = threading.Lock()


def is_cached(path: str) -> bool:
    return path in _cache


def read_day(path: str, day: int) -> DayFile:
    try:
        current = signature(os.stat(path))
        with _cache_lock:
            if path in _cache and _cache[path].result.signature == current:
                _cache.move_to_end(path)
                return _cache[path].result
            # Taken out while it is extended, so that no other thread waits or shares it.
            reading = _cache.pop(path, None)
        with open(path, "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return DayFile()
    if reading is None or zlib.crc32(memoryview(data)[: reading.size]) != reading.checksum:
        reading = _Reading()
    with debug.timed("read day", path=path, bytes=len(data) - reading.size):
        reading.extend(data, day)
    messages = sorted(reading.fold.messages.values(), key=_place)
    reading.result = result = DayFile(current, messages, tuple(reading.unreadable))
    with _cache_lock:
        _cache[path] = reading
        held = sum(entry.size for entry in _cache.values())
        while held > CACHE_BYTES and len(_cache) > 2:
            held -= _cache.popitem(last=False)[1].size
    return result


def _place(message: Message) -> tuple[int, int]:
    return message.time, message.spans[0].offset
