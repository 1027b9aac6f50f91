"""What the last complete capture saw, so that a few `stat` calls tell whether anything is new.

Every command runs this check, so it imports no reader.
"""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apx_ls import __version__
from apx_ls.home.identity import path_id
from apx_ls.home.paths import apx_home
from apx_ls.home.private import replace_file

if TYPE_CHECKING:
    from apx_ls.apc.project import Project

EDITION = f"{__version__}+7"
"""Raise the number when a reader improves: every file is then read again, once."""
UNUSABLE = (OSError, ValueError, TypeError, LookupError, AttributeError)
"""What using a saved state raises if it is missing, damaged or of another edition."""
_COARSEST_CLOCK = 3
_TAIL_BYTES = 8 * 1024 * 1024

Listing = tuple[str, int]
"""A folder's signature, empty if it is too new to trust, and a checksum of the names in it."""
DayEnd = tuple[str, int, int]
"""A day file's signature, the size of its whole lines, and a checksum of their last bytes."""


def state_folder(project: "Project") -> Path:
    """Clones that are linked to one log each have conversations of their own."""
    return project.state / "capture" / path_id(project.checkout)


def is_current(project: "Project") -> bool:
    try:
        seen = load(snapshot_file(project))
        return (
            time.time() * 1000 < seen["expires"]
            and seen["ids"] == list(project.ids)
            and all(os.environ.get(name) == value for name, value in seen["variables"].items())
            and all(signature(path) == before for path, before in seen["files"].items())
            and all(_lists_the_same(path, before) for path, before in seen["folders"].items())
            and all(only_grew(path, end) for path, end in seen["days"].items())
        )
    except UNUSABLE:
        return False


def load(file: Path) -> Any:
    import orjson  # Slow to import, and hooks import this module.

    return orjson.loads(file.read_bytes())[EDITION]


def save(file: Path, state: object) -> None:
    import orjson

    with suppress(OSError, TypeError):  # A file's name may not be Unicode.
        replace_file(file, orjson.dumps({EDITION: state}))


def signature(path: str) -> str:
    """Empty where there is nothing."""
    try:
        stat = os.stat(path)
    except OSError:
        return ""
    # When root only reads a database, SQLite sets the owner of its journal, and so its ctime.
    return f"{stat.st_size}:{stat.st_mtime_ns}:{0 if path.endswith('-wal') else stat.st_ctime_ns}"


def list_folder(folder: str) -> tuple[list[os.DirEntry[str]], Listing]:
    before = signature(folder)
    # A second change within one tick of the disk's clock would leave the signature as it is.
    settled = time.time() - os.stat(folder).st_mtime > _COARSEST_CLOCK
    entries = list(os.scandir(folder))
    return entries, (before if settled else "", _checksum(entry.name for entry in entries))


def only_grew(day_file: str, end: DayEnd) -> bool:
    """It is named from the home, so that a copy of the home looks at its own."""
    path, (before, size, checksum) = os.path.join(apx_home(), day_file), end
    try:
        now = signature(path)
        return now == before or tail_checksum(path, now, size) == checksum
    except FileNotFoundError:
        return False


@lru_cache(maxsize=64)
def tail_checksum(path: str, signature: str, size: int) -> int:
    """Cached by the signature, since the watcher asks twice a second."""
    with open(path, "rb") as file:
        return zlib.crc32(file.read(size - file.seek(max(size - _TAIL_BYTES, 0))))


def _lists_the_same(folder: str, listing: Listing) -> bool:
    return signature(folder) == listing[0] != "" or _checksum(os.listdir(folder)) == listing[1]


def _checksum(names: Iterable[str]) -> int:
    return zlib.crc32(os.fsencode("/".join(sorted(names))))


def snapshot_file(project: "Project") -> Path:
    return state_folder(project) / "snapshot.json"
