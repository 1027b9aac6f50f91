"""A commit or a range, as someone named it: its commits, and what they change in all."""

import re
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from apx_ls.apc.git import GitError, GitRefused, git
from apx_ls.errors import ApxError, BadArgument
from apx_ls.evidence.lineage import LOG_FORMAT, PATCHES, Checkout, Commit, checkout_of, commits_in
from apx_ls.steps.patches import FilePatch, read_patch

MOST_COMMITS = 1000
MOST_FILES = 1000
_SHAPED = re.compile(r"[0-9a-f]{7,64}|\S*\w\.{2,3}(?:\w\S*)?")


@frozen
class Span:
    checkout: Checkout
    tip: str
    commits: list[Commit]
    """Newest first."""
    subjects: dict[Commit, str]
    files: list[FilePatch]
    is_merge: bool

    @property
    def time(self) -> int:
        return max((commit.time for commit in self.commits), default=0)

    @property
    def added(self) -> int:
        hunks = (hunk for file in self.files for hunk in file.hunks)
        return sum(line[0] == "+" for hunk in hunks for line in hunk["lines"])


def span_of(root: Path, revision: str) -> Span:
    """A range is compared with where it forked, and a merge with its first parent."""
    checkout = checkout_of(root)
    if checkout.head is None:
        raise ApxError(checkout.trouble or f"{root} is not a git repository, or has no commit.")
    start, dots, end = revision.replace("...", "..").partition("..")
    tip = _resolve(root, (end or "HEAD") if dots else start)
    parents = [] if dots else git(root, "rev-list", "--parents", "-1", tip).split()[1:]
    if dots:
        outside = [_resolve(root, start or "HEAD")]
    else:
        outside = parents[:1]
        if not outside and "\nparent " in git(root, "cat-file", "commit", tip).partition("\n\n")[0]:
            raise ApxError(
                f"This clone is shallow and lacks the parent of {tip:.10}, so its changes are "
                "unknown. Run `git fetch --unshallow`."
            )
    # The subject follows on a line of its own, where a patch would.
    listed = (f"{LOG_FORMAT}%n %s", f"-{MOST_COMMITS + 1}", tip, *(f"^{each}" for each in outside))
    commits = commits_in(git(root, "log", *listed, "--"))
    if len(commits) > MOST_COMMITS:
        raise BadArgument("revision", f"covers more than {MOST_COMMITS:,} commits. Narrow it.")
    base = _fork(root, outside[0], tip) if outside else "--root"
    files = read_patch(git(root, "diff-tree", "-r", "-M", *PATCHES, base, tip, "--"))
    if len(files) > MOST_FILES:
        raise BadArgument("revision", f"changes more than {MOST_FILES:,} files. Narrow it.")
    subjects = {each: each.patch.strip() for each in commits}
    return Span(checkout, tip, commits, subjects, files, len(parents) > 1)


def names_commit(root: Path, name: str) -> bool:
    """True also of a range or a hash that git does not know, whose error will say so."""
    with suppress(BadArgument, GitError):
        return bool(_SHAPED.fullmatch(name) or _resolve(root, name))
    return False


def _resolve(root: Path, name: str) -> str:
    try:
        if name.isprintable() and not name.startswith(("-", "^")):
            found = git(root, "rev-parse", "--verify", name).strip()
            return git(root, "rev-parse", "--verify", f"{found}^{{commit}}").strip()
    except GitRefused:
        pass
    raise BadArgument("revision", f"git knows no commit {name!r:.80}")


def _fork(root: Path, one: str, other: str) -> str:
    try:
        return git(root, "merge-base", one, other).strip()
    except GitRefused:
        raise BadArgument("revision", "its ends have no common commit in this clone") from None
