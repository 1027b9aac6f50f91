"""A folder's project ids: which it writes under, which it has had, and who may use each."""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls.home.path_case import is_spelling_of, real_path
from apx_ls.home.paths import apx_home, folder_records, project_folder
from apx_ls.home.private import read_state, replace_file, try_write_state, write_state

PROJECT_ID = re.compile(r"[0-9a-f]{12}")
_CLAIM_FIELDS: dict[str, type] = {"folders": list, "linked": list, "earlier_ids": list}
_FOLDER_FIELDS: dict[str, type] = {
    "path": str,
    "ids": list,
    "stands_for": str,
    "repository": list,
    "moves": list,
}


def path_id(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


class Claims:
    """One id's folders, and the ids under which its rows were logged before."""

    def __init__(self, project_id: str, home: Path | None = None) -> None:
        self.id = project_id
        # Outside the state folder, which users may delete at any time.
        self._file = (home or apx_home()) / "projects" / project_id / "apx-ls.json"
        saved, self.problem = read_state(self._file, _CLAIM_FIELDS)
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
    from apx_ls import jsontext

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


class Repository(NamedTuple):
    """What a project is known by on another machine. Each is empty where there is none."""

    remote: str = ""
    commit: str = ""
    """The first that was checked out."""
    subfolder: str = ""


class Folder(NamedTuple):
    path: str = ""
    """Empty for a folder that was never seen."""
    ids: Sequence[str] = ()
    """Every id that the project in it has used, the latest first."""
    stands_for: str = ""
    """The main checkout of a worktree, or where a project has moved to."""
    repository: Repository = Repository()
    problem: str | None = None
    moves: Sequence[str] = ()
    """For each project that has moved out of it: the time, a space, and the new folder."""

    @property
    def departures(self) -> list[tuple[int, str]]:
        parts = (each.partition(" ") for each in self.moves)
        return sorted((int(at), new) for at, _, new in parts if at.isdecimal())

    @property
    def has_log(self) -> bool:
        return any(os.path.isdir(project_folder(each) / "messages") for each in self.ids)


def remembered(folder: Path) -> Folder:
    return by_path_id(path_id(folder))


def by_path_id(name: str) -> Folder:
    return _read(folder_records() / f"{name}.json")


def _read(record: Path) -> Folder:
    saved, problem = read_state(record, _FOLDER_FIELDS)
    saved["repository"] = Repository(*saved.get("repository", [])[:3])
    saved["ids"] = list(filter(PROJECT_ID.fullmatch, saved.get("ids", [])))
    return Folder(**saved, problem=problem)


def remember(folder: Path, known: Folder) -> None:
    state = known._asdict() | {"path": folder_name(folder), "repository": [*known.repository]}
    del state["problem"]
    try_write_state(folder_records() / f"{path_id(folder)}.json", state)


def remember_worktree(worktree: Path, main: Path) -> None:
    known = remembered(worktree)
    if known.stands_for != folder_name(main):
        remember(worktree, Folder(ids=known.ids, stands_for=folder_name(main), moves=known.moves))


def has_declined(folder: Path) -> bool:
    return os.path.exists(_declined_file(folder))


def remember_declined(folder: Path, declined: bool) -> None:
    """As an empty file, which no damage can turn into a yes."""
    _set_flag(_declined_file(folder), declined)


def is_off_in_editor(folder: Path) -> bool:
    """Whether the last editor to open it had capture switched off."""
    return os.path.exists(_editor_off_file(folder))


def remember_editor_switch(folder: Path, captures: bool) -> None:
    _set_flag(_editor_off_file(folder), not captures)


def _editor_off_file(folder: Path) -> Path:
    return folder_records() / f"{path_id(folder)}.editor-off"


def _set_flag(file: Path, wanted: bool) -> None:
    with suppress(OSError):
        if not wanted:
            file.unlink()
        elif not os.path.exists(file):
            replace_file(file, b"")


def _declined_file(folder: Path) -> Path:
    return folder_records() / f"{path_id(folder)}.declined"


def includes_nested(folder: Path) -> bool:
    """Whether the repositories inside the folder share its log, as in the first release."""
    return os.path.exists(_nested_file(folder))


def remember_nesting(folder: Path) -> None:
    with suppress(OSError):
        replace_file(_nested_file(folder), b"")


def _nested_file(folder: Path) -> Path:
    return folder_records() / f"{path_id(folder)}.nested"


def known_folders(home: Path | None = None) -> Iterator[Folder]:
    records = home / folder_records().name if home else folder_records()
    return map(_read, sorted(records.glob("?" * 12 + ".json")))  # Not a sync tool's copies.


class Identity(NamedTuple):
    ids: tuple[str, ...]
    """The one to write under first."""
    problems: tuple[str, ...]


def identify(checkout: Path, named: str | None, repository: Repository) -> Identity:
    """`named` is the id in its marker. Without one that it may use, it keeps the id it had."""
    known = remembered(checkout)
    problems = [known.problem] if known.problem else []
    used = [*known.ids] if known.ids and not known.problem else _adopt(checkout)
    by_id = {name: Claims(name) for name in filter(None, [named, *used, path_id(checkout)])}
    for claims in by_id.values():
        if claims.problem:
            problems.append(claims.problem)
            users = [each.path for each in known_folders() if claims.id in each.ids]
            if users:
                claims.mend(users)
                claims.problem = None
    held = [name for name in used if not by_id[name].is_held_against(checkout)]
    own = by_id[path_id(checkout)]
    if named and not _moved_away(by_id[named], checkout) and by_id[named].admit(checkout):
        first = named
    else:
        first = held[0] if held else _unused_id(checkout)
        (by_id.get(first) or Claims(first)).admit(checkout)
    used = list(dict.fromkeys([first, *held]))
    current = Folder(folder_name(checkout), used, repository=repository, moves=known.moves)
    if current != known or known.problem:
        remember(checkout, current)
    # Rows under the path's id are this project's, unless another folder has that id.
    former = [] if own.is_held_against(checkout) else [own.id]
    earlier = [each for name in used if name in by_id for each in by_id[name].earlier_ids]
    ids = tuple(dict.fromkeys([*used, *former, *earlier]))
    return Identity(ids, tuple(problems))


def ids_of(folder: Path) -> list[str]:
    """Those that a project has used there, even if the folder is gone."""
    used = remembered(folder).ids or ids_held_by(folder)
    has_rows = (project_folder(path_id(folder)) / "messages").is_dir()
    candidates = dict.fromkeys([*used, *([path_id(folder)] if has_rows else [])])
    return [name for name in candidates if not Claims(name).is_held_against(folder)]


def predates_records(folder: Path) -> bool:
    """Whether only the first release, which kept no record of folders, has opened it."""
    known = remembered(folder)
    return not (known.path or known.problem) and bool(ids_held_by(folder))


def add_ids(checkout: Path, ids: list[str]) -> None:
    """The project reads their logs from now on."""
    for claims in map(Claims, ids):
        claims.link(checkout)
    known = remembered(checkout)
    remember(checkout, known._replace(ids=[*dict.fromkeys([*known.ids, *ids])]))


def join(checkout: Path, old: Path, has_left: bool) -> None:
    """Give a project the ids of another folder and, if it `has_left`, that folder's sessions."""
    add_ids(checkout, ids := ids_of(old))
    if has_left:
        for claims in map(Claims, ids):
            claims.release(old)
        remember_declined(checkout, has_declined(checkout) or has_declined(old))
        remember_declined(old, False)
        if includes_nested(old):
            remember_nesting(checkout)
        is_subfolder = old.is_relative_to(checkout) and old.exists()
        new = "" if is_subfolder else folder_name(checkout)
        move = [f"{time.time_ns() // 1_000_000} {new}"] if new else []
        remember(old, Folder(stands_for=new, moves=[*remembered(old).moves, *move]))
        known = remembered(checkout)  # It may have moved back.
        others = [each for each in known.moves if each.partition(" ")[2] != folder_name(old)]
        remember(checkout, known._replace(moves=others))


def _adopt(checkout: Path) -> list[str]:
    """For a folder without a record: its ids by their own files, the last written to first."""
    used = sorted(ids_held_by(checkout), key=_last_day, reverse=True)
    for name in used:
        for earlier in Claims(name).earlier_ids:
            for old in map(Path, Claims(earlier).folders):
                if not old.exists() and not remembered(old).path:
                    join(checkout, old, has_left=True)
    return used


def _last_day(project_id: str) -> str:
    days = (project_folder(project_id) / "messages").glob("*.jsonl")
    return max((day.name for day in days), default="")


def _unused_id(checkout: Path) -> str:
    """That of its path, unless an earlier project took it along when it moved away."""
    candidates = (path_id(checkout / str(n) if n else checkout) for n in count())
    return next(name for name in candidates if _is_free(Claims(name), checkout))


def _is_free(claims: Claims, checkout: Path) -> bool:
    if claims.id == path_id(checkout):
        return not _moved_away(claims, checkout)
    return not claims.is_held_against(checkout)


def _moved_away(claims: Claims, checkout: Path) -> bool:
    return (
        not claims.folders
        and not claims.names(checkout)
        and any(map(os.path.exists, claims.linked))
    )
