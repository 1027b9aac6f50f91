"""Finding every project that the agents' files name, and capturing them."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypedDict

from attrs import Factory, define

from apx_ls.apc.project import (
    Project,
    declines,
    find_root,
    main_checkout,
    open_project,
    read_marker,
)
from apx_ls.capture.capturer import Capturer, Progress
from apx_ls.capture.catalog import Agent, Catalog, chosen
from apx_ls.capture.health import find_drift
from apx_ls.capture.last_capture import UNUSABLE, load, save
from apx_ls.capture.readers.reader import SHARED
from apx_ls.errors import ApxError, Cancelled, explain
from apx_ls.home.identity import has_declined, is_off_in_editor, path_id, remembered
from apx_ls.home.path_case import real_path
from apx_ls.home.paths import machine_state, project_state
from apx_ls.home.settings import Settings


@define
class WorkedIn:
    root: Path
    files: dict[str, Agent] = Factory(dict)

    @property
    def agents(self) -> list[str]:
        return sorted({agent.runtime for agent in self.files.values()})

    @property
    def exclusion(self) -> str | None:
        """Why it is captured only on a request that is made in it."""
        try:
            if has_declined(self.root) or declines(read_marker(self.root)):
                return "it is declined"
        except (ApxError, OSError):
            return "its .apc/project.json cannot be read"
        return None if _is_capturable(self.root) else "it holds every other folder"

    @property
    def was_captured(self) -> bool:
        states = map(project_state, remembered(self.root).ids)
        return any(os.path.isdir(state / "capture" / path_id(self.root)) for state in states)


def uncaptured(settings: Settings) -> list[WorkedIn]:
    """The projects that agents worked in, which `capture --all` would read for the first time."""
    projects = _survey(Catalog.of(chosen(settings)).files).projects
    return [each for each in projects if not (each.was_captured or each.exclusion)]


class Outcome(TypedDict):
    root: str
    turns: int
    skipped: str | None
    """Why it was not captured."""


def capture_all(
    agents: list[Agent], settings: Settings, progress: Progress, asked: bool = True
) -> tuple[list[Outcome], list[str]]:
    """What came of each project, and a warning for each agent that has drifted."""
    found = _survey(Catalog.of(agents).files)
    outcomes: list[Outcome] = []
    warnings: dict[Agent, str] = {}
    for done, worked_in in enumerate(found.projects):
        outcome = Outcome(root=str(worked_in.root), turns=0, skipped=worked_in.exclusion)
        if not asked and is_off_in_editor(worked_in.root):
            outcome["skipped"] = "its editor has capture switched off"
        outcomes.append(outcome)
        if outcome["skipped"]:
            continue
        within = partial(_within, progress, worked_in.root.name, done, len(found.projects))
        within("", 0)
        try:
            capturer = Capturer(open_project(worked_in.root), settings)
            inside = Catalog.of([agent for agent in agents if agent.in_project], worked_in.root)
            files = worked_in.files | found.unplaced | inside.files
            outcome["turns"] = capturer.capture(files, within)
            warnings |= {drift.agent: drift.message for drift in find_drift(capturer, files)}
            found.gone = {
                p: at for p, at in found.gone.items() if p not in capturer.checkpoints.files
            }
        except Cancelled:
            raise
        except (ApxError, OSError) as error:
            outcome["skipped"] = explain(error)
    gone = sorted(set(found.gone.values()))
    outcomes += [Outcome(root=folder, turns=0, skipped="the folder is gone") for folder in gone]
    return outcomes, [*warnings.values()]


def _is_capturable(root: Path) -> bool:
    return Project(root, "", (), root).capturable


@define
class _Survey:
    projects: list[WorkedIn]
    gone: dict[str, str]
    """The folder of each file whose project is not on this machine's disk."""
    unplaced: dict[str, Agent]
    """Those files, and the ones that name no path. A project may still know them for its own."""


def _survey(files: dict[str, Agent]) -> _Survey:
    named = _folders_named(files)
    roots = {folder: _root(folder) for folder in {f for each in named.values() for f in each}}
    living = set(filter(None, roots.values()))
    owners = {root: _outermost(root, living) for root in living}
    projects: dict[Path, WorkedIn] = {}
    found = _Survey([], {}, {})
    for path, folders in named.items():
        for folder in folders:
            if root := roots[folder]:
                projects.setdefault(owners[root], WorkedIn(owners[root])).files[path] = files[path]
                continue
            found.unplaced[path] = files[path]
            if os.path.isabs(folder) and folders == [folder]:
                found.gone[path] = folder
    found.projects = [projects[root] for root in sorted(projects)]
    return found


def _folders_named(files: dict[str, Agent]) -> dict[str, list[str]]:
    """Cached, since a digest asks every time and there may be thousands of files."""
    cache = machine_state() / "folders-named.json"
    try:
        before = {path: (at, [*map(str, folders)]) for path, (at, folders) in load(cache).items()}
    except UNUSABLE:
        before = {}
    known = {}
    for path, agent in files.items():
        with suppress(Exception):  # Whatever is wrong with one file, it must stop no other.
            signature, _ = before.get(path, ("", []))
            is_current = signature is None or signature == agent(path).stat()[0]
            known[path] = before[path] if is_current else _read_folders(agent, path)
    if known != before:
        save(cache, known)
    return {path: folders for path, (_, folders) in known.items()}


def _read_folders(agent: Agent, path: str) -> tuple[str | None, list[str]]:
    """With the file's signature, if they may yet change."""
    source = agent(path)
    signature, folder = source.stat()[0], source.origin()[0]
    if folder != SHARED:
        return (None, [folder]) if folder else (signature, [])
    folders: list[str] = []

    def note(folder: str) -> bool:
        folders.append(folder)
        return False

    for _ in source.read(note):
        pass
    return signature, sorted(set(folders))


def _root(folder: str) -> Path | None:
    if not os.path.isabs(folder) or "\0" in folder:
        return None
    with suppress(OSError):
        real = real_path(Path(folder))
        if root := find_root(real):
            return main_checkout(root)
        return real if real.is_dir() else None
    return None


def _outermost(root: Path, living: set[Path]) -> Path:
    """A plain folder's capture takes in the plain folders below it, and a turn is logged once."""
    if find_root(root) or remembered(root).has_log:
        return root
    above = [up for up in root.parents if _is_capturable(up)]
    logged = [up for up in above if remembered(up).has_log]
    return (logged or [up for up in reversed(above) if up in living] or [root])[0]


def _within(progress: Progress, name: str, done: int, count: int, text: str, part: float) -> None:
    where = f"{name} ({done + 1:,} of {count:,} projects)"
    progress(f"{where}: {text}" if text else where, (done + part) / count)
