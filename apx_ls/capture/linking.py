"""Joining a folder to the log and the sessions of the folder that it was before."""

import os
import shutil
from pathlib import Path

from apx_ls.apc.project import MARKER, Project, open_project
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.capture.marks import Marks
from apx_ls.capture.snapshot import state_folder
from apx_ls.errors import BadArgument
from apx_ls.home.folders import remembered
from apx_ls.home.id_holders import Claims
from apx_ls.home.identity import ids_of, join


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
    marks = Marks(project)
    for path, agent in Catalog.of(AGENTS.values(), project.root).files.items():
        try:
            if Path(marks.origin(path, agent)[0]).is_relative_to(folder):
                return True
        except Exception:  # Whatever is wrong with one file, another may tell.
            continue
    return False
