"""Which folders may use a project id. The home decides this, never a repository."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from apx_ls import jsontext
from apx_ls.home.paths import apx_home
from apx_ls.home.spelling import is_spelling_of, real_path
from apx_ls.home.state_files import read_state, try_write_state, write_state

PROJECT_ID = re.compile(r"[0-9a-f]{12}")

_KINDS: dict[str, type] = {"folders": list, "linked": list, "earlier_ids": list}


def path_id(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


class Claims:
    """One id's folders, and the ids under which its rows were logged before."""

    def __init__(self, project_id: str, home: Path | None = None) -> None:
        self.id = project_id
        # Outside the state folder, which users may delete at any time.
        self._file = (home or apx_home()) / "projects" / project_id / "apx-ls.json"
        saved, self.problem = read_state(self._file, _KINDS)
        self.folders: list[str] = saved.get("folders", [])
        self.linked: list[str] = saved.get("linked", [])
        self.earlier_ids = list(filter(PROJECT_ID.fullmatch, saved.get("earlier_ids", [])))

    @property
    def holders(self) -> list[str]:
        return self.folders + self.linked

    def names(self, folder: Path) -> bool:
        holders = self.holders
        return folder_name(folder) in holders or any(is_spelling_of(h, folder) for h in holders)

    def admit(self, folder: Path) -> bool:
        """Whether the folder may use the id. The first to ask gets it."""
        if self.names(folder):
            return True
        # A damaged file may have named another folder.
        if (self.holders or self.problem) and path_id(folder) != self.id:
            return False
        # An id made from this very path is taken back from a folder that only claimed it.
        self.folders = [folder_name(folder)]
        try_write_state(self._file, self._state)
        return True

    def is_held_against(self, folder: Path) -> bool:
        return bool(self.holders) and not self.names(folder)

    def link(self, folder: Path) -> None:
        self.linked = sorted({*self.linked, folder_name(folder)})
        write_state(self._file, self._state)

    def include(self, earlier_ids: list[str]) -> None:
        self.earlier_ids = sorted({*self.earlier_ids, *earlier_ids} - {self.id})
        write_state(self._file, self._state)

    def release(self, folder: Path) -> None:
        """What lies in that folder from now on is another project."""
        self.folders = [name for name in self.folders if name != folder_name(folder)]
        self.linked = [name for name in self.linked if name != folder_name(folder)]
        write_state(self._file, self._state)

    def mend(self, users: list[str]) -> None:
        """Write a damaged file anew, with the folders that are known to have used the id."""
        self.linked = sorted({*self.linked, *users} - {*self.folders})
        try_write_state(self._file, self._state)

    @property
    def _state(self) -> dict[str, Any]:
        return {"folders": self.folders, "linked": self.linked, "earlier_ids": self.earlier_ids}


def ids_held_by(folder: Path) -> list[str]:
    """Looks through every project's file."""
    names = sorted(file.parent.name for file in apx_home().glob("projects/*/apx-ls.json"))
    return [name for name in names if PROJECT_ID.fullmatch(name) and Claims(name).names(folder)]


def apx_folders(home: Path | None = None) -> list[Path | None]:
    """The projects registered with APX, in its order: global rows name them by position."""
    try:
        entries = jsontext.loads(((home or apx_home()) / "config.json").read_bytes())["projects"]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    paths = [
        entry.get("path") if isinstance(entry, dict) else None
        for entry in (entries if isinstance(entries, list) else [])
    ]
    return [real_path(path) if isinstance(path, str) else None for path in paths]


def folder_name(folder: Path) -> str:
    """As our JSON files hold it."""
    return os.fsencode(folder).decode(errors="backslashreplace")
