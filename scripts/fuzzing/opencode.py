"""OpenCode's database, as a row a line with the JSON in it open to mutation. See `readers`."""

import os
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson
from capture import samples
from capture.samples import of_opencode

from apx_ls.capture.catalog import AGENTS
from fuzzing.readers import capture_twice, read_bare
from fuzzing.stage import FOLDER, Stage

_VERSIONS = (("session", "message", "part"), ("session_v2", "session_message"))
_TABLES = (*_VERSIONS[0], *_VERSIONS[1])


def seeds(stage: Stage) -> list[bytes]:
    database = _database(stage)
    return [
        samples.lines(
            [table, *row[:-1], row[-1] if table.startswith(tables[0]) else orjson.loads(row[-1])]
            for table in tables
            for row in database.execute(f"SELECT * FROM {table}")
        )
        for tables in _VERSIONS
    ]


def check(stage: Stage, data: bytes) -> None:
    _store(stage, data)
    read_bare(AGENTS[stage.target](str(_path(stage))))


def follow(stage: Stage, data: bytes) -> None:
    _store(stage, stage.placed(data))
    os.utime(_path(stage), (samples.START / 1000 + 600,) * 2)
    capture_twice(stage, _path(stage))


def _path(stage: Stage) -> Path:
    return Path(stage.sandbox.home, ".local", "share", "opencode", "opencode.db")


@cache
def _database(stage: Stage) -> sqlite3.Connection:
    with samples.opencode_database(stage.sandbox) as database:
        samples.store_opencode(database, FOLDER, samples.opencode_rows())
        of_opencode.store_opencode2(database, FOLDER, of_opencode.opencode2_rows())
    database = sqlite3.connect(_path(stage))
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    return database


def _store(stage: Stage, data: bytes) -> None:
    with _database(stage) as database:
        for table in _TABLES:
            database.execute(f"DELETE FROM {table}")
        for line in data.splitlines():
            with suppress(ValueError, TypeError, OverflowError, sqlite3.Error):
                table, *row = orjson.loads(line)
                row = [orjson.dumps(v).decode() if isinstance(v, dict | list) else v for v in row]
                if table in _TABLES:
                    places = ",".join("?" * len(row))
                    database.execute(f"REPLACE INTO {table} VALUES ({places})", row)
