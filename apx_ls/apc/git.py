"""The one way to run git: it reads objects and refs, writes nothing and starts no other program."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apx_ls import lazily
from apx_ls.errors import ApxError
from apx_ls.home.identity import Repository

# Every command calls `describe`, so what running git needs is imported on use.
if TYPE_CHECKING:
    import subprocess

TIMEOUT_SECONDS = 30
MAX_OUTPUT_BYTES = 64 * 1024 * 1024
_PLAIN_DIFF = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules"),
    *("--submodule=short", f"-O{os.devnull}"),
)
# Commands that read the work tree, such as `status` and `diff`, are absent: they run its filters.
_COMMANDS = {
    "blame": ("--no-textconv", "--no-ignore-revs-file"),
    "cat-file": (),
    "diff-index": ("--cached", *_PLAIN_DIFF),
    "diff-tree": _PLAIN_DIFF,
    "for-each-ref": (),
    "grep": (
        *("--no-textconv", "--no-color", "--no-recurse-submodules"),
        *("--no-line-number", "--no-column", "--no-full-name"),
    ),
    "log": _PLAIN_DIFF,
    "ls-tree": (),
    "merge-base": (),
    "rev-list": (),
    "rev-parse": (),
    "worktree list": (),
}
_SETTINGS = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "core.quotePath=false"),
    *("log.showSignature=false", "log.diffMerges=separate", "format.pretty=medium"),
    *("log.mailmap=false", f"mailmap.file={os.devnull}", "i18n.logOutputEncoding=UTF-8"),
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # Older gits ignore the next, and fetch missing objects.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# The others, as a hook that started us has them, would point git at another repository.
_USERS_OWN = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_REMOTE = lazily.pattern(r'^\s*\[remote "([^"]*)"[^\[]*?^\s*url\s*=\s*"?([^"\s]+)', re.MULTILINE)
_FIRST_COMMIT = lazily.pattern(rb"[0-9a-f]{40,64} ([0-9a-f]{40,64}) ")
_ON_A_HOST = lazily.pattern(r"(?!file:)[^/\\]{2,}:")


class GitError(ApxError):
    """Git gave no answer. The message says why."""


class GitRefused(GitError):
    """Git ran and said no, as it does outside a repository or to an unknown revision."""


def git(folder: Path, command: str, *arguments: str, **options: Any) -> str:
    return git_bytes(folder, command, *arguments, **options).decode(errors="replace")


def git_bytes(
    folder: Path,
    command: str,
    *arguments: str,
    stdin: str = "",
    timeout: float = TIMEOUT_SECONDS,
    globs: bool = False,
) -> bytes:
    """What the command prints. Put `--end-of-options` before a revision that someone typed."""
    import subprocess
    import tempfile

    if command == "blame" and (len(arguments) < 3 or arguments[-3].startswith("-")):
        raise ValueError("blame ends with REVISION -- PATH: the work tree would run its filters")
    line = [
        _program(),
        "--no-pager",
        "-C",
        str(folder),
        *([] if globs else ["--literal-pathspecs"]),
    ]
    line += [word for setting in _SETTINGS for word in ("-c", setting)]
    line += [*command.split(), *_COMMANDS[command], *arguments]
    kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _USERS_OWN}
    # Files in place of pipes, so that git never waits for us while we wait for it.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints:
        given.write(os.fsencode(stdin))
        given.seek(0)
        try:
            process = subprocess.Popen(
                line,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=kept | _ENVIRONMENT,
            )
        except (OSError, ValueError) as error:
            raise GitError(f"git could not be run: {error}.") from None
        output = _output(process, command, timeout)
        if process.returncode:
            complaints.seek(0)
            said = complaints.read(2000).decode(errors="replace").strip().partition("\n")[0]
            why = f"git says “{said.removeprefix('fatal: ') or 'no'}”."
            raise GitRefused(why, status=process.returncode)
    return output


def _output(process: "subprocess.Popen[bytes]", command: str, timeout: float) -> bytes:
    import threading

    late = threading.Event()

    def stop() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(timeout, stop)
    timer.daemon = True
    timer.start()
    try:
        with process:
            assert process.stdout
            output = process.stdout.read(MAX_OUTPUT_BYTES + 1)
            if len(output) > MAX_OUTPUT_BYTES:
                process.kill()
                raise GitError(f"git {command} gave more than 64 MiB. Ask about less.")
    finally:
        timer.cancel()
    if late.is_set():
        raise GitError(f"git {command} did not answer within {timeout:g} s.")
    return output


def _program() -> str:
    """From PATH's absolute folders only: a relative one is the repository's to fill."""
    import shutil

    for folder in filter(os.path.isabs, os.get_exec_path()):
        if found := shutil.which(os.path.join(folder, "git.exe" if os.name == "nt" else "git")):
            return found
    raise GitError("git is not installed.")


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


def branch_of(top: Path | None) -> str:
    """Empty where none is checked out. No git is run, since a hook asks."""
    with suppress(OSError):
        if top and (head := _git_folder(top) / "HEAD").is_file():
            return head.read_text("utf-8", "replace").strip().partition("ref: refs/heads/")[2]
    return ""


def is_same(theirs: Repository, ours: Repository, checkout: Path) -> bool:
    """Remotes decide where both have one, since copies of a template share their commits."""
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
