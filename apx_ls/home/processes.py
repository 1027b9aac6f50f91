"""Starting this package's modules as programs."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen


def python_command(module: str, *arguments: str) -> list[str]:
    # Without -P, Python would import modules from the repository that it runs in.
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(module: str, *arguments: str, folder: Path | None = None) -> "Popen[bytes]":
    """It outlives this process, and its terminal."""
    import subprocess  # Slow to import, and most hooks start nothing.

    nothing, flags = subprocess.DEVNULL, 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        python_command(module, *arguments),
        stdin=nothing,
        stdout=nothing,
        stderr=nothing,
        cwd=folder,
        start_new_session=True,
        creationflags=flags,
    )


def lower_priority() -> None:
    import psutil

    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
