"""What the home remembers of a folder, since what is checked out in it comes and goes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, asdict, field, frozen

from apx_ls.home.id_holders import PROJECT_ID, folder_name, path_id
from apx_ls.home.paths import folder_records, project_folder
from apx_ls.home.private import replace_file
from apx_ls.home.state_files import read_state, try_write_state

_KINDS: dict[str, type] = {"path": str, "ids": list, "stands_for": str, "repository": list}


class Repository(NamedTuple):
    """What a project is known by on another machine. Each is empty where there is none."""

    remote: str = ""
    commit: str = ""
    """The first that was checked out."""
    subfolder: str = ""


@frozen
class Folder:
    path: str = ""
    """Empty for a folder that was never seen."""
    ids: list[str] = Factory(list)
    """Every id that the project in it has used, the latest first."""
    stands_for: str = ""
    """The main checkout of a worktree, or where a project has moved to."""
    repository: Repository = Factory(Repository)
    problem: str | None = field(default=None, eq=False)

    @property
    def has_log(self) -> bool:
        return any(os.path.isdir(project_folder(each) / "messages") for each in self.ids)


def remembered(folder: Path) -> Folder:
    return by_path_id(path_id(folder))


def by_path_id(name: str) -> Folder:
    return _read(folder_records() / f"{name}.json")


def _read(record: Path) -> Folder:
    saved, problem = read_state(record, _KINDS)
    saved["repository"] = Repository(*saved.get("repository", [])[:3])
    saved["ids"] = list(filter(PROJECT_ID.fullmatch, saved.get("ids", [])))
    return Folder(**saved, problem=problem)


def remember(folder: Path, known: Folder) -> None:
    state = asdict(known) | {"path": folder_name(folder), "repository": [*known.repository]}
    del state["problem"]
    try_write_state(folder_records() / f"{path_id(folder)}.json", state)


def remember_worktree(worktree: Path, main: Path) -> None:
    known = remembered(worktree)
    if known.stands_for != folder_name(main):
        remember(worktree, Folder(ids=known.ids, stands_for=folder_name(main)))


def has_declined(folder: Path) -> bool:
    return os.path.exists(_declining(folder))


def remember_declined(folder: Path, declined: bool) -> None:
    """As an empty file, which no damage can turn into a yes."""
    with suppress(OSError):
        if not declined:
            _declining(folder).unlink()
        elif not has_declined(folder):
            replace_file(_declining(folder), b"")


def _declining(folder: Path) -> Path:
    return folder_records() / f"{path_id(folder)}.declined"


def includes_nested(folder: Path) -> bool:
    """Whether the repositories inside the folder share its log, as in the first release."""
    return os.path.exists(_nesting(folder))


def remember_nesting(folder: Path) -> None:
    with suppress(OSError):
        replace_file(_nesting(folder), b"")


def _nesting(folder: Path) -> Path:
    return folder_records() / f"{path_id(folder)}.nested"


def known_folders(home: Path | None = None) -> Iterator[Folder]:
    records = home / folder_records().name if home else folder_records()
    return map(_read, sorted(records.glob("?" * 12 + ".json")))  # Not a sync tool's copies.
