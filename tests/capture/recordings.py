"""The recorded sessions, installed in a sandbox as if they had been held in its project."""

import json
import sqlite3
from contextlib import closing

from support import peers
from support.sandbox import copy_tree

RECORDED_FOLDER = "/home/dev/shop"
AGENTS = ("codex", "codex-v2", "gemini", "opencode", "qwen")
"""Recorded both in their files and on the wire."""
FILES_ONLY = ("cline", "codex-code", "copilot-cli", "opencode2", "pi")


def expected(agent):
    return json.loads(peers.fixture(f"agents/{agent}/expected.json").read_bytes())


def install(sandbox, agent, among="agents"):
    """Returns the session files, as copied."""
    source = peers.fixture(f"{among}/{agent}/home")
    copy_tree(source, sandbox.home)
    files = [sandbox.home / f.relative_to(source) for f in source.rglob("*") if f.is_file()]
    for file in files:
        if file.suffix != ".db":
            file.write_bytes(moved(file.read_bytes(), RECORDED_FOLDER, sandbox))
            continue
        with closing(sqlite3.connect(file)) as database, database:
            names = ("session_v2", "session_message") if agent[-1] == "2" else ("session", "part")
            for table, column in zip(names, ("directory", "data"), strict=True):
                database.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                    (RECORDED_FOLDER, sandbox.project.as_posix()),
                )
    return sorted(file for file in files if file.suffix in (".jsonl", ".db"))


def moved(data, folder, sandbox):
    return data.replace(folder.encode(), sandbox.project.as_posix().encode())
