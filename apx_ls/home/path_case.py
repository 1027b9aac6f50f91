"""One name for a folder, on file systems that ignore case, as those of macOS do."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path


def real_path(path: str | Path) -> Path:
    """Without links, and with each name as the disk spells it."""
    real = Path(os.path.realpath(path))
    spelt = real.anchor
    for name in real.parts[1:]:
        other = name.swapcase()
        ignores_case = other != name and os.path.lexists(os.path.join(spelt, other))
        spelt = os.path.join(spelt, _as_listed(spelt, name) if ignores_case else name)
    return Path(spelt)


def is_spelling_of(name: str, folder: Path) -> bool:
    try:
        return _folded(name) == _folded(str(folder)) and os.path.samefile(name, folder)
    except (OSError, ValueError):
        return False


@lru_cache(maxsize=4096)
def _as_listed(folder: str, name: str) -> str:
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    if name in names or not os.path.lexists(os.path.join(folder, name)):
        return name
    return next((each for each in names if _folded(each) == _folded(name)), name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
