"""Running heavy subcommands in child processes, so that the server stays responsive."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from apx_ls import debug, jsontext
from apx_ls.apc.project import Project


class Job:
    """Runs children one after another until it is stopped, which any thread may do, for good."""

    def __init__(self, project: Project) -> None:
        self.stopped = threading.Event()
        self.failed = False
        """Whether the last child ended badly, and not because it was stopped."""
        self._project = project
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()

    def lines_of(self, *arguments: str) -> Iterator[dict[str, Any]]:
        with self._starting:
            if self.stopped.is_set():
                return
            self._child = child = start_attached(self._project, *arguments)
        with debug.timed("child ended", job=arguments[0], pid=child.pid) as facts, child:
            for line in child.stdout or ():
                with suppress(ValueError):
                    yield jsontext.loads(line)
            facts["status"] = child.wait()
        self.failed = child.returncode != 0 and not self.stopped.is_set()

    def stop(self) -> None:
        with self._starting:
            self.stopped.set()
        if self._child:
            self._child.kill()  # A suspended process heeds nothing milder, and no row is lost.
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(2)


def start_attached(project: Project, *arguments: str) -> "subprocess.Popen[bytes]":
    """It prints an object a line, and ends when this process does."""
    command = _command(*arguments, "--json", "--attached")
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=project.root
    )
    debug.note("child started", job=arguments[0], pid=child.pid, root=project.root)
    return child


def start_detached(project: Project, *arguments: str) -> None:
    nothing = subprocess.DEVNULL
    child = subprocess.Popen(
        _command(*arguments),
        stdin=nothing,
        stdout=nothing,
        stderr=nothing,
        cwd=project.root,
        start_new_session=True,
    )
    debug.note("child started", job=arguments[0], pid=child.pid, root=project.root)


def _command(*arguments: str) -> list[str]:
    # Without -P, Python would import modules from the repository that it runs in.
    return [sys.executable, "-P", "-m", "apx_ls", *arguments]
