"""Lines that came from another file, and so have their record under its name."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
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


def siblings_changed(checkout: Checkout, path: str, traced: "Future[Lineage]") -> list[Commit]:
    """What the file's commits did to other files of its type."""
    lineage = traced.result()
    names = {commit.hash for commit in lineage.commits} & {each.hash for each in lineage.history}
    suffix = PurePosixPath(path).suffix
    alike = [f"*{suffix}"] if suffix[1:].isalnum() else []
    options = ("--stdin", "-r", "--diff-filter=MD", LOG_FORMAT, *PATCHES, "--", *alike)
    with suppress(GitError):  # A commit may be huge, and the file's own record answers without it.
        if asked := "".join(f"{name}\n" for name in names):
            return commits_in(
                git(checkout.root, "diff-tree", *options, stdin=asked, timeout=3, globs=True)
            )
    return []


def follow_moves(
    path: str, lineage: Lineage, authors: list[Author | None], deeds: Deeds, others: list[Commit]
) -> None:
    keys = keys_of("\n".join(lineage.lines))
    open_rows: dict[str | None, list[int]] = {}
    for row, author in enumerate(authors):
        if not author:
            open_rows.setdefault(lineage.birth(row, keys[row]).hash, []).append(row)
    moved: dict[str, list[int]] = {}
    for commit in others:
        if _may_have_moved(commit, {keys[row] for row in open_rows.get(commit.hash, ())}):
            for source, rows in _sources(commit, open_rows[commit.hash], keys):
                moved.setdefault(source, []).extend(rows)
    moved.pop(path, None)
    deeds.load(set(moved))
    for source, rows in moved.items():
        if there := deeds.on([source]):
            found = attribute(lineage, there)
            for row in rows:
                authors[row] = authors[row] or found[row]


def vanished(checkout: Checkout, path: str) -> list[str]:
    """Committed files that are gone from the work tree: a new file may be one of them, renamed."""
    with suppress(GitError):
        listed = git(checkout.root, "ls-tree", "-r", "-z", "--name-only", checkout.head or "HEAD")
        suffix = PurePosixPath(path).suffix
        alike = (name for name in listed.split("\0") if name and name.endswith(suffix))
        gone = [name for name in alike if not os.path.lexists(f"{checkout.root}/{name}")]
        return gone if len(gone) <= _MOST_VANISHED else []
    return []


def _may_have_moved(commit: Commit, keys: set[bytes]) -> bool:
    """By the lines' openings, which is much quicker than reading the patch."""
    if sum(map(len, keys)) < _LEAST_MOVED // 2:
        return False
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
