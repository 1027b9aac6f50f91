"""Whatever happens to the index or a day file, one server keeps giving right results."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from apx_ls.home.locks import locked
from support.rows import append, bodies, day_file, row
from support.sandbox import eventually

SAID = [f"needle {day} {n} " + "hay " * 50 for day in range(1, 6) for n in range(40)]


@pytest.fixture
def indexed(start_server, sandbox):
    append(sandbox, *(row(text, f"2026-09-0{text.split()[1]}T09:00:00Z") for text in SAID))
    sandbox.run("index")
    return start_server(), next(sandbox.apx_home.glob("projects/*/apx-ls/index/search.db"))


def assert_finds(server, wanted):
    assert (
        bodies(server.command("apx.search", query="needle", limit=999)["messages"]) == wanted[::-1]
    )
    listed = server.command("apx.sessions")["sessions"]
    assert sum(each["messages"] for each in listed) >= len(wanted)


def is_sound(index):
    try:
        with closing(sqlite3.connect(f"{index.as_uri()}?mode=ro", uri=True)) as db:
            hits = db.execute("SELECT count(*) FROM speech WHERE speech MATCH 'nee'").fetchone()
            return hits == (len(SAID),) and db.execute("PRAGMA user_version").fetchone() != (99,)
    except sqlite3.Error:
        return False


def overwrite(index, start):
    with index.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(start)
        file.write(random.Random(1).randbytes(size - start))


def set_version(index):
    with closing(sqlite3.connect(index)) as db:
        db.execute("PRAGMA user_version = 99")


DAMAGE = {
    "not a database": lambda index: overwrite(index, 0),
    "corrupt pages": lambda index: overwrite(index, 4096 * 3),
    "cut short": lambda index: os.truncate(index, 9000),
    "another version": set_version,
    "all state deleted": lambda index: shutil.rmtree(index.parents[1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_bypassed_and_built_again(indexed, damage):
    server, index = indexed
    assert_finds(server, SAID)
    DAMAGE[damage](index)
    assert_finds(server, SAID)
    eventually(lambda: is_sound(index))
    assert_finds(server, SAID)


def test_an_index_that_another_window_holds_is_left_alone(indexed, sandbox):
    server, index = indexed
    lock = index.parents[2] / "apx-ls.index.lock"
    with locked(lock), closing(sqlite3.connect(index)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM files")
        assert_finds(server, SAID)
        assert index.exists()
    assert is_sound(index)


def test_day_files_that_are_rewritten_cut_or_removed(indexed, sandbox):
    server, _ = indexed
    assert_finds(server, SAID)
    same_size, cut = day_file(sandbox, "2026-09-05"), day_file(sandbox, "2026-09-03")
    before = same_size.stat()
    same_size.write_bytes(same_size.read_bytes().replace(b"needle 5 1", b"thread 5 1"))
    os.utime(same_size, ns=(before.st_atime_ns, before.st_mtime_ns))
    cut.write_bytes(b"".join(cut.read_bytes().splitlines(keepends=True)[:3])[:-9])
    day_file(sandbox, "2026-09-01").unlink()
    left = SAID[40:82] + [text for text in SAID[120:] if not text.startswith("needle 5 1")]
    for _ in range(2):
        assert_finds(server, left)
        assert len(server.command("apx.search", "thread")["messages"]) == 11
        sandbox.run("index")
