"""A day file's lines into its messages, in order, a few more lines at a time."""

import zlib
from bisect import bisect_left, insort
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.ledger.assembling import Fold
from apx_ls.ledger.cuts import Cut, KnownCuts, find_cut, row_around
from apx_ls.ledger.light import LightMessage, Trace
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.midnight import may_cross_midnight
from apx_ls.ledger.parsing import parse_row

_FEW = 100


class _Watched(dict[str, Message]):
    """A fold's messages, which tell what it has changed."""

    def __init__(self) -> None:
        self.changed: set[str] = set()

    def __setitem__(self, message_id: str, message: Message) -> None:
        self.changed.add(message_id)
        dict.__setitem__(self, message_id, message)

    def pop(self, message_id: str, *default: Any) -> Any:
        self.changed.add(message_id)
        return dict.pop(self, message_id, *default)


class Reading:
    def __init__(self, day: int, load: Callable[[Message], Trace]) -> None:
        self.size = self.checksum = 0
        self.cut_bytes = 0
        self.cuts: dict[int, Cut] = {}
        self.unreadable: list[tuple[int, str]] = []
        self.messages: list[Message] = []
        """Oldest first. Replaced, and never changed, since it is handed out."""
        self.is_self_contained = True
        self._day, self._load = day, load
        self._lines = 0
        self._names: dict[str, str] = {}
        self._fold = Fold()
        self._fold.messages = self._folded = _Watched()
        self._by_id: dict[str, Message] = {}

    def begin_with(self, file: BinaryIO, known: KnownCuts) -> None:
        """Read as far as another process did, passing over the steps that it found."""
        file.seek(0)
        while self.size < known.size:
            stop_if_cancelled()
            if cut := known.cuts.get(self.size):
                head = file.read(cut.start)
                file.seek(self.size + cut.end)
                if self._add_cut(head, file.read(cut.line_length - cut.end + 1), cut):
                    continue
                file.seek(self.size)
            if not (line := file.readline()).endswith(b"\n"):
                break
            self._add(line[:-1], cutting=True)
        self.checksum = known.checksum

    def extend(self, file: BinaryIO, cutting: bool) -> None:
        file.seek(self.size)
        for line in file:
            if line[-1:] != b"\n":  # A write in progress.
                break
            if cutting:
                stop_if_cancelled()
            self.checksum = zlib.crc32(line, self.checksum)
            self._add(line[:-1], cutting)
        self._put_in_order()

    def _add(self, line: bytes, cutting: bool) -> None:
        cut = find_cut(line) if cutting else None
        if cut and self._add_cut(line[: cut.start], line[cut.end :], cut):
            return
        day, offset, add = self._day, self.size, self._add_sharing if cutting else self._fold.add
        self._lines += 1
        self.size += len(line) + 1
        try:
            add(parse_row(line, Span(day, offset, len(line))))
        except ValueError as error:
            if line.strip(b" \t\r\xef\xbb\xbf"):
                self.unreadable.append((self._lines, str(error)))
            # APX glues its next row to a torn line.
            if (glued := line.rfind(b'{"ts":"')) > 0:
                with suppress(ValueError):
                    add(parse_row(line[glued:], Span(day, offset + glued, len(line) - glued)))

    def _add_cut(self, head: bytes, tail: bytes, cut: Cut) -> bool:
        row = row_around(head, tail, cut, Span(self._day, self.size, cut.line_length))
        if row is None:
            return False
        self._add_sharing(row)
        self.cuts[self.size] = cut
        self.cut_bytes += cut.end - cut.start
        self._lines += 1
        self.size += cut.line_length + 1
        return True

    def _add_sharing(self, row: Message) -> None:
        """Rows repeat the same few names, which would be a quarter of a busy day's memory."""
        shared, meta = self._names.setdefault, row.meta
        for key, value in meta.items():
            if type(value) is str and key not in ("id", "turn"):
                meta[key] = shared(value, value)
        names = row.channel, row.type, row.author, row.session
        row.channel, row.type, row.author, row.session = map(shared, names, names)
        self._fold.add(row)

    def _put_in_order(self) -> None:
        changed, self._folded.changed = self._folded.changed, set()
        gone = [self._by_id.pop(name) for name in changed if name in self._by_id]
        come = [self._as_given(self._folded[name]) for name in changed if name in self._folded]
        self._by_id.update((message.id, message) for message in come)
        self.is_self_contained = self.is_self_contained and not any(map(may_cross_midnight, come))
        if len(changed) > _FEW:
            self.messages = sorted(self._by_id.values(), key=_place)
            return
        self.messages = messages = list(self.messages)
        for message in gone:
            del messages[bisect_left(messages, _place(message), key=_place)]
        for message in come:
            insort(messages, message, key=_place)

    def _as_given(self, message: Message) -> Message:
        if self.cuts and any(span.offset in self.cuts for span in message.spans):
            return LightMessage.of(message, self._load)
        return message


def _place(message: Message) -> tuple[int, int]:
    return message.time, message.spans[0].offset
