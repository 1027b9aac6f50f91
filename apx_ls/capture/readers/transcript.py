"""Files of one JSON record a line, read from where the last reading stopped."""

import io
import json
import os
import re
import zlib
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import IO, Any, ClassVar

from attrs import Factory, define

from apx_ls import jsontext
from apx_ls.capture.readers.draft import Draft, is_settled
from apx_ls.capture.readers.reader import MISSHAPEN, NotUnderstood, Reader
from apx_ls.capture.readers.rewinds import NeedsEarlierRecords, TurnTree
from apx_ls.capture.values import Fields, text_at, time_of
from apx_ls.log.message import Rewound

MAX_RECORD_BYTES = 128 * 1024 * 1024
_HEAD_LINES = 200
_EDGE = 512
_MOST_TORN_STARTS = 100
_TAIL_BYTES = 64 * 1024
_STAMP = re.compile(rb'"timestamp": ?"([\dT:.+-]+Z?)"')
_BUFFER = 256 * 1024  # Most lines are longer than the default.
_HELD_BYTES = 2 * 1024 * 1024


@define(kw_only=True)
class Bookmark:
    offset: int
    """Of the record that opens a turn, when nothing before it could change any more."""
    line: int
    time: int
    """When that turn began."""
    turns: int
    """How many came before it."""
    horizon: str
    """The latest stamp before it. A record that is older may repeat one that is skipped."""
    state: dict[str, Any]
    problems: dict[str, list[int]]
    anchors: list[int] = Factory(list)
    """Of the turns before it, so that a rewind to one of them is noticed."""
    end: int = 0
    """How far the file was read."""
    edges: int = 0
    """A checksum of the two ends of that, which a rewritten file does not share."""


class Transcript(Reader):
    noise: ClassVar[re.Pattern[bytes] | None] = None
    """Found near the start of a line, it marks a record that is not worth parsing."""
    bookmark: Bookmark | None
    _changed: dict[str, Draft]

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._marks: dict[str, Rewound] = {}
        self._restart()

    @abstractmethod
    def reset(self) -> None:
        """Forget every record: the file is read from its start."""

    @abstractmethod
    def take(self, record: Fields) -> None:
        """The next record. One that raises is skipped, and listed by `doctor`."""

    def caught_up(self) -> None:
        """Every record so far was taken. For what is kept beside the file, such as a title."""

    def recall(self, state: Fields) -> None:
        """Take up what was given to `mark_place`. The next record is the one that was marked."""

    def resume(self, bookmark: Bookmark) -> None:
        """Read on from there, unless the file has changed in another way than by growing."""
        with self._open() as file:
            if self._edges_of(file, bookmark.end) != bookmark.edges:
                return
            self._offset, self._line = bookmark.offset, bookmark.line
            self._edges = self._edges_of(file, self._offset)
        self.bookmark, self.turns_skipped = bookmark, bookmark.turns
        self._horizon = self._newest = bookmark.horizon
        self.problems = {reason: [*counts] for reason, counts in bookmark.problems.items()}
        self.tree = TurnTree(bookmark.anchors)
        self.recall(bookmark.state)

    def mark_place(self, draft: Draft, state: Fields) -> None:
        """Before `begin`: reading can start at this record, given `state`, which holds no words."""
        if self.tree.has_branches:
            return
        for lane, (last, *_) in self._recent.items():
            if not (last.status or lane == draft.session):
                return
            if not all(map(is_settled, last.steps.values())):
                return
        self.bookmark = Bookmark(
            offset=self._record_start,
            line=self._line - 1,
            time=draft.time,
            turns=self.turns_skipped + self._begun,
            horizon=self._newest_before,
            state=state,
            anchors=self.tree.anchors,
            problems={reason: [*counts] for reason, counts in self.problems.items()},
        )

    def origin(self) -> tuple[str, int]:
        with self._open() as file:
            for line in islice(iter(lambda: file.readline(MAX_RECORD_BYTES), b""), _HEAD_LINES):
                if (record := _parsed(line)) and (folder := self.folder_in(record)):
                    return folder, time_of(record.get("timestamp") or record.get("startTime"))
        return "", 0

    def last_time(self) -> int:
        if not self.path.endswith(".jsonl"):
            return 0
        with open(self.path, "rb", buffering=0) as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            return time_of(max(_STAMP.findall(file.read(_TAIL_BYTES)), default=b"").decode())

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "cwd")

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        try:
            yield from self._read_on()
        except NeedsEarlierRecords:
            self._restart()
            yield from self._read_on()
        if self.tree.marks != self._marks:  # Those turns were given out before that was known.
            self._marks = dict(self.tree.marks)
            self._restart()
            yield from (draft for draft in self._read_on() if draft.key in self._marks)

    def _read_on(self) -> Iterator[Draft]:
        with self._open() as file:
            growing = self.path.endswith(".jsonl")
            if not growing or (self._offset and not self._only_grew(file)):
                self._restart()
            if growing:
                file.seek(self._offset)
            handed_over = self._offset
            for record in self._records(file):
                try:
                    self.take(record)
                except MISSHAPEN as error:
                    self.not_understood(error)
                if self._offset > handed_over + _HELD_BYTES:
                    handed_over = self._offset
                    yield from self.hand_over(but={turns[0] for turns in self._recent.values()})
            if growing:
                self._edges = self._edges_of(file, self._offset)
                if self.bookmark:
                    self.bookmark.end, self.bookmark.edges = self._offset, self._edges
        self.caught_up()
        yield from self.hand_over()

    def begin(self, draft: Draft, steered: bool = False) -> Draft:
        if not draft.time:
            raise NotUnderstood("a prompt without a time")
        if last := self.latest(draft.session):
            last.leave(steered)
            if draft.prompt is None and not draft.follows:
                draft.follow(last)
        self._begun += 1
        self._gaps.discard(draft.session)
        draft.rewound = self._marks.get(draft.key)
        if not draft.parent:
            self.tree.add(draft.key, draft.anchor, draft.prompt is not None)
        self._recent[draft.session] = [draft, last] if last else [draft]
        return self.changed(draft)

    def withdraw(self, draft: Draft) -> None:
        """This record starts no turn, though an earlier reader took it to."""
        if draft.time:
            draft.prompt, draft.withdrawn = None, True
            draft.follow(next(iter(self._recent.get(draft.session, ())), None))
            self.changed(draft)

    def latest(self, session: str) -> Draft | None:
        """The conversation's current turn, which the caller is about to change."""
        recent = self._recent.get(session)
        return self.changed(recent[0]) if recent else None

    def follow_branch(self, session: str) -> None:
        """Two terminals may answer at once. The turn that the last record is in becomes current."""
        recent = self._recent.get(session, [])
        if self.tree.has_branches and recent and recent[-1].key == self.tree.current:
            recent.reverse()

    def follows_gap(self, session: str) -> bool:
        """Whether a record was lost since the agent's last words. It may have been a prompt."""
        found = session in self._gaps
        self._gaps.discard(session)
        return found

    def after_gap(self, last: Draft, key: str, time: int) -> Draft:
        """Begins the turn whose prompt was lost, in the same place as the one before."""
        draft = Draft(key=key, prompt=None, time=time, session=last.session, folder=last.folder)
        draft.parent, draft.agent = last.parent, last.agent
        return self.begin(draft)

    def step(self, session: str, call_id: str) -> Fields | None:
        """A tool call, whose result can come after the next prompt."""
        for draft in self._recent.get(session, ()):
            if call_id in draft.steps:
                return self.changed(draft).steps[call_id]
        return None

    def changed(self, draft: Draft) -> Draft:
        self._changed[draft.key] = draft
        return draft

    def is_repeat(self, record_id: str, stamp: str = "") -> bool:
        """Agents write old records again when a conversation is resumed or compacted."""
        repeat = record_id in self._seen
        if record_id and not repeat:
            if stamp and stamp < self._horizon:
                raise NeedsEarlierRecords
            self._seen.add(record_id)
            self._newest_before, self._newest = self._newest, max(self._newest, stamp)
        return repeat

    def lacks(self, record_id: str) -> bool:
        """Whether it names a record that `is_repeat` was never given."""
        return bool(record_id) and record_id not in self._seen

    def hand_over(self, but: Collection[Draft] = ()) -> list[Draft]:
        drafts = [draft for draft in self._changed.values() if draft not in but]
        self._changed = {key: draft for key, draft in self._changed.items() if draft in but}
        return drafts

    def not_understood(self, error: Exception) -> None:
        known = isinstance(error, NotUnderstood)
        self.complain(str(error) if known else "a record of an unexpected shape", self._line)

    def _restart(self) -> None:
        self._offset = self._record_start = self._line = self._begun = self.turns_skipped = 0
        self.bookmark = None
        self._horizon = self._newest = self._newest_before = ""
        self._mid_line = False
        self._edges = 0
        self._recent: dict[str, list[Draft]] = {}
        self._changed = {}
        self.tree = TurnTree()
        self._seen: set[str] = set()
        self._gaps: set[str] = set()
        self.problems = {}
        self.reset()

    def _open(self) -> IO[bytes]:
        if not self.path.endswith(".zst"):
            return open(self.path, "rb", buffering=_BUFFER)
        import zstandard

        return io.BufferedReader(zstandard.open(self.path, "rb"))

    def _only_grew(self, file: IO[bytes]) -> bool:
        grew = os.fstat(file.fileno()).st_size > self._offset
        return grew and self._edges_of(file, self._offset) == self._edges

    def _edges_of(self, file: IO[bytes], end: int) -> int:
        """The two ends of what was read, which a rewritten file does not share."""
        size = min(_EDGE, end)
        file.seek(0)
        head = file.read(size)
        file.seek(end - size)
        return zlib.crc32(head + file.read(size))

    def _records(self, file: IO[bytes]) -> Iterator[Fields]:
        document = self.path.endswith(".json")
        read = file.read if document else file.readline
        while line := read(MAX_RECORD_BYTES):
            ended = line[-1] == 10
            too_long = len(line) == MAX_RECORD_BYTES
            noise = ended and self.noise and self.noise.search(line, 0, _EDGE)
            # A format's records open alike, so a second opening may be one behind a torn line.
            skipped = noise and line.find(line[:12], 1) < 0
            record = None if too_long or skipped else _parsed(line)
            if record is None and not (ended or document or too_long):
                return  # A write in progress.
            self._record_start, self._offset = self._offset, self._offset + len(line)
            self.bytes_read += len(line)
            continued, self._mid_line = self._mid_line, not ended
            self._line += not continued
            if record is not None:
                yield record
            elif not skipped and line.strip():
                start = self._record_start
                parts = [(0, None)] if too_long or document else _split_damaged(line)
                for at, record in parts:
                    self._record_start = start + at
                    if record is not None:
                        yield record
                    elif not continued:
                        self._note_gap("larger than 128 MiB" if too_long else "not a JSON object")

    def _note_gap(self, reason: str) -> None:
        self.complain(reason, self._line)
        lasts = (turns[0] for turns in self._recent.values())
        self._gaps = {last.session for last in lasts if last.status or last.has_answer}


def _split_damaged(line: bytes) -> Iterator[tuple[int, Fields | None]]:
    """The whole records of a line with their offsets, and None for what is torn between them."""
    text, decoder = line.decode("latin-1"), json.JSONDecoder(strict=False)
    done = at = failures = 0
    while (at := text.find('{"', at)) >= 0 and failures < _MOST_TORN_STARTS:
        try:
            end = decoder.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            at, failures = at + 1, failures + 1
            continue
        # An object inside a torn record is followed by a comma or a bracket.
        if text[end : end + 1] in "{\0\r\n" and (record := _parsed(line[at:end])):
            if line[done:at].strip():
                yield done, None
            yield at, record
            done = end
        at = end
    if line[done:].strip():
        yield done, None


def _parsed(line: bytes) -> Fields | None:
    try:
        record = jsontext.loads(line)
    except ValueError:
        return None
    return record if type(record) is dict else None
