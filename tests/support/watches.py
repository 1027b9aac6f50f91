"""How many inotify watches a process holds, on Linux."""

from contextlib import suppress
from pathlib import Path


def file_watches(process):
    count = 0
    for descriptor in Path(f"/proc/{process}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            count += descriptor.read_text().count("inotify wd:")
    return count
