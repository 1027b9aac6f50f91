"""What a command runs in, and what it gives back."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from apx_ls.apc.project import Project
from apx_ls.db.follower import Follower
from apx_ls.db.query import Query
from apx_ls.home.processes import start_detached
from apx_ls.home.settings import Settings, load_settings
from apx_ls.log.project_log import ConfinedLog, Log
from apx_ls.views.page import Page

Data = TypeVar("Data", bound=Mapping[str, Any], covariant=True)


class Frontend:
    """The person behind a command. This base class shows nothing and grants nothing."""

    may_use_second_core = False
    """Whether a command may take a second core, which an editor needs for itself."""
    starts_indexer = False
    """Whether a command has to start it. An editor's server keeps the database current."""
    uses_messages = True
    """False where only the view is shown, so that no hit's steps have to be read."""
    shows_excerpts = True
    """Whether a search makes a line for each hit, as a picker needs."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()

    def catch_up(self, project: Project) -> None:
        """A command is about to read the log: capture what is new, or say what it may lack."""

    def buffer(self, path: Path) -> str | None:
        """The file's text, where an editor has it open."""
        return None

    def ask(self, question: str, options: list[str]) -> str | None:
        """The chosen option, or None when nobody answers."""
        return None

    def offer(self, question: str, yes: str, no: str, act: Callable[[], str]) -> None:
        """A question that the command's result does not depend on. `act` says what it did."""

    def progress(self, text: str, fraction: float | None = None) -> None:
        """Say how far a long command has come."""

    def preview(self, draw: Callable[[], Page]) -> None:
        """A view of what a slow command has so far. Its own view will take the place."""

    def await_reply(self, session: str, author: str) -> None:
        """A prompt is in the log: show its conversation, live."""

    def draft(self, text: str) -> None:
        """The whole of the reply so far."""


class Call:
    def __init__(
        self,
        project: Project,
        frontend: Frontend | None = None,
        preferences: dict[str, Any] | None = None,
        confined: bool = False,
    ) -> None:
        self.project = project
        self.log = ConfinedLog(project) if confined else Log(project)
        self.frontend = frontend or Frontend()
        self.confined = confined
        """Whether it may see the project's own store and nothing else, as over MCP."""
        self._preferences = preferences or {}

    def as_allowed(self, query: Query) -> Query:
        """An agent's query matches only masked text."""
        if not self.confined:
            return query
        from apx_ls.recall.masking import on_masked_text  # A person's search need not load it.

        return on_masked_text(self.log, query)

    def start_indexing(self) -> None:
        """Much of the log is in no database, so that reading it is slow."""
        if self.frontend.starts_indexer:
            start_detached("apx_ls", "index", "--no-wait", folder=self.project.root)

    @cached_property
    def settings(self) -> Settings:
        return load_settings().preferring(self._preferences)


@dataclass(eq=False, repr=False)
class Result(Generic[Data]):
    """What a command gives back."""

    data: Data
    """Plain JSON values, as the command's `Answer` types them."""
    page: Callable[[], Page] | None = None
    """Draws its view, for the front ends that show one."""
    follower: Follower | None = None
    """Set when the view is to be kept up to date."""
    sessions: Iterable[str] = ()
    """The conversations that it quotes, where no `session` in its data names them."""
