"""Whether the code that a turn or its conversation wrote is still in this checkout."""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache, cached_property
from typing import Literal

import orjson

from apx_ls.apc.git import git
from apx_ls.apc.worktrees import Worktrees
from apx_ls.db.find import Source, find_rows, messages_named
from apx_ls.db.query import where
from apx_ls.errors import ApxError
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.steps.changes import work_in

CodeStatus = Literal["present", "partly", "gone"]
WORDING = {
    "present": "its code is present",
    "partly": "its code is partly there",
    "gone": "its code is gone",
}
_PRESENT, _GONE = 0.8, 0.2
"""Shares of the lines. A few always change, and a few are in any file."""
_TELLING, _UNIQUE = 12, 30
"""How long a line must be to be recognised in its own file, and in another."""
_MOST_TURNS = 4
_MOST_BYTES = 4 * 1024 * 1024
_LAYOUT = b" \t\r\f\v'\",;(){}"


def _lines(text: bytes) -> list[bytes]:
    """Without what a formatter changes."""
    return text.removeprefix(b"\xef\xbb\xbf").translate(None, _LAYOUT).split(b"\n")


class Checkout:
    """Made for one question, so that each file is read once."""

    def __init__(self, log: Log) -> None:
        self._project, self._stores = log.project, log.project_stores
        self._path_of = cache(Worktrees(log.project).relative)
        self._file = cache(self._read)
        self._holders: dict[str, dict[bytes, str]] = {}
        self._writers, self._status = cache(self._find_writers), cache(self._status_after)

    def status_of(self, message: Message) -> CodeStatus | None:
        """Of its own turn or, if that wrote none, of the nearest turns that did."""
        if message.owner not in self._project.ids:
            return None
        writers = self._writers(message.session)
        own = tuple(name for _, name, turn in writers if turn == (message.turn or message.id))
        # What was discussed is usually written afterwards.
        nearest = sorted(writers, key=lambda w: (w[0] < message.time, abs(w[0] - message.time)))
        others = tuple(name for _, name, _ in sorted(nearest[:_MOST_TURNS]))
        return self._status(own) or self._status(others)

    @cached_property
    def _sources(self) -> list[Source]:
        return list(map(Source, self._stores))

    def _find_writers(self, session: str) -> list[tuple[int, str, str]]:
        """The time, id and turn of each reply that changed a file, subagents' too."""
        columns = "time, messages.id, outcome, json_extract(CAST(record AS TEXT), '$[8].turn')"
        return [
            (time, name, turn or name)
            for query in (where(session=session), where(parent=session))
            for _, (time, name, outcome, turn), _ in find_rows(self._sources, query, columns)
            if outcome and orjson.loads(outcome)[1]
        ]

    def _status_after(self, names: tuple[str, ...]) -> CodeStatus | None:
        replies = [reply for each in self._sources for reply in messages_named(each, list(names))]
        written: dict[str, set[bytes]] = defaultdict(set)
        for reply in sorted(replies, key=lambda reply: reply.order):
            for change in work_in(reply.trace or []).changes:
                path = self._path_of(change.path)
                if change.step["status"] == "ok" and not os.path.isabs(path):
                    old, new = (set(_lines(t.encode())) for t in (change.old, change.new))
                    # What it took out again was a draft.
                    kept = set() if change.kind in ("write", "delete") else written[path]
                    written[path] = (kept - (old - new)) | (new - old - {b""})
        telling = {p: {it for it in each if len(it) >= _TELLING} for p, each in written.items()}
        written = telling if any(telling.values()) else written
        if not (total := sum(map(len, written.values()))):
            return None
        share = 1 - sum(len(self._missing(*each)) for each in written.items()) / total
        return "present" if share >= _PRESENT else "partly" if share > _GONE else "gone"

    def _missing(self, path: str, lines: set[bytes]) -> set[bytes]:
        """Those that are neither in their file, nor in the one to which most of them moved."""
        missing = self._lacked_by(path, lines)
        if long := [line for line in missing if len(line) >= _UNIQUE]:
            holders = self._holders_like(path)
            for other, count in Counter(filter(None, map(holders.get, long))).most_common(1):
                if 2 * count >= len(long):
                    return self._lacked_by(other, missing)
        return missing

    def _lacked_by(self, path: str, lines: set[bytes]) -> set[bytes]:
        """An edit may hold a part of a line, and a formatter may have wrapped it."""
        held = self._file(path)
        missing = lines.difference(held)
        joined = b"".join(held) if missing else b""
        return {line for line in missing if line not in joined}

    def _read(self, path: str) -> list[bytes]:
        with suppress(ApxError, OSError, ValueError):
            if (file := self._project.inside(path)).is_file():
                with file.open("rb") as opened:
                    return _lines(opened.read(_MOST_BYTES))
        return []

    @cached_property
    def _tracked(self) -> list[str]:
        with suppress(ApxError):
            return git(self._project.root, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")
        return []

    def _holders_like(self, near: str) -> dict[bytes, str]:
        """A file for each line, among those of this type. In a large project, the nearest only."""
        suffix = os.path.splitext(near)[1]
        if suffix not in self._holders:
            paths = [path for path in self._tracked if os.path.splitext(path)[1] == suffix]
            folders = set(near.split("/"))
            holders, room = self._holders.setdefault(suffix, {}), _MOST_BYTES
            for path in sorted(paths, key=lambda path: -len(folders.intersection(path.split("/")))):
                holders |= dict.fromkeys(lines := self._file(path), path)
                if (room := room - sum(map(len, lines))) < 0:
                    break
        return self._holders[suffix]
