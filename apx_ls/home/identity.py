"""The ids of a folder's project: the one to write under, and every one that it has had."""

import os
from itertools import count
from pathlib import Path

from attrs import evolve, frozen

from apx_ls.home.folders import (
    Folder,
    Repository,
    has_declined,
    includes_nested,
    known_folders,
    remember,
    remember_declined,
    remember_nesting,
    remembered,
)
from apx_ls.home.id_holders import Claims, folder_name, ids_held_by, path_id
from apx_ls.home.paths import project_folder


@frozen
class Identity:
    ids: tuple[str, ...]
    """The one to write under first."""
    problems: tuple[str, ...]


def identify(checkout: Path, named: str | None, repository: Repository) -> Identity:
    """`named` is the id in its marker. Without one that it may use, it keeps the id it had."""
    known = remembered(checkout)
    problems = [known.problem] if known.problem else []
    used = known.ids if known.ids and not known.problem else _adopt(checkout)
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
    if named and not _went_with_a_move(by_id[named], checkout) and by_id[named].admit(checkout):
        first = named
    else:
        first = held[0] if held else _unused_id(checkout)
        (by_id.get(first) or Claims(first)).admit(checkout)
    used = list(dict.fromkeys([first, *held]))
    current = Folder(folder_name(checkout), used, repository=repository)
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
    remember(checkout, evolve(known, ids=[*dict.fromkeys([*known.ids, *ids])]))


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
        remember(old, Folder(stands_for="" if is_subfolder else folder_name(checkout)))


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
        return not _went_with_a_move(claims, checkout)
    return not claims.is_held_against(checkout)


def _went_with_a_move(claims: Claims, checkout: Path) -> bool:
    return (
        not claims.folders
        and not claims.names(checkout)
        and any(map(os.path.exists, claims.linked))
    )
