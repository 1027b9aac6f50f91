"""`apx.link`: the user's word that this folder is the same project as another."""

from pathlib import Path
from typing import TypedDict

from attrs import field, frozen

from apx_ls.capture.linking import link
from apx_ls.commands.call import Call, Result
from apx_ls.home.id_holders import PROJECT_ID
from apx_ls.home.identity import add_ids
from apx_ls.home.paths import project_folder
from apx_ls.home.spelling import real_path
from apx_ls.shapes import about


@frozen(kw_only=True)
class Arguments:
    folder: str | None = field(
        default=None,
        metadata=about(
            "Where the project lay before, if it has no project.json; or an id that merge named.",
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
    old = arguments.folder and real_path(project.root / Path(arguments.folder).expanduser())
    if old and PROJECT_ID.fullmatch(old.name) and project_folder(old.name).is_dir():
        add_ids(project.checkout, [old.name])
        said = f"{project.name} now reads the log {old.name} too."
        return Result({"id": project.id, "report": [said]})
    linked = link(project, old or None).id
    return Result({"id": linked, "report": [f"{project.name} now uses the log {linked}."]})
