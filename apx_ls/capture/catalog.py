"""The agents that can be read, and finding their files."""

import glob
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import Factory, define

from apx_ls.capture.last_capture import Listing, list_folder, signature
from apx_ls.capture.readers.reader import Reader
from apx_ls.capture.registry import KNOWN
from apx_ls.errors import ApxError, BadArgument
from apx_ls.home.paths import settings_file
from apx_ls.home.settings import Settings, load_settings

Agent = type[Reader]
Patterns = list[list[str]]

AGENTS = {reader.label(): reader for agent in KNOWN.values() for reader in agent.load_readers()}
"""Every reader."""


def chosen(settings: Settings, name: str | None = None) -> list[Agent]:
    """The agent that is asked for by name, or else all that the settings do not skip."""
    known = ", ".join(AGENTS)
    if name is not None:
        if name not in AGENTS:
            raise BadArgument("agent", f"{name!r:.40} has no reader; use one of {known}")
        return [agent for agent in AGENTS.values() if agent.is_among([name])]
    settings.require("capture")
    # Capturing nothing is safer than capturing what a misspelt name was meant to keep out.
    for key, names in (("skip", settings.capture.skip), ("folders", settings.capture.folders)):
        if unknown := set(names) - AGENTS.keys():
            place = f"capture.{key} in {settings_file()}"
            raise ApxError(f"{place} names {min(unknown)!r:.40}. Use {known}.")
    return [agent for agent in AGENTS.values() if not agent.is_among(settings.capture.skip)]


def homes_of(agent: Agent, root: Path | None) -> list[Path]:
    if agent.in_project:
        return [root] if root else []
    usual = agent.homes()
    added = load_settings().capture.folders.get(agent.label(), ())
    return [*dict.fromkeys([*usual, *(_home_in(folder, usual[0]) for folder in added)])]


def _home_in(named: str, usual: Path) -> Path:
    """The settings may name another home, its `.claude`, or the `projects` in that."""
    folder = Path.home() / os.path.expanduser(named)
    inner = (folder.joinpath(*usual.parts[start:]) for start in range(1, len(usual.parts)))
    return next(filter(os.path.isdir, inner), folder)


@define
class Catalog:
    files: dict[str, Agent] = Factory(dict)
    folders: dict[str, list[tuple[Agent, Patterns]]] = Factory(dict)
    """Every folder where a file may appear or that may come to hold one, with what is awaited."""
    listings: dict[str, Listing] = Factory(dict)
    """What the folders held in which any name may be awaited."""
    signatures: dict[str, str] = Factory(dict)
    """Of the other paths that decide what is found, whether they exist or not."""

    @classmethod
    def of(cls, agents: Iterable[Agent], root: Path | None = None) -> "Catalog":
        """`root` is the project's, where some agents keep their files."""
        catalog = cls(signatures={str(settings_file()): signature(str(settings_file()))})
        for agent in agents:
            for home in homes_of(agent, root):
                start = next((up for up in (home, *home.parents) if os.path.isdir(up)), home)
                missing = [*map(glob.escape, home.relative_to(start).parts)]
                patterns = [[*missing, *pattern.split("/")] for pattern in agent.patterns]
                catalog._walk(os.path.realpath(start), agent, patterns)
        return catalog

    def awaits(self, path: str) -> tuple[Agent | None, bool]:
        """For a path that changed: whose file it is, and whether it is a folder to look into."""
        folder, name = os.path.split(path)
        for agent, patterns in self.folders.get(folder, ()):
            rests = _after(name, patterns)
            if [] in rests:
                return agent, False
            if rests and os.path.isdir(path):
                return None, path not in self.folders
        return None, False

    def under(self, home: Path) -> list[str]:
        prefix = os.path.realpath(home) + os.sep
        return [path for path in self.files if path.startswith(prefix)]

    def _walk(self, folder: str, agent: Agent, patterns: Patterns) -> None:
        try:
            entries, listing = list_folder(folder)
        except OSError:
            return
        self.folders.setdefault(folder, []).append((agent, patterns))
        awaited = {pattern[0] for pattern in patterns}
        if any(map(glob.has_magic, awaited)):
            self.listings.setdefault(folder, listing)
        else:  # Such as the user's home, which changes all the time.
            for name in awaited - {entry.name for entry in entries}:
                self.signatures[os.path.join(folder, name)] = ""
        for entry in entries:
            rests = _after(entry.name, patterns)
            if rests and os.path.isdir(entry):
                if deeper := [rest for rest in rests if rest]:
                    self._walk(entry.path, agent, deeper)
            elif [] in rests and os.path.isfile(entry):
                self.files[entry.path] = agent


def _after(name: str, patterns: Patterns) -> Patterns:
    """What is left of the patterns that start with this name."""
    return [pattern[1:] for pattern in patterns if fnmatchcase(name, pattern[0])]
