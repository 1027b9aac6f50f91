"""Views as files in the home, where every editor can open them."""

import itertools
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.errors import ApxError
from apx_ls.home.id_holders import path_id
from apx_ls.home.paths import apx_home
from apx_ls.home.private import replace_file
from apx_ls.views.page import Page

SUFFIX = ".apx.md"
_KEPT = 200
_KEPT_SECONDS = 7 * 86_400
_written = itertools.count()


def new_view_path(project: Project, name: str) -> Path:
    """Never used before, because editors show an open file's old text when it is opened again."""
    folder = project.state / "views" / f"{_slug(project.name)}-{path_id(project.root)[:6]}"
    return folder / f"{_slug(name)}-{os.urandom(3).hex()}{SUFFIX}"


def write_view(project: Project, path: Path, page: Page, in_use: Iterable[Path | None]) -> None:
    marker = path.with_name(".project")
    if not marker.exists():
        replace_file(marker, os.fsencode(project.root))
    replace_file(path, page.text.encode())
    if next(_written) % 100 == 0:
        _prune(path.parent, {each.name for each in in_use if each})


def is_view(path: Path) -> bool:
    """Only files in the home count: a repository's could name any project as its own."""
    if not path.name.endswith(SUFFIX):
        return False
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(apx_home() / "projects"))


def root_of_view(path: Path) -> Path:
    with suppress(FileNotFoundError):
        root = Path(os.fsdecode(path.with_name(".project").read_bytes()))
        if root.is_dir():
            return root
    raise ApxError("This view's project has moved, or the view was deleted. Open it again.")


def remove_views_with(message_ids: list[str]) -> None:
    """Delete every view on the machine that shows one of the messages, or could quote it."""
    wanted = {name.encode() for name in message_ids}
    for path in apx_home().glob(f"projects/*/apx-ls/views/*/*{SUFFIX}"):
        with suppress(FileNotFoundError):
            shown = re.findall(rb" `(\w{12})`\n", path.read_bytes())
            if path.name.startswith(("sessions-", "search-")) or not wanted.isdisjoint(shown):
                path.unlink()


def _prune(folder: Path, in_use: set[str]) -> None:
    with suppress(OSError):  # Another window may be pruning too.
        views = sorted((path.stat().st_mtime, path) for path in folder.glob(f"*{SUFFIX}"))
        for rank, (changed, path) in enumerate(reversed(views)):
            surplus = rank >= _KEPT and not path.name.startswith("live-")
            if path.name not in in_use and (surplus or changed < time.time() - _KEPT_SECONDS):
                path.unlink()


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name[:40].lower()).strip("-") or "view"
