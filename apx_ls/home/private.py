"""Files and folders that only their owner can read."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_A_READING_SECONDS = 0.5


def make_folder(folder: Path) -> Path:
    # mkdir(parents=True) would give the parents the default mode.
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
    return folder


def opener(path: str, flags: int) -> int:
    """For `open(…, opener=opener)`: creates the file, and its folders, as private."""
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        make_folder(Path(path).parent)
        return os.open(path, flags, 0o600)


def creating(path: str, flags: int) -> int:
    """As `opener`, for a file that is written in place and may not exist yet."""
    return opener(path, flags | os.O_CREAT)


def when_closed(change: Callable[[], None]) -> None:
    """Windows does not replace or delete a file while it is open, as it is for every reading."""
    deadline = time.monotonic() + _A_READING_SECONDS
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return change()
        time.sleep(0.01)
    return change()


def replace_file(path: Path, data: bytes) -> None:
    """Write a file so that a reader sees all of the old content or all of the new."""
    draft = path.with_name(f".{os.getpid()}-{threading.get_ident()}.tmp")
    try:
        with open(draft, "wb", opener=opener) as file:
            file.write(data)
        when_closed(lambda: os.replace(draft, path))
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
