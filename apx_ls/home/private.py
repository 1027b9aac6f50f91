"""Our own files: only their owner can read them, and they are replaced whole."""

import mmap
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_READ_SECONDS = 0.5
Content = bytes | mmap.mmap
_EXPECTED: dict[type, str] = {list: "a list of texts", str: "text"}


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
    deadline = time.monotonic() + _READ_SECONDS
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


@contextmanager
def mapped(path: str | Path) -> Iterator[Content]:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:  # An empty file cannot be mapped.
            yield b""
        else:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                yield content


def read_state(path: Path, kinds: dict[str, type]) -> tuple[dict[str, Any], str | None]:
    """The keys that hold what they should, and what is wrong with the file, if anything."""
    try:
        data = path.read_bytes()
        from apx_ls import jsontext  # Slow to import, and a hook seldom finds such a file.

        saved = jsontext.loads(data)
    except (FileNotFoundError, NotADirectoryError):
        return {}, None
    except OSError as error:
        return {}, f"{path} cannot be read: {error.strerror}."
    except ValueError:
        saved = None
    if not isinstance(saved, dict):
        return {}, f"{path} is damaged: it must hold a JSON object."
    sound = {key: saved[key] for key in kinds if _is(saved.get(key), kinds[key])}
    for key in kinds:
        if key in saved and key not in sound:
            return sound, f"{path} is damaged: {key} must be {_EXPECTED[kinds[key]]}."
    return sound, None


def write_state(path: Path, state: dict[str, Any]) -> None:
    import orjson

    replace_file(path, orjson.dumps(state, option=orjson.OPT_INDENT_2))


def try_write_state(path: Path, state: dict[str, Any]) -> None:
    with suppress(OSError):  # A read-only home can still be read.
        write_state(path, state)


def _is(value: Any, kind: type) -> bool:
    texts = value if type(value) is list else [value] if type(value) is str else []
    return type(value) is kind and all(type(text) is str and "\0" not in text for text in texts)
