"""What every reader provides: where an agent's files are, whose they are, and their turns."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import ClassVar

from apx_ls.capture.readers.draft import Draft
from apx_ls.log.store import signature_of

SHARED = "*"
"""The folder of a file that holds conversations from many folders."""
MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, RecursionError)
"""What a record raises when a field is not what the format promises."""
VARIABLES = {
    "HOME",
    "USERPROFILE",
    "OPENCODE_DB",
    "KILO_DB",
    "NVIM_APPNAME",
    "VSCODE_PORTABLE",
    "WSL_DISTRO_NAME",
}
"""The environment variables that decide where agents' files are looked for. `home` adds more."""
_MOST_PROBLEMS = 20


def opened(path: str) -> closing[sqlite3.Connection]:
    """Without a lock that a writer would wait for: a WAL has none, and `immutable` takes none."""
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    database = sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return closing(database)


class Reader(ABC):
    """One file of an agent's, which is only ever opened for reading."""

    runtime: ClassVar[str]
    variant: ClassVar[str] = ""
    """What tells it from another reader of the same runtime, such as `-cli`."""
    patterns: ClassVar[tuple[str, ...]]
    """Its files under a home, where `*` stays within one name."""
    in_project: ClassVar[bool] = False
    """Whether its files are in the project's root, rather than in `homes`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.bytes_read = 0
        """Since the caller last set this to 0, which is how it bounds its memory."""
        self.problems: dict[str, list[int]] = {}
        """What was not understood: the first such line, and how many there were."""
        self.turns_elsewhere = 0
        """How many turns it left to another reader, whose file tells them better."""
        self.version = ""
        """The agent's, once a record has stated it."""

    @classmethod
    def label(cls) -> str:
        return cls.runtime + cls.variant

    @classmethod
    def is_among(cls, names: Collection[str]) -> bool:
        """A runtime's name stands for all of its readers."""
        return cls.runtime in names or cls.label() in names

    @staticmethod
    @abstractmethod
    def homes() -> list[Path]:
        """Where the agent keeps its files, if it is installed."""

    @staticmethod
    def out_of_reach() -> str:
        """Why some of its conversations cannot be read from this machine, for `doctor`."""
        return ""

    @abstractmethod
    def origin(self) -> tuple[str, int]:
        """The working folder (empty while unknown), and when it began. Reads very little."""

    @abstractmethod
    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        """The turns that are new or changed since the last call."""

    def last_time(self) -> int:
        """When its last record was made, if a glance tells; else 0. Copying changes no record."""
        return 0

    def remote(self) -> str:
        """The git URL that the session recorded, which tells whose a removed folder was."""
        return ""

    def companions(self) -> list[str]:
        """Other files that hold a part of its conversations."""
        return []

    def stat(self) -> tuple[str, int]:
        """A signature that changes with the content, and the time of the last write."""
        stat = os.stat(self.path)
        signature, written = signature_of(stat), stat.st_mtime_ns
        for path in self.companions():
            with suppress(FileNotFoundError):
                stat = os.stat(path)
                signature += f":{stat.st_size}:{stat.st_mtime_ns}"
                written = max(written, stat.st_mtime_ns)
        return signature, written // 1_000_000

    def complain(self, reason: str, line: int = 0) -> None:
        known = reason in self.problems or len(self.problems) < _MOST_PROBLEMS
        self.problems.setdefault(reason if known else "other", [line, 0])[1] += 1


class NotUnderstood(ValueError):
    """Why a record is skipped."""

    @classmethod
    def kind(cls, kind: object) -> "NotUnderstood":
        return cls(f"unknown type {kind!r:.40}")


@cache
def remote_of(agent: type[Reader], path: str) -> str:
    return agent(path).remote()


def home(variable: str, default: str) -> Path:
    """The folder that the agent's own variable names, or its default under the user's home."""
    VARIABLES.add(variable)
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def neovim_folders(variable: str, default: str) -> list[Path]:
    """What `stdpath` gives for data or state, on Unix and on Windows."""
    name = os.environ.get("NVIM_APPNAME") or "nvim"
    return [home(variable, default) / name, home("LOCALAPPDATA", "AppData/Local") / f"{name}-data"]
