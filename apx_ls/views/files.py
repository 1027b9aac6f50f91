"""Views as files in the home, where every editor can open them."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from apx_ls.apc.project import Project
from apx_ls.errors import ApxError
from apx_ls.home.identity import path_id
from apx_ls.home.paths import apx_home
from apx_ls.home.private import opener, replace_file
from apx_ls.secrets.masking import mask_title
from apx_ls.views.page import Page

_SUFFIX = ".apx.md"
_WIDEST_SUBJECT = 40
_KEPT = 200
_KEPT_SECONDS = 7 * 86_400
_written = itertools.count()


class ViewCommand(NamedTuple):
    """The command that drew a view. It is kept beside it, so that any server can draw it again."""

    command: str
    arguments: dict[str, Any]

    def changed(self, changes: dict[str, Any]) -> "ViewCommand":
        merged = self.arguments | changes
        return ViewCommand(
            self.command, {name: it for name, it in merged.items() if it is not None}
        )


def new_view_path(project: Project, name: str) -> Path:
    """Never used before, because editors show an open file's old text when it is opened again."""
    folder = project.state / "views" / f"{_slug(project.name)}-{path_id(project.root)[:6]}"
    return folder / f"{_stem(name)}-{os.urandom(3).hex()}{_SUFFIX}"


def is_named(path: Path, name: str) -> bool:
    return path.name.rpartition("-")[0] == _stem(name)


def write_view(
    project: Project,
    path: Path,
    page: Page,
    in_use: Iterable[Path | None],
    view_command: ViewCommand | None = None,
) -> None:
    marker = path.with_name(".project")
    if not marker.exists():
        replace_file(marker, os.fsencode(project.root))
    if view_command and view_command != command_of_view(path):
        replace_file(_command_file(path), orjson.dumps(list(view_command)))
    try:
        replace_file(path, page.text.encode())
    except PermissionError:  # On Windows, a program keeps it open.
        with open(path, "wb", opener=opener) as file:
            file.write(page.text.encode())
    if next(_written) % 100 == 0:
        _prune(path.parent, {each.name for each in in_use if each})


def command_of_view(path: Path) -> ViewCommand | None:
    with suppress(OSError, ValueError):
        match orjson.loads(_command_file(path).read_bytes()):
            case [str(command), dict(arguments)]:
                return ViewCommand(command, arguments)
    return None


def is_view(path: Path) -> bool:
    """Only files in the home count: a repository's could name any project as its own."""
    if not path.name.endswith(_SUFFIX):
        return False
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(apx_home() / "projects"))


def root_of_view(path: Path) -> Path:
    with suppress(FileNotFoundError):
        root = Path(os.fsdecode(path.with_name(".project").read_bytes()))
        if root.is_dir():
            return root
    raise ApxError("This view's project has moved, or the view was deleted. Open it again.")


def clear_views(stays: Callable[[Path], bool]) -> Iterator[Path]:
    """Empty the views on the machine that `stays` picks, and give all other files, to delete.

    An emptied one keeps its tab, and is drawn again from its command.
    """
    for folder in apx_home().glob("projects/*/apx-ls/views/*"):
        kept = {folder / ".project"}
        for view in filter(stays, folder.glob(f"*{_SUFFIX}")):
            with suppress(OSError):
                os.truncate(view, 0)
                kept |= {view, _command_file(view)}
        yield from {*folder.glob("*")} - kept


def _prune(folder: Path, in_use: set[str]) -> None:
    with suppress(OSError):  # Another window may be pruning too.
        views = sorted((path.stat().st_mtime, path) for path in folder.glob(f"*{_SUFFIX}"))
        for rank, (changed, path) in enumerate(reversed(views)):
            surplus = rank >= _KEPT and not path.name.startswith("live-")
            if path.name not in in_use and (surplus or changed < time.time() - _KEPT_SECONDS):
                remove_view(path)


def remove_view(path: Path) -> None:
    for file in (_command_file(path), path):
        with suppress(OSError):
            file.unlink()


def _command_file(path: Path) -> Path:
    return path.with_suffix(".json")


def _stem(name: str) -> str:
    """Its kind, and a subject that reads well on a tab and that every file system allows."""
    kind, _, subject = name.partition(" ")
    words = " ".join(re.findall(r"[\w⇄]+(?:[.'’-]\w+)*[,…]?", mask_title(subject[:400])))
    if len(words) > _WIDEST_SUBJECT:
        words = words[: _WIDEST_SUBJECT + 1].rpartition(" ")[0] or words[:_WIDEST_SUBJECT]
        words = words.rstrip(",…") + "…"
    return "-".join(filter(None, [_slug(kind), words]))


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name[:40].lower()).strip("-") or "view"
