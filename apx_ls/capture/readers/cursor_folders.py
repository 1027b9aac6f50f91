"""The folder behind the name that Cursor gives a project, in which all punctuation is a dash."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apx_ls import jsontext
from apx_ls.capture.readers.values import text_at


def folder_of(project: Path) -> str:
    """Empty if no folder has that name, or several do, as `a-b` and `a/b` would."""
    with suppress(OSError, ValueError):
        trusted = jsontext.loads((project / ".workspace-trusted").read_bytes())
        if folder := text_at(trusted, "workspacePath"):
            return folder
    root, words = "/", _words(project.name)
    if os.name == "nt" and words:
        root, words = f"{words[0]}:\\", words[1:]
    found = {os.path.realpath(folder) for folder in _spelt(root, words)}
    return found.pop() if len(found) == 1 else ""


def _spelt(folder: str, words: list[str]) -> Iterator[str]:
    if not words:
        yield folder
        return
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            own = _words(entry.name)
            # A name may have no ASCII letter, and a link that uses up no word could loop.
            if words[: len(own)] == own and entry.is_dir(follow_symlinks=bool(own)):
                yield from _spelt(entry.path, words[len(own) :])


def _words(name: str) -> list[str]:
    return re.findall("[A-Za-z0-9]+", name)
