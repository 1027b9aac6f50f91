"""Which project a folder belongs to, and under which id its log is kept."""

import os
import re
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
from attrs import frozen

from apx_ls import clock, jsontext
from apx_ls.errors import ApxError
from apx_ls.home.id_holders import Claims, apx_folders, path_id
from apx_ls.home.paths import project_state

MARKER = ".apc/project.json"
PROJECT_ID = re.compile(r"[0-9a-f]{12}")
MAX_FILE_BYTES = 16 * 1024 * 1024


@frozen
class Project:
    root: Path
    id: str
    ids: tuple[str, ...]
    """Every id whose rows belong to the project, `id` first."""
    checkout: Path
    """`root`, or its counterpart in the main checkout when it lies in a linked worktree."""
    declined: bool = False
    contested_id: str | None = None
    """The id in project.json, when another folder holds it."""

    @property
    def name(self) -> str:
        return self.root.name or str(self.root)

    @property
    def state(self) -> Path:
        return project_state(self.id)

    @property
    def capturable(self) -> bool:
        """Whether agents' conversations may be captured here without being asked for."""
        return not self.declined and not _holds_everything(self.root)

    @property
    def warning(self) -> str | None:
        if self.contested_id is None:
            return None
        return (
            f"{self.name} names the id {self.contested_id}, which another folder uses, so it has "
            "a log of its own. If it is the same project, moved or cloned, run `apx-ls link` in it."
        )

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
            real = Path(os.path.realpath(whole))
            whole = real if real.is_relative_to(self.root) else whole
        return (
            whole.relative_to(self.root) if whole.is_relative_to(self.root) else whole
        ).as_posix()


def confined(root: Path, relative: str | Path) -> Path:
    path = Path(os.path.realpath(root / relative))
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
    """The nearest folder up with a project marker, else the git root. Writes nothing."""
    real = Path(os.path.realpath(folder))
    marked = _nearest_with(real, MARKER)
    # A note saved in the home folder must not make one project of everything below it.
    if marked and marked != real and _holds_everything(marked):
        marked = None
    return marked or _nearest_with(real, ".git")


def main_checkout(root: Path) -> Path:
    """Where `root` lies in the main checkout, if it is in a linked git worktree."""
    top = _nearest_with(root, ".git")
    if top is None or not (top / ".git").is_file():
        return root
    try:
        entry = (top / _first_line(top / ".git").removeprefix("gitdir:").strip()).resolve()
        # A repository can write any `.git` file, so the main checkout must point back.
        points_back = (entry / _first_line(entry / "gitdir")).resolve() == top / ".git"
    except (OSError, ValueError):
        return root
    if not points_back or entry.parent.name != "worktrees":
        return root
    common = entry.parent.parent
    return (common.parent if common.name == ".git" else common) / root.relative_to(top)


def open_project(folder: Path) -> Project:
    root = find_root(folder) or Path(os.path.realpath(folder))
    checkout = main_checkout(root)
    marker = read_marker(root)
    named = marker.get("apx_id")
    if checkout != root:
        named = read_marker(checkout).get("apx_id") or named
    own = path_id(checkout)
    project_id = named if named and _may_use(checkout, named) else own
    claims = Claims(project_id)
    claims.admit(checkout)
    # Rows under the path's id are this project's, unless a stranger claimed that id.
    former = [] if own == project_id or Claims(own).is_held_against(checkout) else [own]
    return Project(
        root=root,
        id=project_id,
        ids=tuple(dict.fromkeys([project_id, *former, *claims.earlier_ids])),
        checkout=checkout,
        declined=marker.get("apx") == "declined",
        contested_id=named if named and named != project_id else None,
    )


def read_marker(root: Path) -> dict[str, Any]:
    data = read_file(root, MARKER) if os.path.lexists(f"{root}/{MARKER}") else None
    if data is None:
        return {}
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
        draft.write_bytes(orjson.dumps(marker, option=orjson.OPT_INDENT_2) + b"\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return True


def _may_use(checkout: Path, project_id: str) -> bool:
    claims = Claims(project_id)
    unclaimed = not (claims.folders or claims.linked)
    if unclaimed and path_id(checkout) != project_id:
        holders = [folder for folder in apx_folders() if folder and _names(folder, project_id)]
        if holders and checkout not in holders:
            return False
    return claims.admit(checkout)


def _names(folder: Path, project_id: str) -> bool:
    try:
        return read_marker(folder).get("apx_id") == project_id
    except (ApxError, OSError):
        return False


def _holds_everything(folder: Path) -> bool:
    return folder in (Path.home().resolve(), folder.parent)


def _nearest_with(folder: Path, name: str) -> Path | None:
    upwards = chain([folder], folder.parents)
    return next((up for up in upwards if os.path.lexists(f"{up}/{name}")), None)


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
