"""The newest conversations come first, and a worker changes nothing that is logged."""

import shutil

from capture.reading import capture, command, messages
from capture.samples import START, Claude, write

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import AGENTS, Catalog
from apx_ls.db.database import discard
from apx_ls.db.loader import backlog
from apx_ls.home.settings import load_settings
from apx_ls.home.worker import WORTH_BYTES
from apx_ls.log.project_log import Log
from support.sandbox import eventually

HOUR = 3_600_000


def test_the_newest_come_first_but_no_fork_before_its_original(inside):
    old, long = Claude(inside, "old", START - 9 * HOUR), Claude(inside, "long")
    write(old.path, old.turn("old", "0"))
    shared = Claude(inside, "long", START + 5 * HOUR).turn("shared", "2")
    write(long.path, long.turn("long", "1") + shared)
    fork = Claude(inside, "fork", START + 6 * HOUR)
    write(fork.path, [row | {"sessionId": "fork"} for row in shared] + fork.turn("fork", "3"))
    assert capture(inside) == 4
    sessions = {each["body"]: each["session"] for each in messages(inside)}
    assert [sessions[body] for body in "0123"] == ["old", "long", "long", "fork"]
    written = [row["body"] for row in inside.rows() if row["ts"][:10] == "2026-03-01"]
    assert written == ["long", "1", "old", "0"]


def test_two_cores_log_and_index_what_one_does(inside):
    output = "".join(f"line({n}) " for n in range(2500))
    for day in range(8):
        c = Claude(inside, f"s{day}", START + day * clock.DAY + HOUR)
        rows = [c.user(f"Day {day}")]
        for n in range(WORTH_BYTES // len(output) // 6):
            rows += [c.calls(f"t{n}", "Bash", {"command": f"run-{day}"}), c.result(f"t{n}", output)]
        write(c.path, [*rows, c.says("Done.")])
    assert capture(inside) == 8
    alone = inside.rows()
    shutil.rmtree(inside.apx_home)

    inside.env["APX_LS_LOG"] = str(noted := inside.folder / "debug.log")
    assert inside.json("capture") == [{"turns": 8}]
    assert inside.rows() == alone
    capturer = Capturer(open_project(inside.project), load_settings())
    files = Catalog.of(AGENTS.values(), inside.project).files
    assert [capturer.checkpoints.files[path].turns for path in files] == [1] * 8
    (store,) = Log(capturer.project).project_stores
    eventually(lambda: not backlog(store))  # With no other command.
    inside.run("index")
    assert discard(store.state)
    assert inside.run("index").stdout.startswith("Indexed")
    assert inside.run("index").stdout == "The index is up to date.\n"
    assert noted.read_text().count("worker started") == 3
    assert "worker failed" not in noted.read_text()
    for day in range(8):
        hits = command(inside, "apx.search", query=f"in:tools run-{day} line(2499)")["messages"]
        assert [hit["session"] for hit in hits] == [f"s{day}"]
