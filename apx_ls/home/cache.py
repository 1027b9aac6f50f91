"""Small JSON files that spare a hook slow work. `forget` removes them."""

import json
import os
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path
from typing import Any

from apx_ls.home.paths import mask_cache
from apx_ls.home.private import replace_file


def file_for(kind: str, *subject: object) -> Path:
    return mask_cache() / f"{kind}-{digest(subject)[:16]}"


def digest(value: object) -> str:
    return blake2s(ascii(value).encode()).hexdigest()


def versions(folder: str | Path, suffix: str) -> list[tuple[object, ...]]:
    """Changes when one of its files does. Raises OSError."""
    with os.scandir(folder) as files:
        return sorted((it.name, version(it)) for it in files if it.name.lower().endswith(suffix))


def version(file: str | os.PathLike[str]) -> tuple[int, ...]:
    stat = os.stat(file)
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def read(file: Path) -> Any:
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    return None


def write(file: Path, value: object) -> None:
    with suppress(OSError):
        replace_file(file, json.dumps(value).encode())
