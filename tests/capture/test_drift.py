"""A reader that an agent's new format has left behind is noticed, and said to be."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from capture.samples import START, Claude, write

from apx_ls.apc.project import open_project
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.capture.health import find_drift
from apx_ls.home.settings import load_settings
from support.sandbox import eventually


def drifts(sandbox):
    capturer = Capturer(open_project(sandbox.project), load_settings())
    files = Catalog.of(AGENTS.values()).files
    capturer.capture(files)
    return [(each.version, each.symptom) for each in find_drift(capturer, files)]


def upgraded(sandbox, old, new, version="9.1.0", **options):
    """A file from before an upgrade, and one in which `old` is spelt `new`."""
    before = Claude(sandbox, "before")
    write(before.path, [row | {"version": "2.0.0"} for row in before.worked("Old.", "Fine.")])
    c = Claude(sandbox, version, START + 60_000, **options)
    rows = [row | {"version": version} for n in "123" for row in c.turn(f"Ask {n}.", "Done.")]
    text = "".join(json.dumps(row) + "\n" for row in rows).replace(old, new)
    return write(c.path, text.encode(), old=False)


@pytest.mark.parametrize(
    ("old", "new", "symptom"),
    [
        ('"message":', '"payload":', "no turn comes out of them"),
        ('"cwd":', '"folder":', "no turn comes out of them"),
        ('"type": "', '"type": "v2.', "6 of their latest 6 records are not understood"),
        ('"type": "assistant"', '"type": "answer"', "no reply comes out of them"),
        (
            "\n",
            '\n{"type": "a"}\n{"type": "b"}\n',
            "12 of their latest 18 records are not understood",
        ),
    ],
)
def test_a_change_of_format_is_noticed_though_older_files_read_well(inside, old, new, symptom):
    upgraded(inside, old, new)
    assert drifts(inside) == [("9.1.0", symptom)]


def test_a_few_new_records_an_empty_session_and_another_projects_files_are_no_drift(inside):
    upgraded(inside, '"cwd":', '"folder":', "9.0.0", cwd=inside.folder / "other")
    upgraded(inside, "\n", '\n{"type": "a"}\n')
    assert drifts(inside) == []
    c = Claude(inside, "opened")
    made_up = c.says("No response requested.", model="<synthetic>")
    rows = [c.user("<local-command-stdout>Bye</local-command-stdout>"), made_up]
    write(c.path, [row | {"version": "9.2.0"} for row in rows], old=False)
    assert drifts(inside) == []


def test_a_database_with_new_tables_is_noticed_if_it_names_the_project(inside):
    path = inside.home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("CREATE TABLE session_v9 (directory, version)")
        database.execute("INSERT INTO session_v9 VALUES ('/elsewhere', '9.0.0')")
        assert drifts(inside) == []
        database.execute("INSERT INTO session_v9 VALUES (?, '9.0.1')", [str(inside.project)])
    assert drifts(inside) == [("9.0.1", "no turn comes out of them")]


@pytest.mark.skipif(os.name == "nt", reason="the program is a shell script")
def test_where_files_state_no_version_the_installed_package_does(inside, monkeypatch):
    package = inside.folder / "gemini-cli"
    write(package / "package.json", b'{"version": "9.3.0"}')
    write(package / "bundle" / "gemini", b"#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(package / "bundle"))
    chats = inside.home / ".gemini" / "tmp" / "cafe" / "chats"
    write(chats / "session-1.jsonl", [{"in": str(inside.project)}, {"by": "gemini", "says": "Hi"}])
    assert drifts(inside) == [("9.3.0", "no turn comes out of them")]


def test_the_editor_is_told_once_for_a_version_and_doctor_every_time(sandbox, start_server):
    def told(server):
        return [
            m["message"][:18] for m in server.sent("window/showMessage") if "format" in m["message"]
        ]

    upgraded(sandbox, '"message":', '"payload":')
    first = start_server(options={"capture": True})
    assert eventually(lambda: told(first)) == ["Claude Code 9.1.0 "]
    first.close()
    second = start_server(options={"capture": True})
    (problem,) = second.command("apx.doctor")["problems"]
    assert problem.startswith("Claude Code 9.1.0 has session files for this project, but no turn")
    assert problem in sandbox.run("capture").stderr
    upgraded(sandbox, '"message":', '"payload":', "9.2.0")
    assert eventually(lambda: told(second)) == ["Claude Code 9.2.0 "]
