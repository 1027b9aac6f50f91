"""A project's log: the stores that it reads and writes, and its prompts that await a reply."""

import os
from functools import cached_property
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.home.identity import apx_folders
from apx_ls.home.paths import apx_home
from apx_ls.log.channels import GLOBAL_CHANNELS, PROJECT_CHANNELS
from apx_ls.log.store import Store


class Log:
    """Made for one command: it does not notice channels that appear later."""

    is_confined = False

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store.of_project(project.id, project.ids)

    @cached_property
    def project_stores(self) -> list[Store]:
        names = self.project.ids
        return [self.store, *(Store.of_project(name, names) for name in names[1:])]

    @cached_property
    def global_stores(self) -> list[Store]:
        return [Store.of_channel(name) for name in subfolders(apx_home() / "messages")]

    @property
    def visible_stores(self) -> list[Store]:
        """Those that a search of this project can read."""
        return [*self.project_stores, *self.global_stores]

    @cached_property
    def other_stores(self) -> list[Store]:
        names = subfolders(apx_home() / "projects")
        return [Store.of_project(name) for name in names if name not in self.project.ids]

    @cached_property
    def stamps(self) -> frozenset[str]:
        """The values of `Message.stamp` that mean this project."""
        roots = (self.project.root, self.project.checkout)
        positions = [f"#{at}" for at, folder in enumerate(apx_folders(), 1) if folder in roots]
        return frozenset([*self.project.ids, *positions])

    @cached_property
    def confined(self) -> "Log":
        return ConfinedLog(self.project)

    def writing_under(self, project_id: str) -> "Log":
        """The same log, which appends to the store of another of the project's ids."""
        names = tuple(dict.fromkeys([project_id, *self.project.ids]))
        return type(self)(self.project._replace(id=project_id, ids=names))

    def of_project(self, project_id: str) -> "Log":
        """This log, or that of the other project which a message's `owner` names."""
        if self.is_confined or project_id in ("", *self.project.ids):
            return self
        return ConfinedLog(self.project._replace(id=project_id, ids=(project_id,)))

    def store_for(self, channel: str) -> Store:
        if channel in PROJECT_CHANNELS:
            return self.store
        store = Store.of_channel(channel)
        return store if channel in GLOBAL_CHANNELS or store.folder.is_dir() else self.store


class ConfinedLog(Log):
    """The project's own stores. It knows of no others, so nothing can read them through it."""

    is_confined = True

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.global_stores = []
        self.other_stores = []


def subfolders(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except (FileNotFoundError, NotADirectoryError):
        return []


def marks_folder(project: Project) -> Path:
    """Each mark is a file named by its prompt's id."""
    return project.state / "pending"


def awaited_ids(project: Project) -> set[str]:
    return {mark.name for mark in marks_folder(project).glob("?" * 12)}
