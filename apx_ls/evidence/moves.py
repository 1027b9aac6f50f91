"""Lines that came from another file, and so have their record under its name."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import PurePosixPath

from apx_ls.apc.git import GitError, git
from apx_ls.evidence.attribution import attribute
from apx_ls.evidence.authors import Author
from apx_ls.evidence.deeds import Deeds
from apx_ls.evidence.keyed import TELLING, keys_of
from apx_ls.evidence.lineage import (
    LOG_FORMAT,
    PATCHES,
    Checkout,
    Commit,
    Lineage,
    commits_in,
    signed,
)

_LEAST_MOVED = 40
"""Characters. Less than this turns up in two files by chance."""
_MOST_VANISHED = 20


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
            self._open.setdefault(lineage.birth(row, keys[row]).hash, []).append(row)
        names = [
            commit.hash
            for commit in lineage.history
            if sum(len(keys[row]) for row in self._open.get(commit.hash, ())) >= _LEAST_MOVED // 2
        ]
        self._commits = pool.submit(_siblings_changed, checkout, path, names)

    def follow(self, deeds: Deeds) -> None:
        """Gives the authors that it finds to the lines that had none."""
        moved: dict[str, list[int]] = {}
        for commit in self._commits.result():
            rows = self._open[commit.hash]
            if _may_have_moved(commit, {self._keys[row] for row in rows}):
                for source, taken in _sources(commit, rows, self._keys):
                    moved.setdefault(source, []).extend(taken)
        moved.pop(self._path, None)
        deeds.load(set(moved))
        for source, rows in moved.items():
            if there := deeds.on([source]):
                found = attribute(self._lineage, there)
                for row in rows:
                    self._authors[row] = self._authors[row] or found[row]


def vanished(checkout: Checkout, path: str) -> list[str]:
    """Committed files that are gone from the work tree: a new file may be one of them, renamed."""
    with suppress(GitError):
        listed = git(checkout.root, "ls-tree", "-r", "-z", "--name-only", checkout.head or "HEAD")
        suffix = PurePosixPath(path).suffix
        alike = (name for name in listed.split("\0") if name and name.endswith(suffix))
        gone = [name for name in alike if not os.path.lexists(f"{checkout.root}/{name}")]
        return gone if len(gone) <= _MOST_VANISHED else []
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
    openings = {line[1 : TELLING + 1] for line in keys_of(commit.patch) if line[:1] == b"-"}
    return any(len(key) >= TELLING and key[:TELLING] in openings for key in keys)


def _sources(commit: Commit, rows: list[int], keys: list[bytes]) -> Iterator[tuple[str, list[int]]]:
    for file in commit.files:
        removed = signed([file], "-")
        taken = [row for row in rows if not keys[row] or removed.holds(keys[row])]
        weight = sum(map(len, {keys[row] for row in taken}))
        enough = _LEAST_MOVED // 2 if len(taken) == len(rows) else _LEAST_MOVED
        if file.old_path and weight >= enough:
            yield file.old_path, taken
