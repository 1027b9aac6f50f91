"""Which working folders are the project's, and paths from the root of their worktree."""

import os
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.apc.worktrees import Worktrees
from apx_ls.home.identity import by_path_id, path_id, remembered
from apx_ls.home.path_case import real_path

_HASHED = re.compile(r"[0-9a-f]{64}")


class Places:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._worktrees = cache(partial(Worktrees, project))
        self._worktrees(0).note_living()
        self._is_gone = cache(lambda folder: not os.path.exists(self._named(folder)))
        self._left = cache(self._find_left)
        self._holds = cache(self._find_holds)
        self._relative = lru_cache(maxsize=4096)(self._find_relative)

    def is_ours(self, folder: str, time: int, remote: Callable[[], str] = str) -> bool:
        """At that time, or now for 0. `remote` gives the git URL that the session recorded."""
        return self._holds(
            folder, self._era(folder, time), remote() if self._is_gone(folder) else ""
        )

    def was_ever_ours(self, folder: str) -> bool:
        times = [0, *(left - 1 for left in self._left(folder))]
        return any(self.is_ours(folder, time) for time in times)

    def relative_to(self, folder: str, origin: str, time: int) -> Callable[[str], str]:
        """For a turn that ran in `folder`, in a conversation that began in `origin`."""
        named = self._named(folder) or self._named(origin)
        return partial(self._relative, named, self._era(named, time))

    def _era(self, folder: str, time: int) -> int:
        """Just before the next move out of the folder, so that times share their answers; or 0."""
        return min((left - 1 for left in self._left(folder) if 0 < time < left), default=0)

    def _find_left(self, folder: str) -> list[int]:
        """The times when a project moved out of it."""
        real = real_path(Path(named)) if (named := self._named(folder)) else None
        around = (real, *real.parents) if real else ()
        return [time for up in around for time, _ in remembered(up).departures]

    def _find_holds(self, folder: str, era: int, remote: str) -> bool:
        return bool(named := self._named(folder)) and self._worktrees(era).holds(named, remote)

    def _find_relative(self, folder: str, era: int, path: str) -> str:
        path = os.path.expanduser(path) if path[:2] == "~/" else path
        return self._worktrees(era).relative(path, folder)

    def _named(self, folder: str) -> str:
        """An absolute path, or nothing. Gemini CLI may give only the SHA-256 of one."""
        if _HASHED.fullmatch(folder):
            root = self._project.root
            folder = str(root) if folder[:12] == path_id(root) else by_path_id(folder[:12]).path
        return folder if os.path.isabs(folder) and "\0" not in folder else ""
