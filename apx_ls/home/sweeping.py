"""Deleting whatever was made from logged text, whoever made it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from apx_ls.home.folders import known_folders
from apx_ls.home.paths import apx_home, machine_state, project_state
from apx_ls.home.private import opener, replace_file, when_closed

# These hold no logged text, and are in use. Exports are the user's, and go one by one.
_KEPT = ("clock", "given-clock", "pending", "index/keys", "exports")


def sweep(states: Iterable[Path]) -> list[Path]:
    """Empty those state folders, and every project's views. Gives what could not be deleted."""
    folders = {*states, *apx_home().glob("projects/*/apx-ls/views")}
    return remove(file for folder in folders for file in _disposable(folder))


def states_of_projects(ids: set[str] | None) -> list[Path]:
    """Of every project that reads one of the ids; with None, of all."""
    if ids is None:
        return list(apx_home().glob("projects/*/apx-ls"))
    related = (name for folder in known_folders() if ids & {*folder.ids} for name in folder.ids)
    return [project_state(name) for name in {*ids, *related}]


def remove(files: Iterable[Path]) -> list[Path]:
    left = []
    for file in files:
        try:
            when_closed(partial(file.unlink, missing_ok=True))
        except OSError:
            if not (file.suffix == ".md" and _emptied(file)):
                left.append(file)
    return left


def _emptied(document: Path) -> bool:
    """All that Windows allows while a program keeps it open. It would damage an open database."""
    with suppress(OSError):
        os.truncate(document, 0)
        return True
    return False


def note_export(path: Path) -> None:
    """So that `forget` can say where a copy went."""
    with suppress(OSError), open(_export_list(), "ab", opener=opener) as file:
        file.write(os.fsencode(path) + b"\0")


def exports() -> list[Path]:
    """Those that were written and are still there."""
    named: list[bytes] = []
    with suppress(OSError):
        named = _export_list().read_bytes().split(b"\0")[:-1]
    found = {*apx_home().glob("projects/*/apx-ls/exports/*"), *map(Path, map(os.fsdecode, named))}
    return sorted(filter(os.path.isfile, found))


def unlist_exports(unwanted: list[Path]) -> None:
    """Those, and the ones that are gone, since a file's name may be made from logged text."""
    if _export_list().exists():
        kept = (os.fsencode(path) + b"\0" for path in exports() if path not in unwanted)
        replace_file(_export_list(), b"".join(kept))


def _export_list() -> Path:
    return machine_state() / "exports-written"


def _disposable(state: Path) -> Iterator[Path]:
    kept = {state / name for name in _KEPT}
    for folder, subfolders, names in os.walk(state):
        subfolders[:] = [name for name in subfolders if Path(folder, name) not in kept]
        files = (Path(folder, name) for name in names if name != ".project")
        yield from (file for file in files if file not in kept and file.suffix != ".lock")
