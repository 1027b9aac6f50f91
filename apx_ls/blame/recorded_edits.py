"""The recorded changes to some files, each with its turn and with what it really added."""

import os
import re
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property

from attrs import evolve

from apx_ls.apc.worktrees import Worktrees
from apx_ls.blame.git_history import NOT_YET
from apx_ls.blame.normalized_text import NormalizedText, shared_ends
from apx_ls.blame.requests import Requests
from apx_ls.clock import DAY
from apx_ls.db.find import find
from apx_ls.db.query import Query
from apx_ls.home.identity import known_folders
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.steps.changes import Change, time_of, work_in
from apx_ls.steps.paths import ends_with, file_name, normal


class RecordedEdit:
    """A change, and the reply whose trace holds it."""

    def __init__(self, change: Change, reply: Message, requests: Requests | None = None) -> None:
        self.change, self.reply, self._requests = change, reply, requests
        self.time = time_of(change.step, reply)
        self.old, self.new = NormalizedText(change.old), NormalizedText(change.new)

    @property
    def lacks_old_text(self) -> bool:
        """Whether it wrote a whole file, and nothing says what was there before."""
        return self.change.kind == "write" and not self.change.old

    def precedes(self, time: int) -> bool:
        """An agent may commit in mid-turn, so a step with no time counts from the turn's start."""
        if self.time <= time:
            return True
        if type(earliest := self.reply.meta.get("not_before")) is int:  # It has no recorded time.
            return earliest <= time
        if "time" in self.change.step or self.time - time > DAY or not self._requests:
            return False
        return self._requests.start_of(self.reply) <= time

    @cached_property
    def added(self) -> list[bool]:
        """For each position of `new`, whether it is more than context."""
        old, new = self.old.keys, self.new.keys
        if not old:
            return [True] * len(new)
        head, tail = shared_ends(old, new)
        had, has = self.old.counts, self.new.counts
        inner = [has[key] > had.get(key, 0) for key in new[head : len(new) - tail]]
        return [False] * head + inner + [False] * tail

    @cached_property
    def changed_rows(self) -> range:
        """Of `new`, from the first that differs from `old` to the last."""
        change = self.change
        old, new = (text.removesuffix("\n").split("\n") for text in (change.old, change.new))
        head, tail = shared_ends(old if change.old else [], new)
        return range(head, len(new) - tail)

    @cached_property
    def touched(self) -> list[bool]:
        """The same, but true also for the lines that it only laid out anew."""
        had, new = set(self.old.lines), self.new
        pairs = zip(self.added, new.rows, strict=True)
        return [added or new.lines[row] not in had for added, row in pairs]


class RecordedEdits:
    """Made for one job. Reads the log once for each file that is asked about."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.root = log.project.root
        self.requests = Requests(log)
        self._worktrees = Worktrees(log.project)
        self._paths: dict[str, str] = {}
        self._names: set[str] = set()
        self._replies: dict[str, Message] = {}
        self._changes: dict[str, list[tuple[Change, Message]]] = {}
        self._copies: dict[str, list[tuple[str, str]]] = {}
        self._unseen: dict[str, list[tuple[Change, Message]]] = {}
        """These three are by the file's name: resolving a whole path costs more."""
        self._edits: dict[Change, RecordedEdit] = {}

    @cached_property
    def since(self) -> int:
        """No recorded change is older."""
        days = (day for store in self._log.visible_stores for day in store.days())
        return (min(days, default=NOT_YET // DAY) - 1) * DAY

    def path_of(self, recorded: str) -> str:
        """From the project's root, in whichever worktree the agent found it; else whole."""
        if recorded not in self._paths:
            plain = self.is_inside(recorded) and not re.search(r"\.\.|worktrees/|\\", recorded)
            self._paths[recorded] = (
                normal(recorded) if plain else self._worktrees.relative(recorded)
            )
        return self._paths[recorded]

    @staticmethod
    def is_inside(path: str) -> bool:
        return not re.match(r"[/~$\\]|[A-Za-z]:", path)

    def is_withheld(self, edit: RecordedEdit) -> bool:
        """Whether its conversation is another project's, which this log may not show."""
        return self._log.is_confined and edit.reply.owner not in ("", *self._log.project.ids)

    def on(self, paths: Iterable[str], withheld: bool = False) -> list[RecordedEdit]:
        """Oldest first, with those on the files that an agent moved or copied into them."""
        wanted, more = set[str](), set(paths)
        while more:
            self.load(more)
            wanted |= more
            copies = (copy for path in more for copy in self._copies.get(file_name(path), ()))
            more = {self.path_of(old) for old, new in copies if self.path_of(new) in more} - wanted
        edits = [
            self._edits.setdefault(change, RecordedEdit(change, reply, self.requests))
            for path in sorted(wanted)
            for change, reply in self._changes.get(file_name(path), ())
            if self._may_mean(change, path)
        ]
        edits = [edit for edit in edits if withheld or not self.is_withheld(edit)]
        return sorted(edits, key=lambda edit: (edit.time, edit.reply.order))

    def all_on(self, path: str) -> list[RecordedEdit]:
        """With the steps that changed it without recording how, which have no text."""
        recorded, named = self.on([path]), self._unseen.get(file_name(path), ())
        unseen = (RecordedEdit(*it, self.requests) for it in named if self._may_mean(it[0], path))
        return recorded + [each for each in unseen if not self.is_withheld(each)]

    def load(self, paths: set[str]) -> None:
        if names := set(map(file_name, paths)) - self._names:
            self._names |= names
            for log, root, kind in [(self._log, "", "wrote"), *self._other_projects]:
                with closing(find(log, Query().narrowed(kind, frozenset(names)))) as found:
                    for reply in found:
                        self._take(self._replies.setdefault(reply.id, reply), names, root)

    @cached_property
    def _other_projects(self) -> list[tuple[Log, str, str]]:
        """An agent that was started elsewhere may edit here: each log, its root and its filter."""
        own = Log(self._log.project)
        roots = {
            name: folder.path
            for folder in known_folders()
            for name in folder.ids
            if folder.has_log and not folder.stands_for and name not in own.project.ids
        }
        return [
            (
                own.of_project(name),
                root,
                "wrote" if self.root.is_relative_to(root) else "wrote_outside",
            )
            for name, root in roots.items()
        ]

    def _take(self, reply: Message, names: set[str], root: str) -> None:
        """`root` is the one that its paths start from, if that is not this project's."""

        def placed(change: Change) -> tuple[Change, Message]:
            return evolve(change, path=os.path.join(root, change.path)) if root else change, reply

        work = work_in(reply.trace or [], lambda path: file_name(path) in names)
        for change in work.changes:
            if (name := file_name(change.path)) in names:
                self._changes.setdefault(name, []).append(placed(change))
        for old, new in work.copies:
            if (name := file_name(new)) in names:
                copy = os.path.join(root, old), os.path.join(root, new)
                self._copies.setdefault(name, []).append(copy)
        for step, path in work.unseen:
            if (name := file_name(path)) in names:
                unseen = Change(step, path, "write", "", "")
                self._unseen.setdefault(name, []).append(placed(unseen))

    def _may_mean(self, change: Change, path: str) -> bool:
        """A shell may be in a subfolder since an earlier command, which its own does not show."""
        recorded = self.path_of(change.path)
        if recorded == path or "command" not in change.step:
            return recorded == path
        return ends_with(path, recorded) and not os.path.lexists(f"{self.root}/{recorded}")
