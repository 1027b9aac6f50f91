"""Proof that a busy day file has only been appended to, which saves reading it again to see.

Each append of ours extends a run of signatures. Any other write, be it APX's, `forget`'s or an
editor's, leaves a signature that is not the run's last, and so ends it.
"""

import os
from contextlib import suppress
from pathlib import Path

from apx_ls.home import private

BUSY_BYTES = 8 * 1024 * 1024


def signature(stat: os.stat_result) -> str:
    """Changes with any write, even one that keeps the size and restores the time."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def note_append(state: Path, day: int, before: os.stat_result, after: os.stat_result) -> None:
    """The caller holds the store's lock."""
    first, last = _run(state, day)
    run = f"{first if last == signature(before) else signature(before)} {signature(after)}"
    # Written in place and at one length, since replacing a file would double a turn's cost.
    with suppress(OSError), open(_file(state, day), "r+b", 0, opener=_creating) as file:
        file.write(run.ljust(160).encode())


def only_grew(state: Path, day: int, since: str, current: str) -> bool:
    if since == current:
        return True
    first, last = _run(state, day)
    try:
        parts = zip(*(map(int, each.split(":")) for each in (first, since, last)), strict=True)
        return last == current and all(low <= part <= high for low, part, high in parts)
    except ValueError:
        return False


def _run(state: Path, day: int) -> tuple[str, str]:
    try:
        first, last = _file(state, day).read_text("ascii").split()
    except (OSError, ValueError):
        return "", ""
    return first, last


def _file(state: Path, day: int) -> Path:
    return state / f"index/days/{day}.run"


def _creating(path: str, flags: int) -> int:
    return private.opener(path, flags | os.O_CREAT)
