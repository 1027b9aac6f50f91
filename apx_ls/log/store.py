"""A store: one folder of day files, for a project or for a global channel."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from apx_ls import clock, debug
from apx_ls.cancelling import run_to_the_end
from apx_ls.errors import ApxError
from apx_ls.home import forgotten, paths, private
from apx_ls.home.locks import Busy, locked
from apx_ls.log.message import Span

if TYPE_CHECKING:
    from apx_ls.log.rows import Row

held_up: set[int] = set()
"""The threads that have waited for a store's lock for longer than a write takes."""
_A_WRITE_SECONDS = 0.2


LARGE_BYTES = 8 * 1024 * 1024
"""Reading more than this makes a person wait."""
Written = dict[bytes, "Row"]
"""The rows of an append, by their lines."""
writes = [0]
"""Rises whenever this process locks or changes a store, which outdates what it has read."""


@dataclass(frozen=True)
class Store:
    folder: Path
    state: Path
    """Where its disposable files go."""
    channel: str | None = None
    """Set for a global store."""
    project_ids: tuple[str, ...] = field(default=(), compare=False)
    """Every id of the project that it is read for, whose stores may hold copies of its rows."""

    @classmethod
    def of_project(cls, project_id: str, among: tuple[str, ...] = ()) -> "Store":
        folder = paths.project_folder(project_id) / "messages"
        return cls(folder, paths.project_state(project_id), project_ids=among)

    @classmethod
    def of_channel(cls, channel: str) -> "Store":
        state = paths.machine_state() / "channels" / channel
        return cls(paths.apx_home() / "messages" / channel, state, channel)

    @cached_property
    def owner(self) -> str:
        """Its project's id; empty for a global store."""
        return "" if self.channel else self.folder.parent.name

    @property
    def name(self) -> str:
        return self.channel or self.owner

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
            return signature_of(os.stat(self.path(day)))
        except FileNotFoundError:
            return ""

    def signatures(self) -> dict[int, str]:
        """Of every day that has a file."""
        found, prefix = {}, self._prefix
        for day in self.days():  # Every reading waits for this loop, so it makes few calls.
            try:
                found[day] = signature_of(os.stat(prefix + _file_of_day(day)))
            except FileNotFoundError:
                continue
        return found

    def size(self, day: int) -> int:
        return int(self.signature(day).partition(":")[0] or 0)

    def has_signatures(self, signatures: Iterable[Sequence[Any]]) -> bool:
        return all(self.signature(day) == signature for day, signature in signatures)

    def only_grew(self, day: int, since: str | None, current: str) -> bool:
        """Proof that a file has only been appended to, which saves reading it to see.

        Each append of ours extends a run of signatures. Any other write, be it APX's, `forget`'s
        or an editor's, leaves a signature that is not the run's last, and so ends it.
        """
        if since == current:
            return True
        first, last = self._appends(day)
        if since is None:  # There was no file, so the run must have made it.
            since = first if first.startswith("0:") else ""
        try:
            parts = zip(*(map(int, each.split(":")) for each in (first, since, last)), strict=True)
            return last == current and all(low <= part <= high for low, part, high in parts)
        except ValueError:
            return False

    def _appends(self, day: int) -> list[str]:
        with suppress(OSError, ValueError):
            first, last = (self.state / f"index/{day}.appends").read_text("ascii").split()
            return [first, last]
        return ["", ""]

    def _note_append(self, day: int, before: str, after: str) -> None:
        first, last = self._appends(day)
        # Written in place and at one length, since replacing a file would double a turn's cost.
        path = self.state / f"index/{day}.appends"
        with suppress(OSError), open(path, "r+b", 0, opener=private.creating) as file:
            file.write(f"{first if last == before else before} {after}".ljust(160).encode())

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
            writes[0] += 1
            try:
                yield
            finally:
                writes[0] += 1

    def append(self, rows: "list[Row]", day: int | None = None) -> Written:
        """Write rows to their own days' files, or to one day's. The caller holds the lock."""
        from apx_ls.log.blocklist import admitted  # A reader need not load it.

        lines: dict[int, list[bytes]] = {} if day is None else {day: []}
        written: Written = {}
        for row in admitted(rows):
            line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
            its_day = clock.day_number(row["ts"][:10]) if day is None else day
            lines.setdefault(its_day, []).append(line)
            written[line] = row
        for its_day, day_lines in lines.items():
            path = self.path(its_day)
            try:
                self._append(path, its_day, b"".join(day_lines))
            except OSError as error:
                raise ApxError(f"The log could not be written: {error.strerror}: {path}") from None
        writes[0] += 1
        return written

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
            if size > LARGE_BYTES // 8 or forgotten.is_in_use():
                self._note_append(day, signature_of(before), signature_of(os.fstat(file.fileno())))
            os.fsync(file.fileno())
        if not size:
            for folder in (self.folder, self.folder.parent):
                _sync_folder(folder)


def signature_of(stat: os.stat_result) -> str:
    """Changes with any write, even one that keeps the size and restores the time."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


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
