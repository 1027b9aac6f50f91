"""What was read before. Only a cache: without it everything is read again, and nothing doubles."""

from pathlib import Path
from typing import Any

from attrs import Factory, asdict, define

from apx_ls import clock
from apx_ls.apc.project import Project
from apx_ls.capture import losses
from apx_ls.capture.last_capture import UNUSABLE, DayEnd, load, save, state_folder
from apx_ls.capture.readers.reader import Reader
from apx_ls.forget.restored import forget_again


@define
class Checkpoint:
    signature: str = ""
    due: int = 0
    """When to look again though nothing changes, since a turn is still open; 0 for never."""
    turns: int = 0
    problems: dict[str, list[int]] = Factory(dict)
    replied: bool = False
    """Whether any turn of it has the agent's words or steps."""
    days: list[int] = Factory(list)
    """Those that its turns span."""
    version: str = ""
    bookmark: dict[str, Any] | None = None


class Checkpoints:
    def __init__(self, project: Project) -> None:
        self._project, self._file = project, state_folder(project) / "files.json"
        self._origins_file = self._file.with_name("origins.json")
        self._new_origins = False
        self.days: dict[str, DayEnd]
        """The log as it was when the files had been read: checkpoints hold only while it grows."""
        try:
            files, days = load(self._file)
            self.files = {path: Checkpoint(**checkpoint) for path, checkpoint in files.items()}
            self.days = {path: (at, int(size), tail) for path, (at, size, tail) in days.items()}
            self._origins = {path: (at, t) for path, (at, t) in load(self._origins_file).items()}
        except UNUSABLE:
            self.files, self.days, self._origins = {}, {}, {}

    def origin(self, path: str, agent: type[Reader]) -> tuple[str, int]:
        """Remembered for every project's files, so that those of others are opened only once."""
        if path not in self._origins:
            origin = agent(path).origin()
            if not origin[0]:
                return origin
            self._origins[path], self._new_origins = origin, True
        return self._origins[path]

    def has_origin(self, path: str) -> bool:
        return path in self._origins

    def drop_outdated(self) -> bool:
        """Whether a day file was rewritten. The files that may have its turns are then unread."""
        if not (paths := losses.rewritten(self.days)):
            return False
        forget_again(self._project)
        near = {clock.day_number(Path(path).stem) + step for path in paths for step in (-1, 0, 1)}
        self.files = {
            path: checkpoint
            for path, checkpoint in self.files.items()
            if near.isdisjoint(checkpoint.days)
        }
        self.days = {path: end for path, end in self.days.items() if path not in paths}
        return True

    def save(self) -> None:
        if self.files or self.days:
            losses.note_growth(self._project, self.days)
        if self._new_origins or not self._origins_file.exists():
            save(self._origins_file, self._origins)
            self._new_origins = False
        files = {path: asdict(each, recurse=False) for path, each in self.files.items()}
        save(self._file, [files, self.days])

    def keep(self, paths: set[str]) -> None:
        """Drop the files that the agents have deleted."""
        self.files = {path: checkpoint for path, checkpoint in self.files.items() if path in paths}
        self._origins = {path: origin for path, origin in self._origins.items() if path in paths}
