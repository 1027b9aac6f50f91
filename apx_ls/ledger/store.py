"""A store: one folder of day files, for a project or for a global channel."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import orjson
from attrs import field, frozen

from apx_ls import clock, debug
from apx_ls.cancelling import run_to_the_end, stop_if_cancelled
from apx_ls.errors import ApxError
from apx_ls.home import paths, private
from apx_ls.home.locks import Busy, locked
from apx_ls.ledger import dayfile, growth
from apx_ls.ledger.assembling import rebuild
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.midnight import joined_across_midnight

if TYPE_CHECKING:
    from apx_ls.ledger.rows import Row

held_up: set[int] = set()
"""The threads that have waited for a store's lock for longer than a write takes."""
_A_WRITE_SECONDS = 0.2


@frozen
class Day:
    messages: list[Message]
    """Oldest first."""
    sources: dict[int, str]
    """The signature of each day file that was read to make it."""


@frozen
class Store:
    folder: Path
    state: Path
    """Where its disposable files go."""
    channel: str | None = None
    """Set for a global store."""
    project_ids: tuple[str, ...] = field(default=(), eq=False)
    """Every id of the project that it is read for, whose stores may hold copies of its rows."""

    @classmethod
    def of_project(cls, project_id: str, among: tuple[str, ...] = ()) -> "Store":
        folder = paths.project_folder(project_id) / "messages"
        return cls(folder, paths.project_state(project_id), project_ids=among)

    @classmethod
    def of_channel(cls, channel: str) -> "Store":
        state = paths.machine_state() / "channels" / channel
        return cls(paths.apx_home() / "messages" / channel, state, channel)

    @property
    def owner(self) -> str:
        """Its project's id; empty for a global store."""
        return "" if self.channel else self.folder.parent.name

    def days(self) -> list[int]:
        """The days that have a file, oldest first."""
        return sorted(day for day in map(_day_of_file, self._names()) if day is not None)

    def copies(self) -> list[tuple[int, Path]]:
        """The conflicted copies of day files, each with its day.

        Every sync tool puts its own words between the date and the extension.
        """
        return [
            (day, self.folder / name)
            for name in sorted(name for name in self._names() if _day_of_file(name) is None)
            if name.endswith(".jsonl") and (day := _day_of_file(f"{name[:10]}.jsonl")) is not None
        ]

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def path(self, day: int) -> str:
        return self._prefix + _file_of_day(day)

    @cached_property
    def _prefix(self) -> str:
        return f"{self.folder}{os.sep}"

    def signature(self, day: int) -> str:
        try:
            return dayfile.signature(os.stat(self.path(day)))
        except FileNotFoundError:
            return ""

    def size(self, day: int) -> int:
        return int(self.signature(day).partition(":")[0] or 0)

    def read(self, day: int) -> Day:
        stop_if_cancelled()
        sources: dict[int, str] = {}

        def file_of(wanted: int) -> dayfile.DayFile:
            file = dayfile.read_day(self.path(wanted), wanted, self.state)
            sources[wanted] = file.signature
            return file

        if (own := file_of(day)).is_self_contained:
            return Day(own.messages, sources)
        joined = joined_across_midnight(day, own.messages, lambda other: file_of(other).messages)
        return Day(joined, sources)

    def read_message(self, message_id: str, spans: list[Span]) -> Message:
        """A message from its known rows. Raises ValueError or OSError if they have moved."""
        stop_if_cancelled()
        return rebuild(message_id, [(span, self.line(span)) for span in spans])

    def line(self, span: Span) -> bytes:
        with open(self.path(span.day), "rb", buffering=0) as file:
            file.seek(span.offset)
            return file.read(span.length)

    @contextmanager
    def lock(self, wait: float = 30) -> Iterator[None]:
        """Held by every apx-ls writer, from deciding what to write until it is synced."""
        run_to_the_end()
        path = Path(f"{self.state}.lock")
        with ExitStack() as held:
            try:
                held.enter_context(locked(path, _A_WRITE_SECONDS))
            except Busy:
                held_up.add(threading.get_ident())
                try:
                    with debug.timed("waited for lock", path=path):
                        held.enter_context(locked(path, wait))
                finally:
                    held_up.remove(threading.get_ident())
            yield

    def append(self, rows: "list[Row]", day: int | None = None) -> None:
        """Write rows to their own days' files, or to one day's. The caller holds the lock."""
        from apx_ls.ledger.blocklist import admitted  # A reader need not load it.

        lines: dict[int, list[bytes]] = {} if day is None else {day: []}
        for row in admitted(rows):
            line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
            its_day = clock.day_number(row["ts"][:10]) if day is None else day
            lines.setdefault(its_day, []).append(line)
        for its_day, day_lines in lines.items():
            path = self.path(its_day)
            try:
                self._append(path, its_day, b"".join(day_lines))
            except OSError as error:
                raise ApxError(f"The log could not be written: {error.strerror}: {path}") from None

    def _append(self, path: str, day: int, data: bytes) -> None:
        with open(path, "a+b", buffering=0, opener=private.opener) as file:
            before = os.fstat(file.fileno())
            if size := before.st_size:
                file.seek(size - 1)
                if file.read(1) != b"\n":
                    data = b"\n" + data
            # One write: APX appends without our lock, and could land between two.
            written = file.write(data)
            while written < len(data):  # A full disk cuts a write short, and fails the next.
                written += file.write(data[written:])
            if size > growth.BUSY_BYTES:
                growth.note_append(self.state, day, before, os.fstat(file.fileno()))
            os.fsync(file.fileno())
        if not size:
            for folder in (self.folder, self.folder.parent):
                _sync_folder(folder)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder, and does not need to.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@cache
def _file_of_day(day: int) -> str:
    return f"{clock.day_name(day)}.jsonl"


@cache
def _day_of_file(name: str) -> int | None:
    try:
        day = clock.day_number(name[:10])
    except ValueError:
        return None
    return day if day >= 0 and name == _file_of_day(day) else None
