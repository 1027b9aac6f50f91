"""What an earlier release stored opens whole, and improves when the agents' files are read again.

`released_homes/` has the files that each release wrote, its index's schema, and what it listed.
`released_log/` is what commit 9888057 made of `lay_sessions`: after `capture`, it forgot the
conversation `secret`.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import orjson
import pytest
from capture.reading import capture, messages
from capture.samples import START, Claude, write
from capture.test_claude_speech import EARLIER, LATER, interrupted_work, side_question
from capture.test_claude_work import delegation

from apx_ls import __version__
from apx_ls.db.database import VERSION
from apx_ls.home.settings import load_settings
from support.sandbox import copy_tree

TEAMMATE = "Another Claude session sent a message:\n<teammate-message>Ready</teammate-message>"


def lay_sessions(sandbox):
    names = ("talk", "misread", "team", "secret", "aside", LATER)
    talk, misread, team, secret, aside, later = (
        Claude(sandbox, name, START + 100_000 * at) for at, name in enumerate(names)
    )
    write(talk.path, interrupted_work(talk))
    rows = [*misread.turn("Drop <ide_selection> tags", "Dropped."), misread.user("Ship it")]
    rows += [misread.user("Operation stopped by hook: not today")]
    write(misread.path, rows + misread.turn(TEAMMATE, "Thanks."))
    write(team.path, delegation(team)[0])
    write(secret.path, delegation(secret)[0] + interrupted_work(secret))
    rows = aside.turn("Explain", "Explained.")
    write(*side_question(aside, rows))
    write(aside.path, rows, old=False)
    write(later.path, [later.user("Do it", sessionId=EARLIER), later.says("Done.")])


def spoken(sandbox):
    """All but the ids, and the notices that stand where a wrong message was."""
    return [
        {name: value for name, value in message.items() if name != "id"}
        for message in messages(sandbox)
        if message["type"] != "system" and message["session"] != "secret"
        if message["meta"].get("parent_session") != "secret"
    ]


def test_a_released_log_comes_to_read_as_a_new_one_and_keeps_its_ids(inside):
    lay_sessions(inside)
    capture(inside)
    fresh = spoken(inside)
    (folder,) = inside.apx_home.glob("projects/*/messages")
    shutil.rmtree(folder)
    copy_tree(Path(__file__).with_name("released_log"), folder)
    for marks in folder.parent.glob("apx-ls/capture/*/files.json"):
        (content,) = orjson.loads(marks.read_bytes()).values()
        marks.write_bytes(orjson.dumps({__version__: content}))
    before, old_bytes = messages(inside), {day: day.read_bytes() for day in folder.iterdir()}
    assert spoken(inside) != fresh

    capture(inside)
    after = messages(inside)
    assert {each["id"] for each in before} <= {each["id"] for each in after}
    assert all(day.read_bytes().startswith(data) for day, data in old_bytes.items())
    ours = ("type", "actor_id", "actor_kind")  # They describe the first row, which stays.
    for message in (*fresh, *(upgraded := spoken(inside))):
        message["meta"] = {k: v for k, v in message["meta"].items() if k not in ours}
        if message["type"] == "agent":
            del message["ts"]  # A reply keeps its first time.
    assert upgraded == fresh
    notices = [each["body"][:9] for each in after if each["meta"].get("kind") == "not_typed"]
    assert notices == ["Operation", "Another C"]
    assert [
        row for row in inside.rows() if "secret" in orjson.dumps(row).decode() and row["body"]
    ] == []

    stored = inside.rows()
    shutil.rmtree(folder.parent / "apx-ls")
    assert (capture(inside), inside.rows()) == (0, stored)
    inside.run("index")
    assert inside.tail("--session", "aside") == messages(inside, session="aside")
    assert len(messages(inside, session="aside")) == 4


@pytest.mark.parametrize("release", ["9888057", "6bb2374"])
def test_a_released_home_opens_whole_and_its_index_is_replaced(inside, release):
    home = orjson.loads((Path(__file__).parent / "released_homes" / f"{release}.json").read_bytes())
    for name, text in home["files"].items():
        (path := inside.folder / name).parent.mkdir(parents=True, exist_ok=True)
        folder = orjson.dumps(str(inside.project))
        path.write_bytes(text.encode().replace('"{sandbox}/my café"'.encode(), folder))
    (state,) = inside.apx_home.glob("projects/*/apx-ls")
    (index := state / "index" / "search.db").parent.mkdir()
    with closing(sqlite3.connect(index)) as db:
        db.executescript(";".join(home["index"]))

    assert inside.tail() == home["messages"]
    (note,), (wanted,) = inside.json("notes"), home["notes"]
    assert wanted.items() <= (note | {"path": wanted["path"]}).items()
    assert list(load_settings().capture.skip) == ["codex"]
    assert inside.json("search", "in:tools", "prices")[0]["body"] == "Three."
    with closing(sqlite3.connect(index)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (VERSION,)
