"""Which working folders are the project's, and paths from the root of their worktree."""

import os
import re
from collections.abc import Callable
from functools import cache, lru_cache, partial

from apx_ls.apc.project import Project
from apx_ls.apc.worktrees import Worktrees
from apx_ls.home.identity import by_path_id, path_id

_HASHED = re.compile(r"[0-9a-f]{64}")


class Places:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._worktrees = Worktrees(project)
        self._worktrees.note_living()
        self._is_gone = cache(lambda folder: not os.path.exists(self._named(folder)))
        self._holds = cache(self._find_holds)
        self._relative = lru_cache(maxsize=4096)(self._find_relative)

    def is_ours(self, folder: str, remote: Callable[[], str] = str) -> bool:
        """`remote` gives the git URL that the session recorded, if any."""
        return self._holds(folder, remote() if self._is_gone(folder) else "")

    def relative_to(self, folder: str, origin: str) -> Callable[[str], str]:
        """For a turn that ran in `folder`, in a conversation that began in `origin`."""
        return partial(self._relative, self._named(folder) or self._named(origin))

    def _find_holds(self, folder: str, remote: str) -> bool:
        return bool(named := self._named(folder)) and self._worktrees.holds(named, remote)

    def _find_relative(self, folder: str, path: str) -> str:
        path = os.path.expanduser(path) if path[:2] == "~/" else path
        return self._worktrees.relative(path, folder)

    def _named(self, folder: str) -> str:
        """An absolute path, or nothing. Gemini CLI may give only the SHA-256 of one."""
        if _HASHED.fullmatch(folder):
            root = self._project.root
            folder = str(root) if folder[:12] == path_id(root) else by_path_id(folder[:12]).path
        return folder if os.path.isabs(folder) and "\0" not in folder else ""
