"""What was read before. Only a cache: without it everything is read again, and nothing doubles."""

from contextlib import suppress
from typing import Any

import orjson
from attrs import Factory, asdict, define

from apx_ls.apc.project import Project
from apx_ls.capture.readers.source import Source
from apx_ls.capture.snapshot import EDITION, DayEnd, state_folder
from apx_ls.home.private import replace_file


@define
class Mark:
    signature: str = ""
    due: int = 0
    """When to look again though nothing changes, since a turn is still open; 0 for never."""
    turns: int = 0
    problems: dict[str, list[int]] = Factory(dict)
    replied: bool = False
    """Whether any turn of it has the agent's words or steps."""
    version: str = ""
    bookmark: dict[str, Any] | None = None


class Marks:
    def __init__(self, project: Project) -> None:
        self._folder = state_folder(project)
        self._new_origins = False
        self.days: dict[str, DayEnd] = {}
        try:
            self.files = {path: Mark(**mark) for path, mark in self._load("files").items()}
            self._origins = {
                path: (at, began) for path, (at, began) in self._load("origins").items()
            }
        except (OSError, ValueError, TypeError, LookupError, AttributeError):
            self.files, self._origins = {}, {}

    def origin(self, path: str, agent: type[Source]) -> tuple[str, int]:
        """Remembered for every project's files, so that those of others are opened only once."""
        if path not in self._origins:
            origin = agent(path).origin()
            if not origin[0]:
                return origin
            self._origins[path], self._new_origins = origin, True
        return self._origins[path]

    def has_origin(self, path: str) -> bool:
        return path in self._origins

    def save(self) -> None:
        with suppress(OSError, TypeError):  # A file's name may not be Unicode.
            if self._new_origins or not (self._folder / "origins.json").exists():
                self._write("origins", self._origins)
                self._new_origins = False
            self._write("files", {path: asdict(m, recurse=False) for path, m in self.files.items()})

    def keep(self, paths: set[str]) -> None:
        """Drop the files that the agents have deleted."""
        self.files = {path: mark for path, mark in self.files.items() if path in paths}
        self._origins = {path: origin for path, origin in self._origins.items() if path in paths}

    def _load(self, name: str) -> Any:
        return orjson.loads((self._folder / f"{name}.json").read_bytes())[EDITION]

    def _write(self, name: str, content: Any) -> None:
        replace_file(self._folder / f"{name}.json", orjson.dumps({EDITION: content}))
