"""How every process learns that something was forgotten."""

import os

from apx_ls.home.paths import machine_state
from apx_ls.home.private import replace_file


def generation() -> tuple[int, int]:
    """Changes with every `forget`. What was read under another generation may hold the text."""
    try:
        stat = os.stat(f"{machine_state()}/forgot")
    except OSError:
        return 0, 0
    return stat.st_ino, stat.st_mtime_ns


def announce() -> None:
    replace_file(machine_state() / "forgot", b"")
