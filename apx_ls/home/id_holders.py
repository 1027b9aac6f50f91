"""Which folders may use a project id. The home decides this, never a repository."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from apx_ls import jsontext
from apx_ls.home.paths import apx_home, project_folder
from apx_ls.home.private import replace_file


def path_id(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


class Claims:
    """One id's folders, and the ids under which its rows were logged before."""

    def __init__(self, project_id: str) -> None:
        self._id = project_id
        # Outside the state folder, which users may delete at any time.
        self._file = project_folder(project_id) / "apx-ls.json"
        saved = _read_object(self._file)
        self.folders: list[str] = saved.get("folders", [])
        self.linked: list[str] = saved.get("linked", [])
        self.earlier_ids: list[str] = saved.get("earlier_ids", [])

    def admit(self, folder: Path) -> bool:
        """Whether the folder may use the id. The first to ask gets it."""
        if _name(folder) in self.folders + self.linked:
            return True
        if (self.folders or self.linked) and path_id(folder) != self._id:
            return False
        # An id made from this very path is taken back from a folder that only claimed it.
        self.folders = [_name(folder)]
        with suppress(OSError):  # A read-only home can still be read.
            self._save()
        return True

    def is_held_against(self, folder: Path) -> bool:
        return bool(self.folders) and _name(folder) not in self.folders + self.linked

    def link(self, folder: Path, earlier_ids: list[str]) -> None:
        self.linked = sorted({*self.linked, _name(folder)})
        self.earlier_ids = sorted({*self.earlier_ids, *earlier_ids} - {self._id})
        self._save()

    def _save(self) -> None:
        saved = {"folders": self.folders, "linked": self.linked, "earlier_ids": self.earlier_ids}
        replace_file(self._file, orjson.dumps(saved, option=orjson.OPT_INDENT_2))


def apx_folders() -> list[Path | None]:
    """The projects registered with APX, in its order: global rows name them by position."""
    entries = _read_object(apx_home() / "config.json").get("projects")
    paths = [
        entry.get("path") if isinstance(entry, dict) else None
        for entry in (entries if isinstance(entries, list) else [])
    ]
    return [Path(os.path.realpath(path)) if isinstance(path, str) else None for path in paths]


def _name(folder: Path) -> str:
    return os.fsencode(folder).decode(errors="backslashreplace")


def _read_object(path: Path) -> dict[str, Any]:
    try:
        value = jsontext.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
