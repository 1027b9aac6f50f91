"""A view in memory: its lines, its messages, and the commands that its lines offer."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apx_ls.db.follower import Follower
from apx_ls.log.message import Message

RULE = "---"
"""Ends the last message, so that what follows belongs to the view."""
PERHAPS_REWOUND = "Taken back by a rewind, or said in a second terminal: it is not known which."
UNFINISHED = "- ✗ "
"""Opens the only rows that get lenses, since they wait for the reader to act."""


def is_row(line: str) -> bool:
    """Of a list. Its offers get no lens, which would take a second line."""
    return line.lstrip().startswith("- ")


class Offer(NamedTuple):
    """A next step, which editors show as a lens and as a code action."""

    title: str
    arguments: dict[str, Any]
    command: str | None = None
    """None draws the view again, with these arguments changed."""


class Match(NamedTuple):
    """Words that a query found. Columns count characters."""

    line: int
    start: int
    end: int


@dataclass
class Page:
    name: str
    """What its file is called: its kind, then its subject, such as `search cart`."""
    lines: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    focus: int = 0
    """The line to open it at."""
    starts: list[int] = field(default_factory=list)
    """The line of each search hit."""
    query: str = ""
    """The search that it answers, or that led to it."""
    matches: list[Match] = field(default_factory=list)
    offers: dict[str, list[Offer]] = field(default_factory=dict)
    """By the text of their line, which stays valid while the view grows."""
    hint: str = ""
    """A last line for a terminal, which has no lenses."""
    follower: Follower | None = None
    """Set where an editor should draw it again as the log grows."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip("\n") + "\n"

    def offer(self, notice: str, *offers: Offer, at: int | None = None) -> None:
        """Add a notice that leads somewhere: at the end, or before the line `at`."""
        line = f"_{notice}_"
        self.offers[line] = list(offers)
        if at is None:
            self.lines += [line, ""]
        else:
            self.lines[at:at] = [line, ""]
            self.focus += 2 * (self.focus >= at)

    def row(self, line: str, *offers: Offer) -> None:
        """Add a row of a list, which leads somewhere."""
        while line in self.offers:
            line += " "
        self.offers[line] = list(offers)
        self.lines.append(line)

    def first_match(self, line: int) -> Match | None:
        """On that line or after it."""
        return next((match for match in self.matches if match.line >= line), None)
