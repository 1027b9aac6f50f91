"""After `forget` has changed the log: removing our copies, and finding those that are not ours."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.errors import ApxError
from apx_ls.home import forgotten, sweeping
from apx_ls.home.mapping import mapped
from apx_ls.home.paths import apx_home
from apx_ls.home.settings import Settings
from apx_ls.ledger import ids
from apx_ls.ledger.erasing import Wording
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store

_LARGEST_SEARCHED = 256 * 1024 * 1024
_HEAD = 64 * 1024


class Remains:
    def __init__(self, project: Project, messages: list[Message], text: Wording | None) -> None:
        self._project, self._messages, self._text = project, messages, text
        self._wording = text or Wording.of(messages)
        self._sessions = {message.session for message in messages}
        self._left: list[tuple[str, Path]] = []

    def remove(self, stores: list[Store]) -> None:
        """It takes no lock, so that a stopped indexer is not in the way."""
        project_ids = {*self._project.ids, *(store.folder.parent.name for store in stores)}
        # Any project may have read a global channel.
        shared = any(store.channel for store in stores)
        states = sweeping.states_of_projects(None if shared else project_ids)
        stuck = sweeping.sweep([*states, *(store.state for store in stores)])
        for path in filter(self._is_exported_in, sweeping.exports()):
            if path.is_relative_to(apx_home()):
                stuck += sweeping.remove([path])
            else:
                self._left.append(("an export", path))
        sweeping.unlist_exports([path for _, path in self._left if self._may_have_named(path)])
        self._left += [("a file that could not be deleted", path) for path in stuck]
        forgotten.announce()

    def out_of_reach(self) -> list[tuple[str, Path]]:
        """The files that still hold it, each with what it is."""
        notes = [("a note", path) for path in self._notes() if self._is_quoted_in(path)]
        others = [("APX's file", p) for p in _apx_files() if self._wording.is_in_file(p)]
        return [*self._agents_files(), *notes, *self._left, *others]

    def _may_have_named(self, path: Path) -> bool:
        said = b" ".join(self._wording.texts).lower()
        return any(word in said for word in re.findall(rb"\w{4,}", os.fsencode(path.stem).lower()))

    def _is_exported_in(self, path: Path) -> bool:
        sessions = {*self._sessions, *(m.origin.parent_session for m in self._messages)} - {""}
        if any(path.stem.endswith(ids.digest(name, 6)) for name in sessions):
            return True
        return self._is_quoted_in(path)

    def _is_quoted_in(self, path: Path) -> bool:
        names = [] if self._text else [message.id for message in self._messages]
        return _holds(path, names) or self._wording.is_in_file(path)

    def _notes(self) -> list[Path]:
        with suppress(ApxError):
            found = self._project.inside(".apc").rglob("*.md")
            return sorted(path for path in found if path.is_file() and not path.is_symlink())
        return []

    def _agents_files(self) -> Iterator[tuple[str, Path]]:
        runtimes = {message.origin.runtime for message in self._messages}
        agents = [agent for agent in AGENTS.values() if self._text or agent.runtime in runtimes]
        files = Catalog.of(agents, self._project.root).files
        ours = {path for _, path, _ in Capturer(self._project, Settings()).ours(files)}
        for path, agent in sorted(files.items()):
            named = any(session in path for session in self._sessions if len(session) > 7)
            if (named or path in ours) and self._is_in_session_file(path, named):
                yield f"{agent.runtime}'s session", Path(path)
        for agent in agents:
            around = {folder for home in agent.homes() for folder in (home, home.parent)}
            for history in sorted(folder / "history.jsonl" for folder in around):
                if self._wording.is_in_file(history):
                    yield f"{agent.runtime}'s history of prompts", history

    def _is_in_session_file(self, path: str, named: bool) -> bool:
        if self._text:
            return self._text.is_in_file(path) or (named and path.endswith(".zst"))
        if named or Path(path).stem in self._sessions:
            return True
        # A transcript names its conversation at its start; a database, anywhere.
        end = _HEAD if path.endswith((".jsonl", ".json")) else None
        return _holds(path, [name for name in self._sessions if len(name) > 7], end)


def _holds(path: str | Path, names: list[str], end: int | None = None) -> bool:
    with suppress(OSError, ValueError), mapped(path) as data:
        return any(data.find(name.encode(), 0, end or len(data)) >= 0 for name in names)
    return False


def _apx_files() -> Iterator[Path]:
    """APX keeps conversations and caches of its own in the home."""
    for folder, subfolders, names in os.walk(apx_home()):
        skipped = ("messages", "node_modules", "apx-ls", "apx-ls-folders")
        subfolders[:] = [name for name in subfolders if name not in skipped]
        for path in (Path(folder, name) for name in names if not name.startswith("apx-ls")):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= _LARGEST_SEARCHED:
                    yield path
