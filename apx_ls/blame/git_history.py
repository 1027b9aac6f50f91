"""What git knows: the commits behind a file's lines, and what a commit or a range changed."""

import re
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from attrs import Factory, define, field, frozen

from apx_ls.apc.git import GitError, GitRefused, git
from apx_ls.blame.line_diff import Comparison
from apx_ls.blame.normalized_text import NormalizedText, lines_of
from apx_ls.errors import ApxError, BadArgument
from apx_ls.steps.patches import FilePatch, read_patch

NOT_YET = 2**62
"""The time of what is not committed."""
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+.*\n((?:[^\t].*\n)*)\t(.*?)\r?$", re.MULTILINE)
_HEADER = re.compile(r"^\0([0-9a-f]{40,64}) (\d+) (\d+) (.*)$", re.MULTILINE)
_RESTORES = re.compile(r"(?:revert|reapply|re-?land)\b", re.IGNORECASE)
_BRANCHES = ("refs/heads/", "refs/remotes/")
_TRUNKS = ("main", "master", "trunk", "develop")
LOG_FORMAT = "--format=%x00%H %ct %at %s"
PATCHES = (
    "-p",
    "-U0",
    "--inter-hunk-context=0",
    "--relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
_MOST_COMMITS = 1000
_MOST_FILES = 1000
_HASH_OR_RANGE = re.compile(r"[0-9a-f]{7,64}|\S*\w\.{2,3}(?:\w\S*)?")


@define(eq=False, slots=False)
class Commit:
    hash: str | None
    time: int
    """The last millisecond at which its text can have been written."""
    authored: int = NOT_YET
    """The same in each of its rebased copies."""
    subject: str = ""
    patch: str = field(default="", repr=False)

    @cached_property
    def files(self) -> list[FilePatch]:
        return read_patch(self.patch)

    @cached_property
    def added(self) -> NormalizedText:
        return signed(self.files, "+")

    @cached_property
    def removed(self) -> NormalizedText:
        return signed(self.files, "-")

    def carries(self, key: bytes) -> bool:
        """Whether it only moved or reformatted such a line."""
        copies = self.added.counts[key]
        return self.removed.holds(key) and copies <= max(self.removed.counts[key], 1)


_BEFORE_THE_LOG = Commit(None, -1, -1)


@frozen
class Checkout:
    root: Path
    head: str | None
    shallow: bool = False
    trouble: str | None = None
    """Why there is no head."""


@frozen
class Lineage:
    commits: list[Commit]
    """For each line, the one that `git blame` names."""
    history: list[Commit] = Factory(list)
    """The file's commits since the log began, newest first, each with its patch."""
    lines: list[str] = Factory(list)
    trouble: str | None = None

    @property
    def paths(self) -> set[str]:
        """The names that the file has had."""
        headers = (line for each in self.history for line in each.patch.split("\n", 12)[:12])
        return {line[12:] for line in headers if line.startswith("rename from ")}

    def introduced_in(self, row: int, key: bytes) -> Commit:
        """The commit that brought the line's text, before any that moved or restored it."""
        commit = self.commits[row]
        while (moved := commit.carries(key)) or _RESTORES.match(commit.subject):
            older = next((each for each in self.before(commit) if each.added.holds(key)), None)
            if older is None:
                return _BEFORE_THE_LOG if moved else commit
            commit = older
        return commit

    def loosely_introduced_in(self, row: int, key: bytes) -> Commit:
        """The same for one of `loose_keys`."""
        commit = self.commits[row]
        while key in commit.removed.loose_stream:
            older = (each for each in self.before(commit) if key in each.added.loose_stream)
            commit = next(older, _BEFORE_THE_LOG)
        return commit

    def before(self, commit: Commit) -> list[Commit]:
        if commit in self.history:
            return self.history[self.history.index(commit) + 1 :]
        return [each for each in self.history if each.time < commit.time]

    def edited_to(self, lines: list[str]) -> "Lineage":
        """The same for the text in the work tree or an editor."""
        commits: list[Commit | None] = [None] * len(lines)
        gone = dict(enumerate(self.lines))
        for was, now, size in Comparison(self.lines, lines).get_matching_blocks():
            commits[now : now + size] = self.commits[was : was + size]
            for row in range(was, was + size):
                del gone[row]
        pending = Commit(None, NOT_YET)
        pending.removed = NormalizedText("\n".join(gone.values()))
        new = (line for line, commit in zip(lines, commits, strict=True) if not commit)
        pending.added = NormalizedText("\n".join(new))
        return Lineage([each or pending for each in commits], self.history, lines, self.trouble)


def checkout_of(root: Path) -> Checkout:
    asked = ("--is-shallow-repository", "--verify", "--quiet", "HEAD")
    try:
        shallow, head = git(root, "rev-parse", *asked).split()
    except GitError as error:
        plain = isinstance(error, GitRefused) and re.search("not a git repo|“no”", str(error))
        return Checkout(root, None, trouble=None if plain else str(error))
    return Checkout(root, head, shallow == "true")


def trace_back(pool: Executor, checkout: Checkout, path: str, since: int) -> "Future[Lineage]":
    """Blame and the log run side by side. Commits older than `since` have no patch."""
    if checkout.head is None:
        return pool.submit(Lineage, [])
    window = (f"--max-age={max(since // 1000, 0)}", checkout.head, "--", path)
    return pool.submit(_lineage, checkout, path, pool.submit(_file_log, checkout, window))


def _file_log(checkout: Checkout, window: tuple[str, ...]) -> str:
    """Following renames reads other files, which a partial clone lacks."""
    for follow in (["--follow"], []):
        with suppress(GitRefused):
            return _cached_git(checkout, "log", LOG_FORMAT, *PATCHES, *follow, *window)
    return ""


def commits_in(log: str) -> list[Commit]:
    """From git's output in `LOG_FORMAT`."""
    parts = _HEADER.split(log)[1:]
    return [
        Commit(parts[at], _end_of(parts[at + 1]), _end_of(parts[at + 2]), *parts[at + 3 : at + 5])
        for at in range(0, len(parts), 5)
    ]


def signed(files: list[FilePatch], sign: str) -> NormalizedText:
    lines = (line for file in files for hunk in file.hunks for line in hunk["lines"])
    return NormalizedText("\n".join(line[1:] for line in lines if line[:1] == sign))


def added_rows(file: FilePatch) -> list[int]:
    return [
        hunk["new_start"] - 1 + at
        for hunk in file.hunks
        for at in range(sum(line[0] == "+" for line in hunk["lines"]))
    ]


@lru_cache(maxsize=8)
def _cached_git(checkout: Checkout, *arguments: str) -> str:
    """A commit's history does not change, and an editor asks again at every pause in typing."""
    return git(checkout.root, *arguments)


def _lineage(checkout: Checkout, path: str, log: "Future[str]") -> Lineage:
    try:
        porcelain = _cached_git(checkout, "blame", "--porcelain", checkout.head, "--", path)
    except GitError as error:
        return Lineage([]) if "no such path" in str(error) else _unblamed(checkout, path, error)
    blamed, history = _BLAMED.findall(porcelain), []
    with suppress(GitError):  # It may be too long.
        history = commits_in(log.result())
    known = {commit.hash: commit for commit in history}
    for name, about, _ in blamed:
        if name not in known:
            times = dict(re.findall(r"^(committer|author)-time (-?\d+)$", about, re.MULTILINE))
            known[name] = Commit(name, _end_of(times["committer"]), _end_of(times["author"]))
    lines = [text for _, _, text in blamed]
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    return Lineage([known[name] for name, _, _ in blamed], history, lines)


def _unblamed(checkout: Checkout, path: str, error: GitError) -> Lineage:
    """Blame fails where a clone lacks an old file. No line is newer than the file's last commit."""
    root, head = checkout.root, checkout.head or "HEAD"
    with suppress(GitError):
        lines = lines_of(git(root, "cat-file", "blob", f"{head}:./{path}"))
        for last in commits_in(git(root, "log", "-1", LOG_FORMAT, head, "--", path)):
            return Lineage(
                [Commit(None, last.time, last.authored)] * len(lines), [], lines, str(error)
            )
    return Lineage([], trouble=str(error))


def _end_of(second: str) -> int:
    return int(second) * 1000 + 999


@frozen
class RevisionRange:
    name: str
    """As it was asked for, or the range that a branch stands for."""
    checkout: Checkout
    tip: str
    commits: list[Commit]
    """Newest first."""
    files: list[FilePatch]
    is_merge: bool
    merges: frozenset[str]
    """Those of its commits that have several parents."""

    @property
    def time(self) -> int:
        return max((commit.time for commit in self.commits), default=0)

    @property
    def added(self) -> int:
        return sum(len(added_rows(file)) for file in self.files)


def span_of(root: Path, revision: str) -> RevisionRange:
    """A range is compared with where it forked, and a merge with its first parent."""
    checkout = checkout_of(root)
    if checkout.head is None:
        raise ApxError(checkout.trouble or f"{root} is not a git repository, or has no commit.")
    revision = _range_of_branch(root, revision) or revision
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
    listed = (LOG_FORMAT, f"-{_MOST_COMMITS + 1}", tip, *(f"^{each}" for each in outside))
    commits = commits_in(git(root, "log", *listed, "--"))
    if len(commits) > _MOST_COMMITS:
        raise BadArgument("revision", f"covers more than {_MOST_COMMITS:,} commits. Narrow it.")
    base = _merge_base(root, outside[0], tip) if outside else "--root"
    files = read_patch(git(root, "diff-tree", "-r", "-M", *PATCHES, base, tip, "--"))
    if len(files) > _MOST_FILES:
        raise BadArgument("revision", f"changes more than {_MOST_FILES:,} files. Narrow it.")
    merges = frozenset(git(root, "rev-list", "--merges", *listed[1:], "--").split())
    return RevisionRange(revision, checkout, tip, commits, files, len(parents) > 1, merges)


def _range_of_branch(root: Path, name: str) -> str | None:
    """From the main branch; if it was merged already, from the main branch as it was before."""
    listed = git(
        root, "for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=2)", *_BRANCHES
    )
    refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
    # A remote's HEAD names its main branch.
    named = [target.partition("/")[2] for target in refs.values() if target]
    trunk = next((each for each in (*named, *_TRUNKS) if {each, f"origin/{each}"} & {*refs}), None)
    bases = [each for each in refs if trunk in (each, each.removeprefix("origin/"))]
    if name not in refs or refs[name] or name in bases or not bases:
        return None
    tip = _resolve(root, name)
    ahead = {each: int(git(root, "rev-list", "--count", f"{each}..{tip}", "--")) for each in bases}
    base = min(bases, key=ahead.__getitem__)
    if ahead[base]:
        return f"{base}..{name}"
    mainline = git(root, "rev-list", "--first-parent", "--parents", f"{tip}..{base}", "--")
    after = set(git(root, "rev-list", "--ancestry-path", f"{tip}..{base}", "--").split())
    parents = [line.split()[1] for line in mainline.splitlines() if line.split()[0] in after]
    return f"{parents[-1]:.10}..{name}" if parents and parents[-1] != tip else None


def names_commit(root: Path, name: str) -> bool:
    """True also of a range or a hash that git does not know, whose error will say so."""
    with suppress(BadArgument, GitError):
        return bool(_HASH_OR_RANGE.fullmatch(name) or _resolve(root, name))
    return False


def _resolve(root: Path, name: str) -> str:
    try:
        if name.isprintable() and not name.startswith(("-", "^")):
            found = git(root, "rev-parse", "--verify", name).strip()
            return git(root, "rev-parse", "--verify", f"{found}^{{commit}}").strip()
    except GitRefused:
        pass
    raise BadArgument("revision", f"git knows no commit {name!r:.80}")


def _merge_base(root: Path, one: str, other: str) -> str:
    try:
        return git(root, "merge-base", one, other).strip()
    except GitRefused:
        raise BadArgument("revision", "its ends have no common commit in this clone") from None
