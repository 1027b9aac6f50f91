"""Which folders are the project's: its worktrees, living or removed, and where it lay before."""

import os
import re
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from pathlib import Path

from apx_ls.apc.git import address_of, remotes
from apx_ls.apc.project import Project, find_root, git_top, main_checkout
from apx_ls.home.identity import folder_name, known_folders, remember_worktree, remembered
from apx_ls.home.path_case import real_path

# Where agents and editors make worktrees: in the repository, or beside it.
_NEARBY = re.compile(r"(.+?)(?:/\.[\w-]+/|/\.|\.|__|-)worktrees/[^/]+")
# Under the home folder, only the repository's name tells whose they are.
_BY_NAME = re.compile(
    r"\.codex/worktrees/[^/]+/([^/]+)"
    r"|(?:\.cursor/worktrees|\.claude-worktrees|conductor/workspaces)/([^/]+)/[^/]+"
)
_MOST_MOVES = 16


class Worktrees:
    """Looks at folders without opening them as projects. Made for one job: it keeps its answers."""

    def __init__(self, project: Project, time: int = 0) -> None:
        """With a `time`, a folder that a project has left since then is still that project's."""
        self._project, self._time = project, time
        self._top = git_top(project.checkout)
        self.root_of = cache(self._root_of)
        """The project's root in the worktree where an absolute folder lies; None if in none."""
        self._real = lru_cache(maxsize=4096)(real_path)

    def relative(self, path: str, cwd: str | Path | None = None) -> str:
        """A path in any worktree, from the project's root with `/`; whole if it lies in none."""
        whole = Path(os.path.normpath(os.path.join(cwd or self._project.root, path)))
        if "\0" in str(whole):
            return self._project.relative(path, cwd)
        # Further up too, since a nested repository or a link that leads out may lie between.
        for folder in (whole, *whole.parents) if os.path.isdir(whole) else whole.parents:
            if root := self.root_of(str(folder)):
                inner = self._real(folder) / whole.relative_to(folder)
                return inner.relative_to(root).as_posix()
        return whole.as_posix()

    def note_living(self) -> None:
        """Remember the worktrees that git lists, for the time when they are gone."""
        if self._top is None:
            return
        for entry in self._top.glob(".git/worktrees/*/gitdir"):
            with suppress(OSError, ValueError):
                top = real_path(entry.parent / os.fsdecode(entry.read_bytes()).strip()).parent
                if top.exists():
                    self.root_of(str(top))
                elif not remembered(top).path:
                    remember_worktree(top, self._top)

    def holds(self, folder: str, remote: str = "") -> bool:
        """`remote` is the URL that a session recorded, which counts if the folder is gone."""
        ours = self.root_of(folder) is not None
        if not (remote and self._top and self._remotes) or os.path.exists(folder):
            return ours
        real = self._real(folder)
        missing = list(takewhile(lambda up: not up.exists(), (real, *real.parents)))
        if any(remembered(up).path for up in missing) or (ours and not _named_by_path(real)):
            return ours
        if address_of(remote) not in self._remotes:
            return False
        remember_worktree(self._likely_top(missing, self._top), self._top)
        self.root_of.cache_clear()
        return self.root_of(folder) is not None

    def _root_of(self, folder: str, moves: int = 0) -> Path | None:
        project, real = self._project, self._real(folder)
        root = find_root(real)
        if moves < _MOST_MOVES and (found := self._stand_in(real, root)):
            old, new = found
            there = self._root_of(str(new / real.relative_to(old)), moves + 1)
            return old / there.relative_to(new) if there and there.is_relative_to(new) else None
        if root is None:
            inside = project.capturable and real.is_relative_to(project.root)
            return project.root if inside or real == project.root else None
        checkout = main_checkout(root)
        top = git_top(root) if checkout != root else None
        if top and self._top and main_checkout(top) == self._top:
            remember_worktree(top, self._top)
        return root if checkout == project.checkout else None

    def _stand_in(self, real: Path, root: Path | None) -> tuple[Path, Path] | None:
        """A worktree or former folder around `real` that is one no more, and what it stands for."""
        for up in (real, *real.parents) if self._time else ():
            for left, new in remembered(up).departures:
                if self._time < left:
                    return up, Path(new)
        around = list(takewhile(lambda up: up != root, (real, *real.parents)))
        for up in around:
            if target := remembered(up).stands_for:
                return up, Path(target)
        if named := _named_by_path(real):
            old, name = named
            is_ours = not old.exists() and name == self._only_name
            return (old, self._top) if is_ours and self._top else None
        for up in around:
            if found := _NEARBY.fullmatch(up.as_posix()):
                main = Path(found[1])
                is_repository = (main / ".git").exists() or remembered(main).stands_for
                if is_repository and main != real_path(Path.home()):
                    return up, main
        return None

    @cached_property
    def _only_name(self) -> str | None:
        """The repository's name, unless another project has the same."""
        top = self._top or self._project.checkout
        others = (Path(each.path) for each in known_folders() if each.ids and not each.stands_for)
        shared = any(o.name == top.name and str(o) != folder_name(top) for o in others)
        return None if shared else top.name

    @cached_property
    def _remotes(self) -> set[str]:
        return remotes(self._top) if self._top else set()

    def _likely_top(self, missing: list[Path], top: Path) -> Path:
        """A session may have begun in a subfolder, which the main checkout then has too."""
        outermost_first = missing[::-1]
        namesakes = [up for up in outermost_first if up.name == top.name]
        alike = [up for up in outermost_first if (top / missing[0].relative_to(up)).is_dir()]
        return (namesakes or alike)[0]


def _named_by_path(real: Path) -> tuple[Path, str] | None:
    """The worktree around `real` and its repository's name, if a tool keeps it under the home."""
    home = real_path(Path.home())
    found = real.is_relative_to(home) and _BY_NAME.match(real.relative_to(home).as_posix())
    return (home / found[0], found[1] or found[2]) if found else None
