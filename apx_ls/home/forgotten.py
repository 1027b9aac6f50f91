"""The list of what was forgotten on this machine, and the signal that something just was.

Each line of the list stands alone, so two homes' lists are joined by `add`ing one to the other.
"""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from apx_ls.home.fingerprints import Fingerprint, Place, places
from apx_ls.home.paths import apx_home, machine_state
from apx_ls.home.private import opener, replace_file

FILE_NAME = "apx-ls-forgotten.jsonl"
GAP = "[forgotten]"
SHORT_GAP = "***"

Entry = dict[str, Any]


@dataclass(eq=False, repr=False)
class Forgotten:
    """The list, as it was read."""

    texts: list[Fingerprint] = field(default_factory=list)
    sessions: dict[str, int] = field(default_factory=dict)
    """For each conversation, when it was forgotten. What is said later is logged."""
    untitled: dict[str, int] = field(default_factory=dict)
    """For each conversation, the time of a forgotten message. Later titles may be made from it."""
    messages: dict[str, set[str]] = field(default_factory=dict)
    """The ids of those that were blanked, by their project's id or their global channel."""
    entries: list[Entry] = field(default_factory=list)
    damaged_lines: list[int] = field(default_factory=list)


def read(home: Path | None = None) -> Forgotten:
    return read_file((home or apx_home()) / FILE_NAME)


def is_in_use() -> bool:
    return os.path.exists(apx_home() / FILE_NAME)


def copies(home: Path) -> list[Path]:
    """A sync tool's conflicted copies of the list."""
    return sorted(home.glob(FILE_NAME.replace(".", "?*.")))


def read_file(path: Path) -> Forgotten:
    try:
        return _parsed(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Forgotten()


def add(entries: Iterable[Entry]) -> None:
    """Append those that are new, all or none."""
    known = read().entries
    # The line before may have been cut short.
    if data := b"".join(b"\n" + orjson.dumps(each) for each in entries if each not in known):
        with open(apx_home() / FILE_NAME, "ab", buffering=0, opener=opener) as file:
            size = file.tell()
            try:
                while data:  # A full disk cuts a write short, and fails the next.
                    data = data[file.write(data) :]
            except OSError:
                file.truncate(size)
                raise
            os.fsync(file.fileno())


def add_texts(texts: Iterable[bytes]) -> None:
    known = read().texts
    new = (text for text in texts if not any((0, len(text)) in x.places(text) for x in known))
    add(asdict(Fingerprint.of(text)) for text in new)


def add_sessions(sessions: Iterable[str], until: int) -> None:
    add({"session": session, "until": until} for session in sessions)


def add_untitled(session: str, since: int) -> None:
    add([{"untitled": session, "since": since}])


def add_messages(log: str, ids: set[str]) -> None:
    if new := ids - read().messages.get(log, set()):
        add([{"log": log, "messages": sorted(new)}])


def damage() -> str | None:
    if lines := read().damaged_lines:
        return (
            f"{apx_home() / FILE_NAME}:{lines[0]} is damaged, so something forgotten may come "
            "back. Delete that line, and forget it once more."
        )
    return None


def without_texts(text: str) -> str:
    """With a gap for each forgotten text."""
    data = text.encode(errors="replace")
    found = places(data, read().texts)
    return with_gaps(data, found).decode(errors="replace") if found else text


def with_gaps(data: bytes, found: list[Place]) -> bytes:
    """It is never longer than the data."""
    kept, at = [], 0
    for start, end in sorted(found, key=lambda place: (place[0], -place[1])):
        if start >= at:
            gap = GAP if end - start >= len(GAP) else SHORT_GAP[: end - start]
            kept += [data[at:start], gap.encode()]
        at = max(at, end)
    return b"".join([*kept, data[at:]])


def generation() -> tuple[int, int]:
    """Changes with every `forget`. What was read under another generation may hold the text."""
    try:
        stat = os.stat(f"{machine_state()}/forgot")
    except OSError:
        return 0, 0
    return stat.st_ino, stat.st_mtime_ns


def announce() -> None:
    replace_file(machine_state() / "forgot", b"")


@lru_cache(maxsize=1)
def _parsed(data: bytes) -> Forgotten:
    found = Forgotten()
    for number, line in enumerate(data.splitlines(), 1):
        if not line.strip():
            continue
        try:
            entry = orjson.loads(line)
            if "session" in entry:
                name, until = str(entry["session"]), int(entry["until"])
                found.sessions[name] = max(until, found.sessions.get(name, until))
            elif "messages" in entry:
                found.messages.setdefault(str(entry["log"]), set()).update(entry["messages"])
            elif "untitled" in entry:
                name, since = str(entry["untitled"]), int(entry["since"])
                found.untitled[name] = min(since, found.untitled.get(name, since))
            else:
                salt, sieve, digest = (str(entry[key]) for key in ("salt", "sieve", "digest"))
                found.texts.append(Fingerprint(salt, int(entry["length"]), sieve, digest))
            found.entries.append(entry)
        except (ValueError, TypeError, LookupError):
            found.damaged_lines.append(number)
    return found
