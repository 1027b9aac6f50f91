"""Recognising one repository in two checkouts, on any machine and at any path."""

import re
from contextlib import suppress
from pathlib import Path

from apx_ls.home.folders import Repository

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"[^\[]*?^\s*url\s*=\s*"?([^"\s]+)', re.MULTILINE)
_FIRST_COMMIT = re.compile(rb"[0-9a-f]{40,64} ([0-9a-f]{40,64}) ")
_ON_A_HOST = re.compile(r"(?!file:)[^/\\]{2,}:")


def describe(checkout: Path, top: Path | None) -> Repository:
    """`top` holds its `.git`. No git is run, since every command asks."""
    if top is None:
        return Repository()
    remote = commit = ""
    with suppress(OSError):
        urls = {name: url for name, url in _remote_urls(top) if _ON_A_HOST.match(url)}
        remote = address_of(urls.get("origin") or next(iter(urls.values()), ""))
        if (reflog := _git_folder(top) / "logs" / "HEAD").is_file():
            with reflog.open("rb") as file:
                found = _FIRST_COMMIT.match(file.read(256))
            commit = found[1].decode() if found else ""
    return Repository(remote, commit, checkout.relative_to(top).as_posix())


def is_same(theirs: Repository, ours: Repository, checkout: Path) -> bool:
    """Remotes decide where both have one, since copies of a template share their commits."""
    from apx_ls.apc.git import GitError, git  # Slow to import.

    if theirs.subfolder != ours.subfolder:
        return False
    if theirs.remote and ours.remote:
        return theirs.remote == ours.remote
    if re.fullmatch(r"[0-9a-f]{40,64}", theirs.commit):
        with suppress(GitError):
            return bool(git(checkout, "rev-parse", "--verify", f"{theirs.commit}^{{commit}}"))
    return False


def remotes(top: Path) -> set[str]:
    return {address_of(url) for _, url in _remote_urls(top)}


def address_of(url: str) -> str:
    """The same for a repository's SSH and HTTPS addresses, and without credentials."""
    address = re.sub(r"^(\w[\w+]*://)?([^/]*@)?", "", url.strip().lower())
    return re.sub(r":(\d+/|/)?", "/", address).rstrip("/").removesuffix(".git")


def _remote_urls(top: Path) -> list[tuple[str, str]]:
    config = _git_folder(top) / "config"
    return _REMOTE.findall(config.read_text("utf-8", "replace")) if config.is_file() else []


def _git_folder(top: Path) -> Path:
    """A submodule's `.git` is a file that names it."""
    if (entry := top / ".git").is_file():
        named = entry.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
        return entry if "\0" in named else top / named
    return entry
