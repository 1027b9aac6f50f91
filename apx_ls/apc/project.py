"""Which project a folder belongs to, and under which id its log is kept."""

import json
import os
import unicodedata
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls.apc.git import describe
from apx_ls.errors import ApxError
from apx_ls.home.identity import (
    PROJECT_ID,
    Claims,
    Folder,
    apx_folders,
    has_declined,
    identify,
    includes_nested,
    path_id,
    predates_records,
    remember_declined,
    remember_nesting,
    remember_worktree,
    remembered,
)
from apx_ls.home.path_case import real_path
from apx_ls.home.paths import project_state

MARKER = ".apc/project.json"
MAX_FILE_BYTES = 16 * 1024 * 1024


class Project(NamedTuple):
    root: Path
    id: str
    ids: tuple[str, ...]
    """Every id whose rows belong to the project, `id` first."""
    checkout: Path
    """`root`, or its counterpart in the main checkout when it lies in a linked worktree."""
    declined: bool = False
    contested_id: str | None = None
    """The id in project.json, when another folder holds it."""
    problems: tuple[str, ...] = ()
    """The damage in its files that it was opened in spite of."""

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    @property
    def state(self) -> Path:
        return project_state(self.id)

    @property
    def capturable(self) -> bool:
        """Whether agents' conversations may be captured here without being asked for."""
        return not self.declined and not _is_home_or_root(self.root)

    @property
    def warning(self) -> str | None:
        contested = self.contested_id and (
            f"{self.name} names the id {self.contested_id}, which another folder uses, so it has "
            "a log of its own. If it is the same project, moved or cloned, run `apx-ls link` in it."
        )
        return " ".join(filter(None, [contested, *self.problems])) or None

    def inside(self, relative: str | Path) -> Path:
        """A path in the repository, refused if a link or `..` leads out of it."""
        return confined(self.root, relative)

    def writable(self, relative: str) -> Path:
        path = self.inside(relative)
        # A link into .git would turn a note into a hook or a setting.
        in_git = ".git" in (part.lower() for part in path.relative_to(self.root).parts)
        if in_git or (path.exists() and not path.is_file()):
            raise ApxError(f"{self.root / relative} is not an ordinary file. Replace it with one.")
        return path

    def relative(self, path: str, cwd: str | Path | None = None) -> str:
        """A path as steps store it: from the root with `/`, or whole if it lies elsewhere."""
        whole = Path(os.path.normpath(os.path.join(cwd or self.root, path)))
        if not whole.is_relative_to(self.root) and "\0" not in path:
            real = real_path(whole)
            whole = real if real.is_relative_to(self.root) else whole
        return (
            whole.relative_to(self.root) if whole.is_relative_to(self.root) else whole
        ).as_posix()


def confined(root: Path, relative: str | Path) -> Path:
    path = real_path(root / relative)
    if not path.is_relative_to(root):
        raise ApxError(
            f"{root / relative} leads outside the project, to {path}. "
            "Replace the link with a real file or folder."
        )
    return path


def read_file(root: Path, relative: str | Path) -> bytes | None:
    """A repository file's bytes, or None where there is no such file."""
    path = confined(root, relative)
    if not path.is_file():
        return None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ApxError(f"{path} is larger than 16 MiB. Make it smaller.")
    return path.read_bytes()


def find_root(folder: Path) -> Path | None:
    """The nearest folder up with a project marker or a git repository. Writes nothing."""
    real = real_path(folder)
    passed: list[Path] = []
    for up in chain([real], real.parents):
        # A note saved in the home folder must not make one project of everything below it.
        marked = os.path.lexists(f"{up}/{MARKER}") and (up == real or not _is_home_or_root(up))
        if marked or os.path.lexists(f"{up}/.git"):
            # A project stays one when its marker goes, or when another appears above it.
            own = next((below for below in passed if _has_own_log(below)), None)
            return own or (up if marked else _parent_sharing_log(up) or up)
        passed.append(up)
    return None


def git_top(folder: Path) -> Path | None:
    upwards = chain([folder], folder.parents)
    return next((up for up in upwards if os.path.lexists(f"{up}/.git")), None)


def main_checkout(root: Path) -> Path:
    """Where `root` lies in the main checkout, if it is in a linked git worktree."""
    top = git_top(root)
    if top is None or not (top / ".git").is_file():
        return root
    try:
        entry = (top / _first_line(top / ".git").removeprefix("gitdir:").strip()).resolve()
        # A repository can write any `.git` file, so the main checkout must point back.
        points_back = real_path(entry / _first_line(entry / "gitdir")) == top / ".git"
    except (OSError, ValueError):
        return root
    if not points_back or entry.parent.name != "worktrees":
        return root
    common = real_path(entry.parent.parent)
    return (common.parent if common.name == ".git" else common) / root.relative_to(top)


def open_project(folder: Path) -> Project:
    root = find_root(folder) or real_path(folder)
    checkout = main_checkout(root)
    # A window can outlive its folder, which must not then become a project of its own.
    if not root.exists() and (successor := remembered(root).stands_for):
        checkout = Path(successor)
    problems: list[str] = []
    try:
        markers = [read_marker(each) for each in dict.fromkeys([checkout, root])]
    except ApxError as error:
        if not remembered(checkout).ids:
            raise
        # A merge conflict in it must not stop the log that the folder is known to have.
        markers, problems = [{}], [f"{error} Automatic capture waits for that."]
    if checkout != root and (top := git_top(root)):
        remember_worktree(top, main_checkout(top))
    named = next(filter(None, (marker.get("apx_id") for marker in markers)), None)
    if markers[0]:
        remember_declined(checkout, declines(markers[0]))
        if predates_records(checkout):
            remember_nesting(checkout)
    declined = has_declined(checkout) or any(map(declines, markers))
    usable = named if named and not _apx_gives_to_another(checkout, named) else None
    identity = identify(checkout, usable, describe(checkout, git_top(checkout)))
    return Project(
        root=root,
        id=identity.ids[0],
        ids=identity.ids,
        checkout=checkout,
        declined=declined or bool(problems),
        contested_id=named if named and named != identity.ids[0] else None,
        problems=(*problems, *identity.problems),
    )


def read_marker(root: Path) -> dict[str, Any]:
    data = read_file(root, MARKER) if os.path.lexists(f"{root}/{MARKER}") else None
    if data is None:
        return {}
    from apx_ls import jsontext  # Slow to import, and a hook only calls `find_root`.

    try:
        marker = jsontext.loads(data)
    except ValueError as error:
        raise ApxError(f"{root / MARKER} is not valid JSON: {error}. Fix or remove it.") from None
    if not isinstance(marker, dict):
        raise ApxError(f"{root / MARKER} must hold a JSON object. Fix or remove it.")
    named = marker.get("apx_id")
    if named and not (isinstance(named, str) and PROJECT_ID.fullmatch(named)):
        raise ApxError(
            f"apx_id in {root / MARKER} must be 12 lower-case hex digits, not {named!r:.60}. "
            "Fix it, or remove that line."
        )
    return marker


def ensure_marker(project: Project) -> bool:
    """Create project.json if it is missing, and say whether it was."""
    from apx_ls import clock

    path = project.writable(MARKER)
    marker = {
        "name": project.name,
        "version": "0.1.0",
        "apc": "0.1.0",
        "created": clock.stamp(clock.now())[:19] + "Z",
        "apx": None,
        "apx_id": project.id,
    }
    if path.exists():
        return False
    path.parent.mkdir(exist_ok=True)
    # Renamed into place, since another window must never read half a marker.
    draft = path.with_name(f".project-{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(json.dumps(marker, indent=2, ensure_ascii=False).encode() + b"\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True


def declines(marker: dict[str, Any]) -> bool:
    """However it was typed, since a slip must not turn capture on."""
    return "declin" in unicodedata.normalize("NFKC", str(marker.get("apx"))).lower()


def _has_own_log(folder: Path) -> bool:
    known = remembered(folder)
    return known.has_log and not known.stands_for and not _is_home_or_root(folder)


def _parent_sharing_log(repository: Path) -> Path | None:
    """The marked folder above, if the first release kept the repository's log there."""
    for up in repository.parents:
        marked = os.path.lexists(f"{up}/{MARKER}")
        if includes_nested(up) or (marked and predates_records(up)):
            checkout = main_checkout(repository)
            apart = _is_home_or_root(up) or up not in checkout.parents
            return None if apart or _had_rows(checkout) else up
        if marked:
            break
    return None


def _had_rows(folder: Path) -> bool:
    return Folder(ids=remembered(folder).ids or [path_id(folder)]).has_log


def _apx_gives_to_another(checkout: Path, project_id: str) -> bool:
    if Claims(project_id).holders or path_id(checkout) == project_id:
        return False
    holders = [folder for folder in apx_folders() if folder and _names(folder, project_id)]
    return bool(holders) and checkout not in holders


def _names(folder: Path, project_id: str) -> bool:
    try:
        return read_marker(folder).get("apx_id") == project_id
    except (ApxError, OSError):
        return False


def _is_home_or_root(folder: Path) -> bool:
    return folder in (real_path(Path.home()), folder.parent)


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
