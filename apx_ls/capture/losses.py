"""Noticing that a day file has lost rows, as when an older copy is put back, and which ones."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.capture.last_capture import DayEnd, only_grew, signature, state_folder, tail_checksum
from apx_ls.home import private
from apx_ls.home.paths import apx_home
from apx_ls.log.project_log import Log

_MESSAGE_ID = re.compile(rb'"meta":\{"id":"(\w+)","turn":')


def rewritten(days: dict[str, DayEnd]) -> list[str]:
    return [path for path, end in days.items() if not only_grew(path, end)]


def note_growth(project: Project, days: dict[str, DayEnd]) -> None:
    """Move each day's end on, and list the messages that it has gained."""
    for path in _day_files(project):
        name = os.path.relpath(path, apx_home())
        now, end = signature(path), days.get(name)
        if end and (now == end[0] or not only_grew(name, end)):
            continue
        with suppress(OSError):
            ids, size = _ids_from(path, end[1] if end else 0)
            with open(_list_file(project, path), "ab", opener=private.opener) as file:
                file.write(b"".join(each + b"\n" for each in ids))
            days[name] = now, size, tail_checksum(path, now, size)


def lost(project: Project) -> Iterator[str]:
    """A line for each day file that lacks messages which it once held."""
    for store in Log(project).project_stores:
        for listed in sorted((state_folder(project) / "days" / store.owner).glob("*.ids")):
            path = store.folder / f"{listed.stem}.jsonl"
            if count := len(set(listed.read_bytes().split()) - _ids_from(str(path), 0)[0]):
                yield (
                    f"{path} has lost {count:,} of its messages, and capture has not found them "
                    f"in the agents' files. Restore them from a backup, or delete {listed} to "
                    "accept the loss."
                )


def _day_files(project: Project) -> list[str]:
    return [store.path(day) for store in Log(project).project_stores for day in store.days()]


def _list_file(project: Project, day_file: str) -> Path:
    path = Path(day_file)
    return state_folder(project) / "days" / path.parents[1].name / f"{path.stem}.ids"


def _ids_from(path: str, offset: int) -> tuple[set[bytes], int]:
    """The messages in the whole lines from there on, and where those lines end."""
    ids = set()
    with suppress(FileNotFoundError), open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                break
            offset += len(line)
            if line.rstrip().endswith(b"}}") and (found := _MESSAGE_ID.search(line)):
                ids.add(found[1])
    return ids, offset
