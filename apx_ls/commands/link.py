"""`apx.link`: declare that this folder is the same project as another."""

import os
import shutil
from pathlib import Path
from typing import TypedDict

from apx_ls.apc.project import MARKER, Project, open_project
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.capture.checkpoints import Checkpoints
from apx_ls.capture.last_capture import state_folder
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.home.identity import PROJECT_ID, Claims, add_ids, ids_of, join, remembered
from apx_ls.home.path_case import real_path
from apx_ls.home.paths import project_folder
from apx_ls.shapes import argument, light_dataclass


def link(project: Project, old: Path | None) -> Project:
    """Take the contested id, and all that `old` had. Gives the project as it then is."""
    if old and not (ids_of(old) or remembered(old).path or _had_sessions(project, old)):
        raise BadArgument("folder", f"nothing was logged under {old}; check the path")
    former = [old] if old and old != project.checkout else []
    if project.contested_id:
        claims = Claims(project.contested_id)
        former += [folder for folder in map(Path, claims.holders) if not os.path.exists(folder)]
        claims.link(project.checkout)
    for folder in dict.fromkeys(former):
        join(project.checkout, folder, has_left=_is_left(project, folder))
    linked = open_project(project.root)
    # A database of many projects' sessions was read for the folders that were known then.
    shutil.rmtree(state_folder(linked), ignore_errors=True)
    return linked


def _is_left(project: Project, folder: Path) -> bool:
    if any(os.path.lexists(folder / name) for name in (".git", MARKER)):
        return False
    return not folder.exists() or folder.is_relative_to(project.checkout)


def _had_sessions(project: Project, folder: Path) -> bool:
    checkpoints = Checkpoints(project)
    for path, agent in Catalog.of(AGENTS.values(), project.root).files.items():
        try:
            if Path(checkpoints.origin(path, agent)[0]).is_relative_to(folder):
                return True
        except Exception:  # Whatever is wrong with one file, another may tell.
            continue
    return False


@light_dataclass
class Arguments:
    folder: str | None = argument(
        "Where the project lay before, if it has no project.json; or an id that merge named.",
        default=None,
        metavar="OLD_FOLDER",
        positional=True,
        is_path=True,
    )


class Answer(TypedDict):
    id: str
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    project = call.project
    if not (project.contested_id or arguments.folder):
        report = [
            f"{project.name} already uses the log {project.id}.",
            "If it has moved, name its old folder: `apx-ls link OLD_FOLDER`.",
        ]
        return Result({"id": project.id, "report": report})
    old = arguments.folder and real_path(project.root / Path(arguments.folder).expanduser())
    if old and PROJECT_ID.fullmatch(old.name) and project_folder(old.name).is_dir():
        add_ids(project.checkout, [old.name])
        said = f"{project.name} now reads the log {old.name} too."
        return Result({"id": project.id, "report": [said]})
    linked = link(project, old or None).id
    return Result({"id": linked, "report": [f"{project.name} now uses the log {linked}."]})
