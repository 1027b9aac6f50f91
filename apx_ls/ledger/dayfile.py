"""Reading one day file, and reading only what is new when it has grown."""

import os
import threading
import zlib
from collections import OrderedDict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from attrs import Factory, frozen

from apx_ls import debug
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.home.forgotten import generation
from apx_ls.ledger import growth
from apx_ls.ledger.assembling import rebuild
from apx_ls.ledger.cuts import KnownCuts
from apx_ls.ledger.dayreading import Reading
from apx_ls.ledger.growth import signature as signature
from apx_ls.ledger.light import Trace
from apx_ls.ledger.message import Message

CACHE_BYTES = 8 * 1024 * 1024
_BLOCK = 1024 * 1024


@frozen
class DayFile:
    signature: str = ""
    messages: list[Message] = Factory(list)
    """Oldest first."""
    unreadable: tuple[tuple[int, str], ...] = ()
    """Line numbers, with the reason."""
    is_self_contained: bool = False
    """Whether it is known that none of its messages has rows in a neighbour's file."""


class _CachedDay:
    def __init__(self, path: str, day: int) -> None:
        self.result = DayFile()
        self.held = 0
        """How many of the file's bytes are in memory."""
        self.is_busy = False
        self._path, self._day = path, day
        self._reading: Reading | None = None
        self._generation = generation()
        self._saved = 0
        self._updating = threading.Lock()

    def current(self, state: Path | None) -> DayFile:
        while not self._updating.acquire(timeout=0.05):
            stop_if_cancelled()
        try:
            stat = os.stat(self._path)
            if signature(stat) != self.result.signature:
                with debug.timed("read day", path=self._path) as facts:
                    facts["parsed_bytes"] = self._update(stat, state)
            return self.result
        finally:
            self._updating.release()

    def _update(self, stat: os.stat_result, state: Path | None) -> int:
        is_busy, now, forgets = stat.st_size > growth.BUSY_BYTES, signature(stat), generation()
        # Taken out, so that a read that is cut short leaves nothing half done.
        reading, self._reading = self._reading, None
        if forgets != self._generation:  # A coarse clock could hide a `forget` from a signature.
            reading, self._generation = None, forgets
        with open(self._path, "rb") as file:

            def stands(since: str, size: int, checksum: int) -> bool:
                proven = is_busy and state and growth.only_grew(state, self._day, since, now)
                return bool(proven) or _checksum(file, size) == checksum

            if not (reading and stands(self.result.signature, reading.size, reading.checksum)):
                reading, self._saved = (
                    Reading(self._day, partial(_steps_of, self._path, self._day)),
                    0,
                )
                known = KnownCuts.load(state, self._day) if is_busy and state else KnownCuts()
                if known.size and stands(known.signature, known.size, known.checksum):
                    reading.begin_with(file, known)
                    self._saved = known.size
            before = reading.size
            reading.extend(file, cutting=is_busy)
        if is_busy and state and reading.size - self._saved > growth.BUSY_BYTES // 4:
            KnownCuts(now, reading.size, reading.checksum, reading.cuts).save(state, self._day)
            self._saved = reading.size
        self._reading, self.held = reading, reading.size - reading.cut_bytes
        self.is_busy = is_busy
        unreadable = tuple(reading.unreadable)
        self.result = DayFile(now, reading.messages, unreadable, reading.is_self_contained)
        return reading.size - before


def _steps_of(path: str, day: int, message: Message) -> Trace:
    """Not a method: that cycle would keep a day in memory long after the cache dropped it."""
    stop_if_cancelled()
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:
        lines = []
        for span in message.spans:
            file.seek(span.offset)
            lines.append((span, file.read(span.length)))
        whole = rebuild(message.id, lines)
        if (whole.time, whole.body) == (message.time, message.body):
            return whole.trace
    # Its rows have moved, or have been forgotten, since it was handed out.
    messages = read_day(path, day).messages
    moved = next((each for each in messages if each.id == message.id), message)
    return None if moved is message else moved.trace


_cache: OrderedDict[str, _CachedDay] = OrderedDict()
_cache_lock = threading.Lock()


def is_cached(path: str) -> bool:
    return path in _cache


def empty_cache() -> None:
    with _cache_lock:
        _cache.clear()


def read_day(path: str, day: int, state: Path | None = None) -> DayFile:
    """`state` is the store's, where processes leave what they know of a busy day."""
    with _cache_lock:
        cached = _cache[path] = _cache.get(path) or _CachedDay(path, day)
        _cache.move_to_end(path)
        before = cached.result
    try:
        result = cached.current(state)
    except FileNotFoundError:
        with _cache_lock:
            _cache.pop(path, None)
        return DayFile()
    if result is not before:
        with _cache_lock:
            _make_room()
    return result


def _make_room() -> None:
    """The last two busy days are kept apart, or each global channel's file would push them out."""
    spared = [path for path, entry in _cache.items() if entry.is_busy][-2:]
    others = [path for path in _cache if path not in spared]
    held = sum(_cache[path].held for path in others)
    for path in others[:-2]:
        if held <= CACHE_BYTES:
            break
        held -= _cache.pop(path).held


def _checksum(file: BinaryIO, size: int) -> int:
    file.seek(0)
    checksum = 0
    while size > 0 and (block := file.read(min(size, _BLOCK))):
        stop_if_cancelled()
        checksum, size = zlib.crc32(block, checksum), size - len(block)
    return checksum
