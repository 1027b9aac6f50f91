"""Finding credentials in a text, by our own rules and kingfisher's."""

import os
import re
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from apx_ls import lazily
from apx_ls.home.locks import Busy, locked
from apx_ls.home.paths import machine_state

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

LINE_BREAK = re.compile(r"\r\n?|\n")
COLOUR = lazily.pattern(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033))(?:\[[0-9;:?]*[A-Za-z]|\(B)")
"""A terminal's code, as it is or as JSON and shells spell it."""
_IN_A_WORD = bytes(range(ord("!"), ord("~") + 1)).decode()
_loading = threading.Lock()


class Secret(NamedTuple):
    kind: str
    line: int
    """Where it starts, from 0."""
    start: int
    """With `end`, offsets into the whole text."""
    end: int


def find_secrets(text: str, quick: bool = False) -> list[Secret]:
    """In order, and never overlapping. `quick` leaves out kingfisher, which is slow to load."""
    secrets: list[Secret] = []
    line = counted_to = 0
    for kind, start, end in sorted(_matches(text, quick), key=lambda match: match[1]):
        if secrets and start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(end, secrets[-1].end))
        else:
            line += len(LINE_BREAK.findall(text, counted_to, start))
            counted_to = start
            secrets.append(Secret(kind, line, start, end))
    return secrets


@cache
def has_kingfisher() -> bool:
    """It has no build for musl, where our own rules work alone."""
    from importlib.util import find_spec

    return find_spec("kingfisher_sdk") is not None


def rules_folder() -> Path:
    """Where kingfisher keeps its rules, once it has compiled them."""
    return Path(os.environ.get("KF_RULE_CACHE_DIR") or machine_state() / "secret-rules")


def loaded_scanner() -> "Scanner":
    """Other threads run while it loads."""
    with _loading:
        return _scanner()


def shortened(line: str, width: int) -> str:
    """Cut between words, since no rule knows half a secret."""
    if len(line) <= width:
        return line
    kept = line[:width].rstrip(_IN_A_WORD)[: width - 1]
    return kept.rstrip(" ,;") + "…"


def without_colour(text: str) -> tuple[str, Callable[[int, int], tuple[int, int]]]:
    """As a terminal shows it, and the way back from its offsets: a code may split a token."""
    places, shifts = [0], [0]
    for code in COLOUR.finditer(text) if "\x1b" in text or "\\" in text else ():
        places.append(code.start() - shifts[-1])
        shifts.append(shifts[-1] + len(code[0]))

    def back(start: int, end: int) -> tuple[int, int]:
        before, within = bisect_right(places, start) - 1, bisect_right(places, end - 1) - 1
        return start + shifts[before], end + shifts[within]

    return COLOUR.sub("", text) if len(places) > 1 else text, back


def needs_kingfisher(text: str) -> bool:
    """It takes 0.4 s to load, and what it adds to our rules is providers' keys."""
    from apx_ls.secrets.values import key_runs

    return any(key_runs(text)) and has_kingfisher()


def _matches(text: str, quick: bool) -> Iterator[tuple[str, int, int]]:
    from apx_ls.secrets import rules

    plain, back = without_colour(text)
    scanned = _scanned(plain) if not quick and needs_kingfisher(plain) else ()
    for kind, start, end in (*rules.matches(plain), *scanned):
        yield kind, *back(start, end)


def _scanned(text: str) -> Iterator[tuple[str, int, int]]:
    from apx_ls.secrets.values import is_placeholder

    scanner = loaded_scanner()
    # One byte a character keeps its offsets ours; NULs would make it read UTF-16.
    findings = scanner.scan(text.encode("ascii", "replace").replace(b"\0", b" "))
    if not any(finding.visible for finding in findings):
        return
    for finding in findings:
        rule = finding.rule_id.rpartition(".")[2].rpartition("/")[2]
        # An invisible finding is the other half of a credential: a host, a user, or its secret.
        if not (finding.visible or "secret" in rule):
            continue
        if not (rule.startswith(("generic", "curl")) and is_placeholder(finding.secret)):
            place = finding.location
            yield rule.replace("-", " "), place["start_offset"], place["end_offset"]


@cache
def _scanner() -> "Scanner":
    """Scanning is offline. Kingfisher's Validator sends findings to providers: never use it."""
    from kingfisher_sdk import Rules, Scanner

    folder = rules_folder().resolve()  # Behind a link, it would compile them anew each time.
    with ExitStack() as held:
        if not any(folder.glob("*.vscdb")):  # Another process may be half way through them.
            with suppress(Busy, OSError):
                held.enter_context(locked(folder / "compiling.lock"))
        return Scanner(Rules(cache_dir=folder))
