"""What an agent's file shows without its reader, which is no witness when it is the suspect."""

import json
import re
import shutil
import sqlite3
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from apx_ls.capture.catalog import Agent
from apx_ls.capture.known import KNOWN
from apx_ls.capture.readers.databases import opened

_EDGE_BYTES = 512 * 1024
_NUMBER = r"\d+\.\d+\.\d[\w.+-]{0,30}"
_VERSION = re.compile(rf'"(?:version|cli_version|copilotVersion)":\s*"({_NUMBER})"'.encode())
# Claude Code marks the answers that it makes up itself, as to a local command.
_ANSWER = re.compile(rb'(?m)^(?!.*<synthetic>).*?:\s*"(?:assistant|gemini"|agent_?[mM]essage)')


class Glimpse(NamedTuple):
    path: str
    version: str = ""
    records: int = 0
    has_answer: bool = False
    """Whether a model seems to have spoken. A session that was only opened holds no turn."""
    names_project: bool = False


@lru_cache(maxsize=64)
def glimpse(path: str, signature: str, root: str) -> Glimpse:
    with open(path, "rb") as file:
        head = file.read(_EDGE_BYTES)
        if head.startswith(b"SQLite format"):
            return _of_database(path, root)
        lines, tail = head.count(b"\n"), b""
        for piece in iter(partial(file.read, _EDGE_BYTES), b""):
            lines, tail = lines + piece.count(b"\n"), tail[-_EDGE_BYTES:] + piece
    edges = head + tail
    # The last, since a conversation can be resumed after an upgrade.
    version = [b"", *_VERSION.findall(edges)][-1].decode()
    spellings = (json.dumps(root, ensure_ascii=plain) for plain in (True, False))
    named = any(each.encode(errors="replace") in head for each in spellings)
    records = lines if path.endswith(".jsonl") else 0
    return Glimpse(path, version, records, _ANSWER.search(edges) is not None, named)


def _of_database(path: str, root: str) -> Glimpse:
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
                    return Glimpse(path, _as_version(row.get("version")), 0, True, True)
    return Glimpse(path)


def installed_version(agent: Agent) -> str:
    """For an agent whose files state none: that of its npm package. The agent is not run."""
    command = KNOWN[agent.runtime].resume
    program = shutil.which(command[0]) if command else None
    for folder in Path(program).resolve().parents[:3] if program else ():
        with suppress(OSError, ValueError, LookupError, TypeError):
            return _as_version(json.loads((folder / "package.json").read_bytes())["version"])
    return ""


def _as_version(value: object) -> str:
    return value if isinstance(value, str) and re.fullmatch(_NUMBER, value) else ""
