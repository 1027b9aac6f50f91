"""The projects that the agents' files name, found without opening any of them as a project."""

import os
from contextlib import suppress
from pathlib import Path

import orjson
from attrs import Factory, define

from apx_ls import __version__
from apx_ls.apc.project import Project, find_root, main_checkout, read_marker
from apx_ls.capture.catalog import Agent, Catalog, chosen
from apx_ls.capture.readers.source import SHARED
from apx_ls.errors import ApxError
from apx_ls.home.folders import has_declined, remembered
from apx_ls.home.id_holders import path_id
from apx_ls.home.paths import machine_state, project_state
from apx_ls.home.private import replace_file
from apx_ls.home.settings import Settings
from apx_ls.home.spelling import real_path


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
            if has_declined(self.root) or read_marker(self.root).get("apx") == "declined":
                return "it is declined"
        except (ApxError, OSError):
            return "its .apc/project.json cannot be read"
        return None if _is_capturable(self.root) else "it holds every other folder"

    @property
    def was_captured(self) -> bool:
        states = map(project_state, remembered(self.root).ids)
        return any(os.path.isdir(state / "capture" / path_id(self.root)) for state in states)


@define
class Survey:
    projects: list[WorkedIn]
    gone: dict[str, str]
    """The folder of each file whose project is not on this machine's disk."""
    unplaced: dict[str, Agent]
    """Those files, and the ones that name no path. A project may still know them for its own."""


def uncaptured(settings: Settings) -> list[WorkedIn]:
    """The projects that agents worked in, which `capture --all` would read for the first time."""
    projects = survey(Catalog.of(chosen(settings)).files).projects
    return [each for each in projects if not (each.was_captured or each.exclusion)]


def survey(files: dict[str, Agent]) -> Survey:
    named = _folders_named(files)
    roots = {folder: _root(folder) for folder in {f for each in named.values() for f in each}}
    living = set(filter(None, roots.values()))
    owners = {root: _outermost(root, living) for root in living}
    projects: dict[Path, WorkedIn] = {}
    found = Survey([], {}, {})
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


def _is_capturable(root: Path) -> bool:
    return Project(root, "", (), root).capturable


def _folders_named(files: dict[str, Agent]) -> dict[str, list[str]]:
    """Cached, since a digest asks every time and there may be thousands of files."""
    cache = machine_state() / "folders-named.json"
    try:
        saved = orjson.loads(cache.read_bytes())[__version__]
        before = {path: (at, [*map(str, folders)]) for path, (at, folders) in saved.items()}
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        before = {}
    known = {}
    for path, agent in files.items():
        with suppress(Exception):  # Whatever is wrong with one file, it must stop no other.
            signature, _ = before.get(path, ("", []))
            is_current = signature is None or signature == agent(path).stat()[0]
            known[path] = before[path] if is_current else _read_folders(agent, path)
    if known != before:
        with suppress(OSError, TypeError):  # A file's name may not be Unicode.
            replace_file(cache, orjson.dumps({__version__: known}))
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
