"""`apx.link`: the user's word that this folder is the same project as another."""

import os
from pathlib import Path
from typing import TypedDict

from attrs import field, frozen

from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.home.id_holders import Claims, path_id
from apx_ls.ledger.store import Store
from apx_ls.shapes import about


@frozen(kw_only=True)
class Arguments:
    folder: str | None = field(
        default=None,
        metadata=about(
            "Where the project lay before, if it has no project.json to know it by.",
            metavar="OLD_FOLDER",
            positional=True,
            is_path=True,
        ),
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
    claims = Claims(project.contested_id or project.id)
    earlier = [path_id(Path(folder)) for folder in claims.folders if not os.path.exists(folder)]
    if arguments.folder:
        old = Path(os.path.realpath(project.root / Path(arguments.folder).expanduser()))
        if not Store.of_project(path_id(old)).days():
            raise BadArgument("folder", f"nothing was logged under {old}; check the path")
        earlier.append(path_id(old))
    claims.link(project.checkout, earlier)
    linked = project.contested_id or project.id
    return Result({"id": linked, "report": [f"{project.name} now uses the log {linked}."]})
