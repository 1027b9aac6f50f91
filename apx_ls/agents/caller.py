"""What this package needs of the command that calls it."""

import threading
from typing import Protocol

from apx_ls.home.settings import Settings
from apx_ls.ledger.log import Log


class Request(str):
    """A request for permission: a question to any front, and more to one that can show it."""

    subject = ""
    """The question without its details."""
    detail = ""
    """The whole command, change or input."""
    language = ""
    withdrawn: threading.Event


class Person(Protocol):
    cancelled: threading.Event

    def ask(self, question: str, options: list[str]) -> str | None: ...
    def progress(self, text: str, fraction: float | None = None) -> None: ...
    def await_reply(self, session: str, author: str) -> None: ...
    def draft(self, text: str) -> None: ...


class Caller(Protocol):
    @property
    def log(self) -> Log: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def front(self) -> Person: ...
