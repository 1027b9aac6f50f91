"""What `doctor` says about capture, and noticing that an agent's format has changed."""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import blake2s
from pathlib import Path
from typing import NamedTuple

from apx_ls.apc.project import Project
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Agent, Catalog, chosen, homes_of
from apx_ls.capture.checkpoints import Checkpoint
from apx_ls.capture.readers.reader import SHARED, opened
from apx_ls.capture.registry import KNOWN
from apx_ls.errors import ApxError
from apx_ls.home import paths, private
from apx_ls.home.settings import Settings

_EDGE_BYTES = 512 * 1024
_NUMBER = r"\d+\.\d+\.\d[\w.+-]{0,30}"
_VERSION = re.compile(rf'"(?:version|cli_version|copilotVersion)":\s*"({_NUMBER})"'.encode())
# Claude Code marks the answers that it makes up itself, as to a local command.
_ANSWER = re.compile(rb'(?m)^(?!.*<synthetic>).*?:\s*"(?:assistant|gemini"|agent_?[mM]essage)')
_NEWEST = 5
"""How many files are judged, so that the good ones from before an upgrade hide nothing."""
_FEW_TURNS = 3
_MOST_LINES = 20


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
    found = (_drift_in(agent, [*_latest(capturer, agent, own)]) for agent, own in by_agent.items())
    return [drift for drift in found if drift]


def describe(project: Project, settings: Settings) -> list[str]:
    """Each agent's folders, the project's share of them, and what was not understood."""
    lines = []
    try:
        chosen(settings)
    except ApxError as error:
        lines.append(str(error))
    if not settings.capture.enabled:
        lines.append("Automatic capture is off in the settings; `apx-ls capture` still works.")
    elif not project.capturable:
        lines.append("This folder is never captured automatically; `apx-ls capture` still works.")
    capturer = Capturer(project, settings)
    for name, agent in AGENTS.items():
        if agent.is_among(settings.capture.skip):
            lines.append(f"{name}: skipped by the settings")
        else:
            lines += _describe(agent, capturer)
            if reason := agent.out_of_reach():
                lines.append(f"{name}: {reason}")
    return [*lines, "Turns are counted by file: one that a fork repeats is logged only once."]


def warnings(project: Project, settings: Settings) -> list[str]:
    """One for each agent whose newest files are not read as they should be."""
    agents = [agent for agent in AGENTS.values() if not agent.is_among(settings.capture.skip)]
    files = Catalog.of(agents, project.root).files
    return [drift.message for drift in find_drift(Capturer(project, settings), files)]


class _Probe(NamedTuple):
    path: str
    version: str = ""
    records: int = 0
    has_answer: bool = False
    """Whether a model seems to have spoken. A session that was only opened holds no turn."""
    names_project: bool = False


def _drift_in(agent: Agent, latest: list[tuple[_Probe, Checkpoint]]) -> Drift | None:
    version = next((probe.version for probe, _ in latest if probe.version), "")
    latest = [(probe, checkpoint) for probe, checkpoint in latest if probe.version in (version, "")]
    records = sum(probe.records for probe, _ in latest)
    skipped = sum(count for _, checkpoint in latest for _, count in checkpoint.problems.values())
    answered = [(probe, checkpoint) for probe, checkpoint in latest if probe.has_answer]
    turns = sum(checkpoint.turns for _, checkpoint in latest)
    if answered and not turns:
        symptom = "no turn comes out of them"
    elif records and skipped > max(1, records / 2):
        symptom = (
            f"{min(skipped, records):,} of their latest {records:,} records are not understood"
        )
    elif (
        (answered or skipped)
        and turns >= _FEW_TURNS
        and not any(checkpoint.replied for _, checkpoint in latest)
    ):
        symptom = "no reply comes out of them"
    else:
        return None
    return Drift(
        agent, version or _installed_version(agent), symptom, (answered or latest)[0][0].path
    )


def _installed_version(agent: Agent) -> str:
    """For an agent whose files state none: that of its npm package. The agent is not run."""
    command = KNOWN[agent.runtime].resume
    program = shutil.which(command[0]) if command else None
    for folder in Path(program).resolve().parents[:3] if program else ():
        with suppress(OSError, ValueError, LookupError, TypeError):
            return _as_version(json.loads((folder / "package.json").read_bytes())["version"])
    return ""


def _as_version(value: object) -> str:
    return value if isinstance(value, str) and re.fullmatch(_NUMBER, value) else ""


def _latest(
    capturer: Capturer, agent: Agent, files: list[str]
) -> Iterator[tuple[_Probe, Checkpoint]]:
    """The project's newest files, with those that name it though the reader cannot place them."""
    root = str(capturer.project.root)
    checkpoints = {
        path: capturer.checkpoints.files[path]
        for path in files
        if path in capturer.checkpoints.files
    }
    unplaced = [
        path for path in files if path not in checkpoints and not _origin(capturer, agent, path)
    ]
    for path in _newest([*checkpoints, *_newest(unplaced)]):
        with suppress(OSError):
            probe = _probe(path, agent(path).stat()[0], root)
            if probe.names_project or _origin(capturer, agent, path) not in ("", SHARED):
                checkpoint = checkpoints.get(path, Checkpoint())
                yield probe._replace(version=probe.version or checkpoint.version), checkpoint


def _origin(capturer: Capturer, agent: Agent, path: str) -> str:
    try:
        return capturer.checkpoints.origin(path, agent)[0]
    except Exception:  # A reader that meets a new format may fail in any way.
        return ""


def _newest(files: list[str]) -> list[str]:
    written = {}
    for path in files:
        with suppress(OSError):
            written[path] = os.stat(path).st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)[:_NEWEST]


@lru_cache(maxsize=64)
def _probe(path: str, signature: str, root: str) -> _Probe:
    with open(path, "rb") as file:
        head = file.read(_EDGE_BYTES)
        if head.startswith(b"SQLite format"):
            return _probe_database(path, root)
        lines, tail = head.count(b"\n"), b""
        for piece in iter(partial(file.read, _EDGE_BYTES), b""):
            lines, tail = lines + piece.count(b"\n"), tail[-_EDGE_BYTES:] + piece
    edges = head + tail
    # The last, since a conversation can be resumed after an upgrade.
    version = [b"", *_VERSION.findall(edges)][-1].decode()
    spellings = (json.dumps(root, ensure_ascii=plain) for plain in (True, False))
    named = any(each.encode(errors="replace") in head for each in spellings)
    records = lines if path.endswith(".jsonl") else 0
    return _Probe(path, version, records, _ANSWER.search(edges) is not None, named)


def _probe_database(path: str, root: str) -> _Probe:
    """By any table of sessions that has their folders."""
    tables = (
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' "
        "AND t.name LIKE '%session%' AND c.name IN ('directory', 'cwd')"
    )
    with (
        suppress(sqlite3.Error),
        opened(path) as database,
    ):
        database.row_factory = sqlite3.Row
        for (table,) in database.execute(tables).fetchall():
            quoted = table.replace('"', '""')
            for row in map(dict, database.execute(f'SELECT * FROM "{quoted}" ORDER BY rowid DESC')):
                # A session that has used no tokens was only opened.
                if root in row.values() and row.get("tokens_output") != 0:
                    return _Probe(path, _as_version(row.get("version")), 0, True, True)
    return _Probe(path)


def _describe(agent: Agent, capturer: Capturer) -> list[str]:
    root = capturer.project.root
    homes = [home for home in homes_of(agent, root) if os.path.isdir(home)]
    if not homes:
        return [f"{agent.label()}: nothing at {homes_of(agent, root)[0]}"]
    catalog = Catalog.of([agent], root)
    lines = []
    for home in homes:
        files = dict.fromkeys(catalog.under(home), agent)
        ours = [path for _, path, _ in capturer.ours(files)]
        checkpoints = {
            path: capturer.checkpoints.files[path]
            for path in ours
            if path in capturer.checkpoints.files
        }
        unread = (
            f", {len(ours) - len(checkpoints):,} not read yet"
            if len(checkpoints) < len(ours)
            else ""
        )
        turns = sum(checkpoint.turns for checkpoint in checkpoints.values())
        counted = f"{turns:,} turn{'s' * (turns != 1)} from {len(ours):,} of {len(files):,} "
        counted += f"session files{unread}"
        lines.append(f"{agent.label()}: {counted}, in {home}")
        problems = [
            f"{agent.label()}: not understood: {path}{f':{line}' if line else ''}: {reason}"
            + (f" ({count:,} records)" if count > 1 else "")
            for path, checkpoint in checkpoints.items()
            for reason, (line, count) in checkpoint.problems.items()
        ]
        lines += problems[:_MOST_LINES]
        if problems[_MOST_LINES:]:
            lines.append(f"{agent.label()}: and {len(problems) - _MOST_LINES:,} more like these")
    return lines
