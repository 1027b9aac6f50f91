"""Who wrote each line of a file: git says when it came, and the log says which edit came before."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath

from attrs import frozen

from apx_ls.apc.git import GitError, git
from apx_ls.blame.attribution import Author, attribute, is_common
from apx_ls.blame.git_history import (
    LOG_FORMAT,
    PATCHES,
    Checkout,
    Commit,
    Lineage,
    checkout_of,
    commits_in,
    signed,
    trace_back,
)
from apx_ls.blame.normalized_text import DISTINCTIVE_LENGTH, keys_of, not_utf8
from apx_ls.blame.recorded_edits import RecordedEdits
from apx_ls.blame.requests import Requests
from apx_ls.home.forgotten import generation
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.steps import Step
from apx_ls.steps.paths import mentioned_paths, normal, recorded_paths

_LEAST_MOVED = 40
"""Characters. Less than this turns up in two files by chance."""
_MOST_DELETED = 20


class Moves:
    """Git is asked at once, in the background, about the commits that brought unexplained lines."""

    def __init__(
        self,
        pool: Executor,
        checkout: Checkout,
        path: str,
        lineage: Lineage,
        authors: list[Author | None],
    ) -> None:
        self._path, self._lineage, self._authors = path, lineage, authors
        self._keys = keys = keys_of("\n".join(lineage.lines))
        self._open: dict[str | None, list[int]] = {}
        for row in (row for row, author in enumerate(authors) if not author):
            self._open.setdefault(lineage.introduced_in(row, keys[row]).hash, []).append(row)
        names = [
            commit.hash
            for commit in lineage.history
            if sum(len(keys[row]) for row in self._open.get(commit.hash, ())) >= _LEAST_MOVED // 2
        ]
        self._commits = pool.submit(_siblings_changed, checkout, path, names)

    def follow(self, edits: RecordedEdits) -> None:
        """Gives the authors that it finds to the lines that had none."""
        moved: dict[str, list[int]] = {}
        for commit in self._commits.result():
            rows = self._open[commit.hash]
            if _may_have_moved(commit, {self._keys[row] for row in rows}):
                for source, taken in _sources(commit, rows, self._keys):
                    moved.setdefault(source, []).extend(taken)
        moved.pop(self._path, None)
        edits.load(set(moved))
        for source, rows in moved.items():
            if there := edits.on([source]):
                found = attribute(self._lineage, there)
                for row in rows:
                    self._authors[row] = self._authors[row] or found[row]


def _deleted_files(checkout: Checkout, path: str) -> list[str]:
    """Committed files that are gone from the work tree: a new file may be one of them, renamed."""
    with suppress(GitError):
        listed = git(checkout.root, "ls-tree", "-r", "-z", "--name-only", checkout.head or "HEAD")
        suffix = PurePosixPath(path).suffix
        alike = (name for name in listed.split("\0") if name and name.endswith(suffix))
        gone = [name for name in alike if not os.path.lexists(f"{checkout.root}/{name}")]
        return gone if len(gone) <= _MOST_DELETED else []
    return []


def _siblings_changed(checkout: Checkout, path: str, names: list[str | None]) -> list[Commit]:
    """What the commits did to other files of its type."""
    suffix = PurePosixPath(path).suffix
    alike = [f"*{suffix}"] if suffix[1:].isalnum() else []
    options = ("--stdin", "-r", "--diff-filter=MD", LOG_FORMAT, *PATCHES, "--", *alike)
    with suppress(GitError):  # A commit may be huge, and the file's own record answers without it.
        if asked := "".join(f"{name}\n" for name in names):
            patches = git(checkout.root, "diff-tree", *options, stdin=asked, timeout=3, globs=True)
            return commits_in(patches)
    return []


def _may_have_moved(commit: Commit, keys: set[bytes]) -> bool:
    """By the lines' openings, which is much quicker than reading the patch."""
    openings = {
        line[1 : DISTINCTIVE_LENGTH + 1] for line in keys_of(commit.patch) if line[:1] == b"-"
    }
    return any(
        len(key) >= DISTINCTIVE_LENGTH and key[:DISTINCTIVE_LENGTH] in openings for key in keys
    )


def _sources(commit: Commit, rows: list[int], keys: list[bytes]) -> Iterator[tuple[str, list[int]]]:
    for file in commit.files:
        removed = signed([file], "-")
        taken = [row for row in rows if not keys[row] or removed.holds(keys[row])]
        weight = sum(map(len, {keys[row] for row in taken}))
        enough = _LEAST_MOVED // 2 if len(taken) == len(rows) else _LEAST_MOVED
        if file.old_path and weight >= enough:
            yield file.old_path, taken


@frozen
class LineOrigin:
    reply: Message | None
    explanation: str


@frozen
class Blame:
    lineage: Lineage
    authors: list[Author | None]
    requests: Requests
    caveat: str | None = None
    """What could not be read, or git could not tell."""
    withheld: frozenset[int] = frozenset()
    """The rows that another project's conversation wrote, where that may not be shown."""


def blame_file(log: Log, path: str, lines: list[str]) -> Blame:
    """`lines` are the file's as they stand in the work tree or an editor."""
    checkout = checkout_of(log.project.root)
    days = [(s.folder, day, s.signature(day)) for s in log.visible_stores for day in s.days()]
    others = Log(log.project).other_stores
    days += [(s.folder, day, s.signature(day)) for s in others for day in sorted(s.days())[-1:]]
    kept = _kept(checkout, path, "\n".join(lines), type(log).__name__, tuple(days), generation())
    if not kept:
        kept.append(blame_at(checkout, RecordedEdits(log), path, lines))
    return kept[0]


@lru_cache(maxsize=4)
def _kept(*inputs: object) -> list[Blame]:
    """A place for the answer, which an editor asks for again at every hover."""
    return []


def blame_at(
    checkout: Checkout, edits: RecordedEdits, path: str, lines: list[str] | None = None
) -> Blame:
    """Without `lines`, the file as it is in the checkout's head, and who touched each line last."""
    # Git works in the background while this thread reads the log.
    pool = ThreadPoolExecutor(2)
    try:
        traced = trace_back(pool, checkout, path, edits.since)
        edits.load({path})
        committed = traced.result()
        lineage = committed if lines is None else committed.edited_to(lines)
        paths = {path, *lineage.paths}
        if checkout.head and not committed.lines:
            paths.update(_deleted_files(checkout, path))
        authors = attribute(lineage, edits.on(paths, withheld=True), last_touch=lines is None)
        moves = Moves(pool, checkout, path, lineage, authors)
        edits.requests.expect({author.edit.reply for author in authors if author})
        moves.follow(edits)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    withheld = set()
    for row, author in enumerate(authors):
        if author and edits.is_withheld(author.edit):
            withheld.add(row)
            authors[row] = None
        elif author and _began(edits.requests, author.edit.reply) > lineage.commits[row].time:
            authors[row] = None
    # An editor may have read the file in its own encoding, which git's copy still has.
    unread = not_utf8("\n".join(lineage.lines)) or not_utf8("\n".join(committed.lines))
    caveat = " ".join(filter(None, [unread, _caveat(checkout, lineage)])) or None
    return Blame(lineage, authors, edits.requests, caveat, frozenset(withheld))


def _began(requests: Requests, reply: Message) -> int:
    if type(earliest := reply.meta.get("not_before")) is int:  # It has no recorded time.
        return earliest
    return min((prompt.time for prompt in requests.behind(reply)), default=0)


def origin_in(blame: Blame, at: int) -> LineOrigin:
    lines, author = blame.lineage.lines, blame.authors[at]
    if at in blame.withheld:
        return LineOrigin(None, "A conversation in another project wrote this line.")
    if author is None:
        if is_common(lines[at]):
            return LineOrigin(None, "This line is too common to tell which edit wrote it.")
        if sum(line.strip() == lines[at].strip() for line in lines) > 1:
            return LineOrigin(
                None, "This line is too common in the file to tell which edit wrote it."
            )
        return LineOrigin(None, "No recorded edit matches this line.")
    return LineOrigin(author.edit.reply, author.explanation)


def consulted(step: Step, path: str, whole_path: str) -> bool:
    """Whether the step read the file, or named it in a shell command."""
    named = mentioned_paths(step)[len(recorded_paths(step)) :]
    return path in step.get("reads", ()) or not {path, whole_path}.isdisjoint(map(normal, named))


def _caveat(checkout: Checkout, lineage: Lineage) -> str | None:
    if trouble := checkout.trouble or lineage.trouble:
        return f"Lines were matched by their text alone: {trouble}"
    if checkout.shallow:
        return "This clone is shallow, so its oldest commit stands for all before it."
    return None
