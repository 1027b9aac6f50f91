"""Reading the agents' files that have changed, and logging this project's turns."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from attrs import Factory, asdict, define

from apx_ls import clock, debug
from apx_ls.apc.project import Project
from apx_ls.capture import last_capture
from apx_ls.capture.catalog import Agent, Catalog
from apx_ls.capture.checkpoints import Checkpoint, Checkpoints
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.logged_turns import START_UP, same_agent
from apx_ls.capture.places import Places
from apx_ls.capture.readers.documents import ABANDONED, Database
from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.reader import MISSHAPEN, SHARED, VARIABLES, Reader, remote_of
from apx_ls.capture.readers.transcript import Bookmark, Transcript
from apx_ls.capture.refresh import progress_file, wait_for_import
from apx_ls.db.loader import held_open
from apx_ls.errors import explain
from apx_ls.home import worker
from apx_ls.home.paths import project_folder
from apx_ls.home.private import replace_file
from apx_ls.home.settings import Settings
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn

Progress = Callable[[str, float], None]

_FIELD = re.compile(r"^(started|completed|runtime): *(.*)$", re.MULTILINE)
_RUN_LOGGING_MS = 3000
_SLACK = 600_000
_BUNDLE_BYTES = 6 * 1024 * 1024
_RETRY = 1000
_AFTER_A_FAILURE = 60_000
_BATCH = 500
_BATCH_BYTES = 8 * 1024 * 1024
_FOLLOWED = 8
_MANY = 100


class _StaleFile(NamedTuple):
    began: int
    written: int
    path: str
    folder: str
    agent: Agent


@define
class _Bundle:
    """No turn of its files is in those of another."""

    files: list[_StaleFile]
    """Oldest first, since a turn that forks share belongs to the file that is read first."""
    size: int = 0
    ended: int = 0


@define
class _Reading:
    source: Reader
    origin: str
    checkpoint: Checkpoint = Factory(Checkpoint)
    written: int = 0
    keys: set[str] = Factory(set)
    open: dict[str, Draft] = Factory(dict)
    """Turns to offer again: not over yet, or left to APX for now."""

    def again_at(self, time: int, draft: Draft) -> None:
        self.open[draft.key] = draft
        self.checkpoint.due = min(self.checkpoint.due or time, time)

    def bookmark(self) -> dict[str, Any] | None:
        """None while a turn before it is still to be logged."""
        if isinstance(self.source, Database):
            waiting = {draft.session for draft in self.open.values()}
            return {k: v for k, v in self.source.seen.items() if k.split("|")[0] not in waiting}
        place = self.source.bookmark if isinstance(self.source, Transcript) else None
        if place is None or any(draft.time < place.time for draft in self.open.values()):
            return None
        return asdict(place, recurse=False)


@define(eq=False)
class _Offer:
    reading: _Reading
    draft: Draft
    turn: Turn


class Capturer:
    """Remembers its place in the files that changed last, so that it reads only what they gain."""

    def __init__(self, project: Project, settings: Settings, wait: float | None = None) -> None:
        """With `wait`, it raises Busy if the log is locked for so many seconds when it starts."""
        self.project, self.settings, self._wait = project, settings, wait
        self.checkpoints = Checkpoints(project)
        self.places = Places(project)
        self._followed: dict[str, _Reading] = {}
        self._batch: list[_Offer] = []
        self._read: list[_Reading] = []
        self._ended: dict[str, tuple[int, str]] = {}

    def turn_ended(self, path: str, time: int, session: str = "") -> None:
        """A hook or the wire has said so. It is the end mark, where the file has none.

        The wire names the `session`, whose turn is then over even in the middle of a step.
        """
        self._ended[path] = time, session
        if (checkpoint := self.checkpoints.files.get(path)) and checkpoint.due:
            checkpoint.due = time

    def ours(self, files: dict[str, Agent]) -> list[tuple[int, str, str]]:
        """The start, path and working folder of this project's files, oldest first."""
        found = []
        for path, agent in files.items():
            with suppress(Exception):  # Whose it is cannot be told, so it is not ours.
                folder, began = self.checkpoints.origin(path, agent)
                remote = partial(remote_of, agent, path)
                if folder == SHARED or self.places.is_ours(folder, began, remote):
                    found.append((began, path, folder))
        return sorted(found)

    def due(self) -> list[str]:
        """The files to look at though no event names them: macOS sends none while one is open."""
        now = clock.now()
        waited_for = [
            path for path, checkpoint in self.checkpoints.files.items() if 0 < checkpoint.due <= now
        ]
        followed = [each for each in self._followed.values() if each.checkpoint.signature]
        return waited_for + [each.source.path for each in followed if self._changed(each.source)]

    def capture_everything(
        self, catalog: Catalog, progress: Progress | None = None, hurry: bool = False
    ) -> int:
        """For a catalog of every agent that is not skipped. Saves a snapshot of what it saw."""
        files = dict(catalog.signatures)
        parts = {path: [path, *agent(path).companions()] for path, agent in catalog.files.items()}
        for path in catalog.files:
            # A session may say whose it is only with its first prompt.
            if path in self.checkpoints.files or not self.checkpoints.has_origin(path):
                files |= {part: last_capture.signature(part) for part in parts[path]}
        new = self.capture(catalog.files, progress, hurry)
        checkpoints = {
            path: checkpoint
            for path, checkpoint in self.checkpoints.files.items()
            if path in catalog.files
        }
        for path in catalog.files:
            if path in checkpoints:
                files.setdefault(path, checkpoints[path].signature)
                for part in parts[path]:  # Unknown, so the next check looks again if it exists.
                    files.setdefault(part, "")
            elif self.checkpoints.has_origin(path):  # It is another project's.
                for part in parts[path]:
                    files.pop(part, None)
        life = (
            clock.DAY
            if all(checkpoint.signature for checkpoint in checkpoints.values())
            else _AFTER_A_FAILURE
        )
        seen = {
            "expires": min([clock.now() + life, *(m.due for m in checkpoints.values() if m.due)]),
            "variables": {name: os.environ.get(name) for name in VARIABLES},
            "ids": self.project.ids,
            "files": files,
            "folders": catalog.listings,
            "days": self.checkpoints.days,
        }
        last_capture.save(last_capture.snapshot_file(self.project), seen)
        return new

    def capture(
        self, files: dict[str, Agent], progress: Progress | None = None, hurry: bool = False
    ) -> int:
        """How many turns were new.

        In a `hurry`, a large import is shared with a worker, or left to a process that is at it.
        """
        if self.checkpoints.drop_outdated():
            self._followed.clear()
        stale = [
            _StaleFile(began, written, path, folder, files[path])
            for began, path, folder in self.ours(files)
            if (written := self._changed(files[path](path)))
        ]
        if stale and hurry and wait_for_import(self.project, progress):
            self.checkpoints = Checkpoints(self.project)
            return self.capture(files, progress, hurry)
        if stale and self._wait is not None:
            with Log(self.project).store.lock(self._wait):
                pass
        new = done = 0
        reports = progress_file(self.project)

        reported = False

        def report(text: str, fraction: float = 0) -> None:
            nonlocal reported
            reported = True
            with suppress(OSError):
                replace_file(reports, f"{text}\n{fraction}\n{os.getpid()}".encode())

        def advanced(within: int = 0) -> None:
            if (so_far := done + within) < len(stale):
                report(text := f"{so_far:,} of {len(stale):,} conversations", so_far / len(stale))
                if progress:
                    progress(text, so_far / len(stale))

        held = ExitStack()
        try:
            if len(stale) > _FOLLOWED:
                report("")
                held.enter_context(held_open(Log(self.project).store))
            bundles = _bundled(stale)
            if hurry and sum(bundle.size for bundle in bundles[1:]) > worker.WORTH_BYTES:
                with closing(worker.parallel_map(self._capture_in_worker, bundles)) as outcomes:
                    for bundle, (turns, checkpoints) in zip(bundles, outcomes, strict=True):
                        new, done = new + turns, done + len(bundle.files)
                        self.checkpoints.files |= checkpoints
                        advanced()
                return new
            for bundle in bundles:
                new, done = new + self._capture(bundle, advanced), done + len(bundle.files)
                # Following a few conversations is no occasion for a progress bar.
                if new >= _MANY or bundle.size > _BATCH_BYTES // 2:
                    advanced()
            return new
        finally:
            held.close()
            # After a failure, what was read and not logged is read again.
            self._batch, self._read = [], []
            self.checkpoints.save()
            if reported:
                with suppress(OSError):
                    reports.unlink()

    def __reduce__(self) -> tuple[type, tuple[Project, Settings]]:
        """A worker makes one of its own."""
        return Capturer, (self.project, self.settings)

    def _capture_in_worker(self, bundle: _Bundle) -> tuple[int, dict[str, Checkpoint]]:
        """Saving the checkpoints is left to the process that gathers them all."""
        new = self._capture(bundle, lambda done: None)
        return new, {file.path: self.checkpoints.files[file.path] for file in bundle.files}

    def _capture(self, bundle: _Bundle, advanced: Callable[[int], None]) -> int:
        new = held = 0
        for done, (*_, path, folder, agent) in enumerate(bundle.files):
            reading = self._followed.pop(path, None) or self._resume(agent(path), folder)
            for offer in self._offers(reading):
                self._batch.append(offer)
                held, reading.source.bytes_read = held + reading.source.bytes_read, 0
                if len(self._batch) >= _BATCH or held > _BATCH_BYTES:
                    new, held = new + self._flush(), 0
                    advanced(done)
            self._read.append(reading)
        return new + self._flush()

    def _resume(self, source: Reader, folder: str) -> _Reading:
        checkpoint = self.checkpoints.files.get(source.path)
        if checkpoint and checkpoint.bookmark and isinstance(source, Database):
            source.seen, source.problems = checkpoint.bookmark, checkpoint.problems
            source.version = checkpoint.version
        if checkpoint and checkpoint.bookmark and isinstance(source, Transcript):
            try:
                bookmark = Bookmark(**checkpoint.bookmark)
                if checkpoint.due or os.path.getsize(source.path) > bookmark.end:
                    source.resume(bookmark)
                    return _Reading(source, folder, Checkpoint(replied=checkpoint.replied))
            except (OSError, *MISSHAPEN):
                source = type(source)(source.path)
        return _Reading(source, folder)

    def _changed(self, source: Reader) -> int:
        """When it was written, if it needs reading; else 0."""
        checkpoint = self.checkpoints.files.get(source.path)
        try:
            signature, written = source.stat()
        except OSError:
            self.checkpoints.files.pop(source.path, None)
            return 0
        stale = (
            not checkpoint or checkpoint.signature != signature or 0 < checkpoint.due <= clock.now()
        )
        return (written or 1) if stale else 0

    def _offers(self, reading: _Reading) -> Iterator[_Offer]:
        source, before = reading.source, reading.checkpoint.signature
        last = self.checkpoints.files.get(source.path, Checkpoint())
        reading.checkpoint = checkpoint = Checkpoint(replied=last.replied, days=last.days)
        waiting, reading.open = reading.open, {}
        try:
            signature, written = source.stat()
            reading.written = written
            for draft in source.read(self.places.was_ever_ours) if signature != before else ():
                shared = reading.origin == SHARED and draft.folder
                if shared and not self.places.is_ours(draft.folder, draft.time):
                    continue
                waiting.pop(draft.key, None)
                if not draft.withdrawn:
                    reading.keys.add(draft.key)
                checkpoint.days = sorted({*checkpoint.days, *_days(draft)})
                checkpoint.replied |= draft.has_answer or bool(draft.steps)
                yield _Offer(reading, draft, self._turn(reading, draft, written))
            for draft in waiting.values():
                yield _Offer(reading, draft, self._turn(reading, draft, written))
            checkpoint.signature, checkpoint.problems = signature, source.problems
        except Exception as error:  # Whatever is wrong with one file, it must stop no other.
            reason = explain(error) if isinstance(error, OSError) else str(error)
            checkpoint.problems = source.problems | {f"cannot be read ({reason:.200})": [0, 1]}
            reading.source = type(source)(source.path)
        skipped = source.turns_skipped if isinstance(source, Transcript) else 0
        checkpoint.turns, checkpoint.version = skipped + len(reading.keys), source.version
        if source.turns_elsewhere:  # Not a sign that its format has changed.
            checkpoint.turns, checkpoint.replied = checkpoint.turns or source.turns_elsewhere, True
        if isinstance(source, Database):
            checkpoint.turns = sum(turns for turns, *_ in source.seen.values())
        debug.note(
            "read session",
            path=source.path,
            turns=checkpoint.turns,
            problems=len(checkpoint.problems),
        )

    def _turn(self, reading: _Reading, draft: Draft, written: int) -> Turn:
        over = False
        if draft.status is None and not draft.withdrawn:
            ended, session = self._ended.get(reading.source.path, (0, ""))
            if draft.has_answer and not draft.marks_end:
                quiet = round(self.settings.capture.quiet_seconds * 1000)
                ends = min(written, max(draft.last_time, draft.time)) + quiet
                if ends - quiet <= ended:
                    ends = ended
            else:
                ends = written + ABANDONED
            over = ends <= clock.now() or (draft.session == session and draft.time <= ended)
            if not over:
                reading.again_at(ends, draft)
        relative = self.places.relative_to(draft.folder, reading.origin, draft.time)
        return draft.as_turn(reading.source.runtime, over, relative)

    def _flush(self) -> int:
        new = 0
        # A day at a time, since merging holds every day that its turns touch in memory.
        for _, offers in groupby(sorted(self._batch, key=_day), key=_day):
            new += self._merge(list(offers))
        for reading in self._read:
            reading.checkpoint.bookmark = reading.bookmark()
            self.checkpoints.files[reading.source.path] = reading.checkpoint
            self._followed[reading.source.path] = reading
        latest = sorted(self._followed.items(), key=lambda item: item[1].written)
        self._followed = dict(latest[-_FOLLOWED:])
        self._batch, self._read = [], []
        return new

    def _merge(self, offers: list[_Offer]) -> int:
        now = clock.now()
        recent = any(offer.draft.time > now - ABANDONED for offer in offers)
        runs = _recent_runs(self.project, now - ABANDONED) if recent else []
        later = [offer for offer in offers if runs and _is_among(offer.turn, runs)]
        ready = [offer for offer in offers if offer not in later]
        limit = self.settings.log.tool_result_bytes
        results = merge(Log(self.project), [offer.turn for offer in ready], "file", limit)
        for offer, result in zip(ready, results, strict=True):
            if result.deferred and offer.draft.last_time > now - ABANDONED:
                later.append(offer)
        for offer in later:
            offer.reading.again_at(now + _RETRY, offer.draft)
        return len({result.ids[0] for result in results if result.new})


def _bundled(stale: Iterable[_StaleFile]) -> list[_Bundle]:
    """The first is as small as it can be, so that it shows soon."""
    bundles: list[_Bundle] = []
    for each in sorted(_overlapping(stale), key=lambda each: each.ended, reverse=True):
        if len(bundles) < 2 or bundles[-1].size >= _BUNDLE_BYTES:
            bundles.append(each)
        else:
            bundles[-1].files[:0] = each.files
            bundles[-1].size += each.size
    return bundles


def _overlapping(stale: Iterable[_StaleFile]) -> list[_Bundle]:
    """A copy keeps its time, so only an agent's files that overlap in time can share a turn."""
    found: list[_Bundle] = []
    latest: dict[str, _Bundle] = {}
    for file in sorted(stale):
        bundle = latest.get(file.agent.runtime)
        if bundle is None or file.began > bundle.ended + _SLACK:
            found.append(bundle := _Bundle([]))
            latest[file.agent.runtime] = bundle
        bundle.files.append(file)
        ended = file.written
        with suppress(OSError):  # Reading it will say what is wrong.
            bundle.size += os.path.getsize(file.path)
            ended = file.agent(file.path).last_time() or ended
        bundle.ended = max(bundle.ended, file.began, ended)
    return found


def _days(draft: Draft) -> range:
    first = draft.time // clock.DAY
    return range(first, first + 1 + min(max(draft.last_time // clock.DAY - first, 0), 366))


def _day(offer: _Offer) -> int:
    return offer.draft.time // clock.DAY


def _recent_runs(project: Project, since: int) -> list[tuple[str, int]]:
    """The runtime and start of each run since then whose rows may still be to come."""
    runs = []
    for path in project_folder(project.id).glob("agents/*/sessions/*.md"):
        with suppress(OSError, ValueError, KeyError):
            written = path.stat().st_mtime_ns // 1_000_000
            if written >= since:
                fields = dict(reversed(_FIELD.findall(path.read_text(encoding="utf-8"))))
                if not fields["completed"] or clock.now() < written + _RUN_LOGGING_MS:
                    runs.append((fields["runtime"], clock.parse(fields["started"])))
    return runs


def _is_among(turn: Turn, runs: list[tuple[str, int]]) -> bool:
    return any(
        same_agent(runtime, turn.runtime or "") and 0 <= (turn.time or 0) - started <= START_UP
        for runtime, started in runs
    )
