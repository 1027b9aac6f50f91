"""`apx.merge`: take in the log of another home, or a sync tool's conflicted copies."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from apx_ls.apc.git import describe, is_same
from apx_ls.apc.project import Project, git_top, open_project
from apx_ls.capture.across_logs import Renaming
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError, BadArgument
from apx_ls.forget.copies import remove
from apx_ls.forget.merging import MergeFilter, forget_in, markers_in
from apx_ls.home import forgotten
from apx_ls.home.identity import (
    PROJECT_ID,
    Claims,
    Folder,
    add_ids,
    apx_folders,
    folder_name,
    known_folders,
    path_id,
)
from apx_ls.home.path_case import real_path
from apx_ls.home.paths import apx_home, folder_records
from apx_ls.home.private import replace_file
from apx_ls.log.merge import Merger, ParsedDay
from apx_ls.log.message import text_of
from apx_ls.log.project_log import subfolders
from apx_ls.log.rows import Row
from apx_ls.log.store import Store
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import counted, one_line


@light_dataclass
class Arguments:
    home: str = argument(
        "Another APX_HOME: a mount, a copy or a backup. It is only read.",
        metavar="OTHER_HOME",
        positional=True,
        is_path=True,
    )


class Merged(TypedDict):
    id: str
    folder: str | None
    """Where it lay on the other side, if that was recorded."""
    root: str | None
    """Where it lies here; null if nothing matched."""
    turns: int


class Answer(TypedDict):
    turns: int
    """Those that are new here."""
    projects: list[Merged]
    report: list[str]


@dataclass
class _Part:
    """A project or a global channel."""

    stores: list[Store]
    incoming: list[tuple[int, Path, Store]] = field(default_factory=list)
    """Each file to merge, with its day and the store that it is for."""
    days: set[int] | None = None
    """The days of ours that it can bear on, if not all."""
    turns: int = 0
    damaged: list[Path] = field(default_factory=list)

    @property
    def own_files(self) -> list[tuple[int, Path]]:
        every = ((day, Path(each.path(day))) for each in self.stores for day in each.days())
        return [(day, path) for day, path in every if self.days is None or day in self.days]

    @property
    def their_files(self) -> list[tuple[int, Path]]:
        return [each[:2] for each in self.incoming]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    home = _checked(real_path(call.project.root / Path(arguments.home).expanduser()))
    projects: list[tuple[Merged, _Part]] = []
    for theirs in _projects_in(home):
        ours = _match(call.project, theirs)
        held = [name for name in theirs.ids if (home / "projects" / name / "messages").is_dir()]
        if ours and (unread := [name for name in held if name not in ours.ids]):
            add_ids(ours.checkout, unread)
        elif not ours and held[1:]:  # So that linking one id links them all.
            Claims(held[0]).include(held[1:])
        part = _Part([*map(Store.of_project, dict.fromkeys([*(ours.ids if ours else ()), *held]))])
        for name in held:
            part.incoming += _files(home / "projects" / name / "messages", Store.of_project(name))
        if part.incoming:
            root = folder_name(ours.checkout) if ours else None
            merged = Merged(id=held[0], folder=theirs.path or None, root=root, turns=0)
            projects.append((merged, part))
    parts = [part for _, part in projects]
    for store in map(Store.of_channel, subfolders(home / "messages")):
        parts.append(_Part([store], _files(home / "messages" / store.folder.name, store)))
    changed = _merge(call, parts, [home / forgotten.FILE_NAME, *forgotten.copies(home)], home)
    for merged, part in projects:
        merged["turns"] = part.turns
    turns = sum(part.turns for part in parts)
    report = [f"Merged {counted(turns, 'new turn')} from {folder_name(home)}."]
    report += [_outcome(merged) for merged, _ in projects if merged["turns"] or not merged["root"]]
    if changed:
        report.append(f"Removed what was forgotten there from {counted(changed, 'message')} here.")
    report += [f"Skipped damaged lines in {folder_name(p)}." for x in parts for p in x.damaged]
    if any(forgotten.read(home).damaged_lines):
        report.append(
            f"{folder_name(home / forgotten.FILE_NAME)} is damaged, so part of what was "
            "forgotten there may still be here."
        )
    return Result({"turns": turns, "projects": [each for each, _ in projects], "report": report})


def merge_copies(call: Call) -> None:
    """Merge the conflicted copies into their day files, and delete them."""
    parts = []
    for stores in (call.log.project_stores, *([store] for store in call.log.global_stores)):
        copies = [(day, path, store) for store in stores for day, path in store.copies()]
        if copies := [each for each in copies if not _is_merged(*each[1:])]:
            days = {day + step for day, _, _ in copies for step in (-1, 0, 1)}
            parts.append(_Part(stores, copies, days))
    lists = forgotten.copies(apx_home())
    if not (parts or lists):
        return
    before = {path: _signature(path) for part in parts for _, path, _ in part.incoming}
    _merge(call, parts, lists, None)
    remove(lists)
    for part in parts:
        for _, path, store in part.incoming:
            if path in part.damaged:  # What could not be read is not ours to delete.
                replace_file(store.state / "merged" / path.name, before[path])
            elif _signature(path) == before[path]:
                remove([path])


def _merge(call: Call, parts: list[_Part], lists: list[Path], home: Path | None) -> int:
    """Gives how many messages of ours lost something. Every step can be repeated."""
    listed = [forgotten.read_file(path) for path in lists]
    forgotten.add(entry for each in listed for entry in each.entries)
    renamings = [Renaming(part.own_files, part.their_files) for part in parts]
    theirs = [
        [*map(renaming.marker, markers_in(part.their_files))]
        for part, renaming in zip(parts, renamings, strict=True)
    ]
    # A captured message is forgotten in every project.
    everywhere = [marker for markers in theirs for marker in markers if marker.origin.route]
    covered = {store for part in parts for store in part.stores if part.days is None}
    stores = [*call.log.visible_stores, *call.log.other_stores]
    rest = [_Part([store]) for store in stores if store not in covered]
    work = [*zip(parts, theirs, strict=True)]
    if any(each.entries for each in listed) or (home and everywhere):
        work += [(part, []) for part in rest]
    # A copy's texts are on our own list, which the same tool has synced.
    prints = [x for each in listed for x in each.texts] if home else forgotten.read().texts
    filters = ((part, MergeFilter(own + everywhere)) for part, own in work)
    todo = ((store, part.days, each) for part, each in filters for store in part.stores)
    changed = forget_in(call.project, todo, prints)
    for number, (part, markers) in enumerate(zip(parts, theirs, strict=True)):
        kept = MergeFilter([*markers, *everywhere, *markers_in(part.own_files)])
        merger = Merger(part.stores, part.days)
        for done, (day, path, store) in enumerate(sorted(part.incoming, key=lambda x: x[:2])):
            call.frontend.progress("Merging", (number + done / len(part.incoming)) / len(parts))
            parsed = ParsedDay.read(path, day)
            rows = kept.incoming(parsed)
            renamings[number].apply(rows)
            if home and store.channel:
                _name_projects(rows, home)
            merger.merge(store, day, rows)
            part.damaged += [path] if parsed.is_damaged else []
        part.turns = merger.new_turns
    return changed


def _checked(home: Path) -> Path:
    def is_home(folder: Path) -> bool:
        logs = ("projects/*/messages/????-??-??*.jsonl", "messages/*/????-??-??*.jsonl")
        return any(any(folder.glob(x)) for x in (*logs, folder_records().name, forgotten.FILE_NAME))

    if not home.is_dir():
        raise BadArgument("home", f"{folder_name(home)} is not a folder")
    os.listdir(home)  # Says so if it may not be read.
    if not is_home(home):
        hint = folder_name(home / ".apx") if is_home(home / ".apx") else "another APX_HOME"
        raise BadArgument("home", f"{folder_name(home)} holds no log; give {hint}")
    if home == real_path(apx_home()):
        raise BadArgument("home", f"{folder_name(home)} is this home; give the other one")
    return home


def _projects_in(home: Path) -> Iterator[Folder]:
    """Each id once, with the others of its project."""
    left = dict.fromkeys(subfolders(home / "projects"))
    recorded = [folder for folder in known_folders(home) if folder.path and not folder.stands_for]
    # The first release kept no records of folders, and APX keeps none.
    bare = [Folder(next(iter(Claims(name, home).holders), ""), [name]) for name in left]
    for folder in (*recorded, *bare):
        earlier = (each for name in folder.ids for each in Claims(name, home).earlier_ids)
        if ids := [name for name in dict.fromkeys([*folder.ids, *earlier]) if name in left]:
            left = {name: None for name in left if name not in ids}
            yield Folder(folder.path, ids, repository=folder.repository)


def _match(current: Project, theirs: Folder) -> Project | None:
    """By id, else by repository. Of several clones, only the one that we are in is chosen."""
    if not all(map(PROJECT_ID.fullmatch, theirs.ids)):
        return None
    path, repository = Path(theirs.path), theirs.repository
    is_here = path.is_absolute() and os.path.isdir(path)
    if is_here and not any(repository):
        repository = describe(path, git_top(path))
    here = {
        Path(each.path): each.ids
        for each in known_folders()
        if each.ids and not each.stands_for and os.path.isdir(each.path)
    }
    by_id = [folder for folder, ids in here.items() if {*ids, path_id(folder)} & {*theirs.ids}]
    found = by_id or [x for x in here if is_same(repository, describe(x, git_top(x)), x)]
    if current.checkout in found:
        return open_project(current.root)
    with suppress(ApxError):
        if by_id or len(found) == 1:
            return open_project(found[0])
        # A backup's project, which this home has not opened yet.
        if is_here and {*(project := open_project(path)).ids} & {*theirs.ids}:
            return project
    return None


def _files(folder: Path, store: Store) -> list[tuple[int, Path, Store]]:
    theirs = Store(folder, store.state)  # Only to list its files.
    found = [*((day, Path(theirs.path(day))) for day in theirs.days()), *theirs.copies()]
    return [(day, path, store) for day, path in found if path.is_file()]


def _name_projects(rows: list[Row], home: Path) -> None:
    """APX names a global row's project by its place in a list, which differs from home to home."""
    ours = apx_folders()
    recorded = {folder.path: folder.ids[0] for folder in known_folders(home) if folder.ids}
    ids = {
        str(at + 1): recorded.get(folder_name(folder)) or path_id(folder)
        for at, folder in enumerate(apx_folders(home))
        if folder and ours[at : at + 1] != [folder]
    }
    for meta in (row["meta"] for row in rows):
        if name := ids.get(text_of(meta.get("project_id"))):
            meta.setdefault("apx_id", name)


def _outcome(merged: Merged) -> str:
    turns = counted(merged["turns"], "new turn")
    if merged["root"]:
        return f"  {one_line(merged['root'], 200)}: {turns}"
    name = one_line(merged["folder"] or merged["id"], 200)
    said = f"  {name}: {turns}; no project here matches it."
    if PROJECT_ID.fullmatch(merged["id"]):
        said += f" To read it, run `apx-ls link {merged['id']}` in its folder."
    return said


def _signature(path: Path) -> bytes:
    with suppress(FileNotFoundError):
        return b"%d:%d" % ((stat := path.stat()).st_size, stat.st_mtime_ns)
    return b""


def _is_merged(copy: Path, store: Store) -> bool:
    with suppress(OSError):
        return (store.state / "merged" / copy.name).read_bytes() == _signature(copy)
    return False
