"""Running heavy subcommands in child processes, so that the server stays responsive."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from apx_ls import debug, jsontext
from apx_ls.apc.project import Project
from apx_ls.home.processes import python_command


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
            # Attached, it ends when its standard input closes, and so when this process does.
            command = python_command("apx_ls", *arguments, "--json", "--attached")
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=self._project.root
            )
        debug.note("child started", job=arguments[0], pid=child.pid, root=self._project.root)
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
