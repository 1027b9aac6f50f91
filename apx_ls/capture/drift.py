"""Noticing that an agent's files have changed so much that its reader loses conversations."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2s
from typing import NamedTuple

from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import Agent
from apx_ls.capture.glimpses import Glimpse, glimpse, installed_version
from apx_ls.capture.known import KNOWN
from apx_ls.capture.marks import Mark
from apx_ls.capture.readers.source import SHARED
from apx_ls.home import paths, private

_NEWEST = 5
"""How many files are judged, so that the good ones from before an upgrade hide nothing."""
_FEW_TURNS = 3


class Drift(NamedTuple):
    agent: Agent
    version: str
    symptom: str
    path: str

    @property
    def message(self) -> str:
        name = f"{KNOWN[self.agent.runtime].title} {self.version or '(version not known)'}"
        return (
            f"{name} has session files for this project, but {self.symptom}, so its conversations "
            f"may be missing from the log. Its format may have changed: see {self.path}. "
            "Upgrade apx-ls, which then reads the files again."
        )

    def is_news(self) -> bool:
        """True once on this machine for each version of an agent."""
        name = blake2s(f"{self.agent.label()} {self.version}".encode(), digest_size=8).hexdigest()
        marker = paths.machine_state() / "drift-announced" / name
        with suppress(FileExistsError), open(marker, "x", opener=private.opener):
            return True
        return False


def find_drift(capturer: Capturer, files: dict[str, Agent]) -> list[Drift]:
    """From what the last capture made of the files."""
    by_agent: dict[Agent, list[str]] = {}
    for path, agent in files.items():
        by_agent.setdefault(agent, []).append(path)
    found = (_judged(agent, [*_latest(capturer, agent, own)]) for agent, own in by_agent.items())
    return [drift for drift in found if drift]


def _latest(capturer: Capturer, agent: Agent, files: list[str]) -> Iterator[tuple[Glimpse, Mark]]:
    """The project's newest files, with those that name it though the reader cannot place them."""
    root = str(capturer.project.root)
    marks = {path: capturer.marks.files[path] for path in files if path in capturer.marks.files}
    unplaced = [path for path in files if path not in marks and not _origin(capturer, agent, path)]
    for path in _newest([*marks, *_newest(unplaced)]):
        with suppress(OSError):
            seen = glimpse(path, agent(path).stat()[0], root)
            if seen.names_project or _origin(capturer, agent, path) not in ("", SHARED):
                mark = marks.get(path, Mark())
                yield seen._replace(version=seen.version or mark.version), mark


def _origin(capturer: Capturer, agent: Agent, path: str) -> str:
    try:
        return capturer.marks.origin(path, agent)[0]
    except Exception:  # A reader that meets a new format may fail in any way.
        return ""


def _newest(files: list[str]) -> list[str]:
    written = {}
    for path in files:
        with suppress(OSError):
            written[path] = os.stat(path).st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)[:_NEWEST]


def _judged(agent: Agent, latest: list[tuple[Glimpse, Mark]]) -> Drift | None:
    version = next((seen.version for seen, _ in latest if seen.version), "")
    latest = [(seen, mark) for seen, mark in latest if seen.version in (version, "")]
    records = sum(seen.records for seen, _ in latest)
    skipped = sum(count for _, mark in latest for _, count in mark.problems.values())
    answered = [(seen, mark) for seen, mark in latest if seen.has_answer]
    turns = sum(mark.turns for _, mark in latest)
    if answered and not turns:
        symptom = "no turn comes out of them"
    elif records and skipped > max(1, records / 2):
        symptom = (
            f"{min(skipped, records):,} of their latest {records:,} records are not understood"
        )
    elif (
        (answered or skipped)
        and turns >= _FEW_TURNS
        and not any(mark.replied for _, mark in latest)
    ):
        symptom = "no reply comes out of them"
    else:
        return None
    return Drift(
        agent, version or installed_version(agent), symptom, (answered or latest)[0][0].path
    )
