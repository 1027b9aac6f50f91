"""Copies of logged text outside the log: deleting ours, and finding those that are not ours."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.db import database
from apx_ls.errors import ApxError
from apx_ls.forget.restored import CHECKED
from apx_ls.forget.text import TextToForget
from apx_ls.home import forgotten
from apx_ls.home.identity import known_folders
from apx_ls.home.locks import locked
from apx_ls.home.paths import apx_home, machine_state, mask_cache, project_state
from apx_ls.home.private import mapped, opener, replace_file, when_closed
from apx_ls.log import ids
from apx_ls.log.message import Message
from apx_ls.log.store import Store

# Exports and views go one by one. The others hold no logged text, and are in use.
_KEPT = ("capture", "clock", "given-clock", "pending", CHECKED, "exports", "views")
_LARGEST_SEARCHED = 256 * 1024 * 1024
_HEAD = 64 * 1024


def drop_derived_data(project: Project, stores: Iterable[Store]) -> list[Path]:
    """Delete all that was made from the stores, whoever made it. Gives what could not be.

    It takes no lock, so that a stopped indexer is not in the way.
    """
    states, names = {mask_cache()}, set(project.ids)
    for store in stores:
        states.add(store.state)
        if store.channel:  # Any project may have read a global channel.
            states.update(apx_home().glob("projects/*/apx-ls"))
        else:
            names.add(store.owner)
    related = (name for folder in known_folders() if names & {*folder.ids} for name in folder.ids)
    states.update(map(project_state, {*names, *related}))
    return remove(file for state in states for file in _disposable(state))


def remove(files: Iterable[Path]) -> list[Path]:
    """Gives those that are left."""
    left = []
    for file in files:
        try:
            when_closed(partial(file.unlink, missing_ok=True))
        except OSError:
            if not (file.suffix == ".md" and _emptied(file)):
                left.append(file)
    return left


def note_export(path: Path) -> None:
    """So that `forget` can say where a copy went."""
    with suppress(OSError), open(_export_list(), "ab", opener=opener) as file:
        file.write(os.fsencode(path) + b"\0")


class Copies:
    """Of some messages, or of the one `text` in them."""

    def __init__(
        self, project: Project, messages: list[Message], text: TextToForget | None
    ) -> None:
        self._project, self._messages, self._is_of_text = project, messages, text is not None
        self.text = text or TextToForget.of(messages)
        self._sessions = {message.session for message in messages}
        around = {name for each in messages for name in (each.thread, each.origin.parent_session)}
        self.conversations = (self._sessions | around) - {""}
        """Those that show one of the messages."""

    def exports(self) -> list[Path]:
        endings = tuple(ids.digest(name, 6) for name in self.conversations)
        return [
            path
            for path in _exports()
            if path.stem.endswith(endings) or self.text.is_in_name(path) or self._is_in(path)
        ]

    def unlist(self, exports: list[Path]) -> None:
        """Take those off the list that are gone, or whose names may be made from the text."""
        if _export_list().exists():
            said = b" ".join(self.text.spellings).lower()
            words = {path: re.findall(rb"\w{4,}", os.fsencode(path.stem)) for path in exports}
            kept = (p for p in _exports() if not any(x.lower() in said for x in words.get(p, ())))
            replace_file(_export_list(), b"".join(os.fsencode(path) + b"\0" for path in kept))

    def notes(self) -> list[Path]:
        with suppress(ApxError):
            found = sorted(self._project.inside(".apc").rglob("*.md"))
            return [p for p in found if p.is_file() and not p.is_symlink() and self._is_in(p)]
        return []

    def erase_from_notes(self) -> int:
        """Gives the number of files. In place, so that their modes and links stay."""
        with locked(self._project.state / "notes.lock"):
            for path in (notes := self.notes()):
                with open(path, "r+b") as file:
                    data = file.read()
                    file.seek(0)
                    file.write(forgotten.with_gaps(data, self.text.places(data)))
                    file.truncate()
        return len(notes)

    def apx_files(self) -> Iterator[Path]:
        """APX keeps conversations and caches of its own in the home."""
        for folder, subfolders, names in os.walk(apx_home()):
            skipped = ("messages", "node_modules", "apx-ls", "apx-ls-folders")
            subfolders[:] = [name for name in subfolders if name not in skipped]
            for path in (Path(folder, name) for name in names if not name.startswith("apx-ls")):
                with suppress(OSError):
                    small = path.is_file() and path.stat().st_size <= _LARGEST_SEARCHED
                    if small and self.text.is_in_file(path):
                        yield path

    def is_in_session_file(self, path: str, of_this_project: bool) -> bool:
        sessions = [name for name in self._sessions if len(name) > 7]
        named = any(name in path for name in sessions)
        if not (named or of_this_project):
            return False
        if self._is_of_text:
            return self.text.is_in_file(path) or (named and path.endswith(".zst"))
        if named or Path(path).stem in self._sessions:
            return True
        # A transcript names its conversation at its start; a database, anywhere.
        return _holds(path, sessions, _HEAD if path.endswith((".jsonl", ".json")) else None)

    def _is_in(self, path: Path) -> bool:
        names = [] if self._is_of_text else [message.id for message in self._messages]
        return _holds(path, names) or self.text.is_in_file(path)


def _holds(path: str | Path, names: list[str], end: int | None = None) -> bool:
    with suppress(OSError, ValueError), mapped(path) as data:
        return any(data.find(name.encode(), 0, end or len(data)) >= 0 for name in names)
    return False


def _disposable(state: Path) -> Iterator[Path]:
    kept = {state / name for name in _KEPT}
    if database.discard(state):  # A reader may have begun the next one, from what is left.
        kept.add(state / "index")
    for folder, subfolders, names in os.walk(state):
        subfolders[:] = [name for name in subfolders if Path(folder, name) not in kept]
        files = (Path(folder, name) for name in names)
        yield from (file for file in files if file not in kept and file.suffix != ".lock")


def _emptied(document: Path) -> bool:
    """All that Windows allows while a program keeps it open. It would damage an open database."""
    with suppress(OSError):
        os.truncate(document, 0)
        return True
    return False


def _exports() -> list[Path]:
    """Those that were written and are still there."""
    named: list[bytes] = []
    with suppress(OSError):
        named = _export_list().read_bytes().split(b"\0")[:-1]
    found = {*apx_home().glob("projects/*/apx-ls/exports/*"), *map(Path, map(os.fsdecode, named))}
    return sorted(filter(os.path.isfile, found))


def _export_list() -> Path:
    return machine_state() / "exports-written"
