"""Answers take in what is new by themselves, and a log that lost rows is refilled."""

import json
import shutil
import subprocess
import sys

import psutil
import pytest
from capture.reading import bodies, capture, command
from capture.samples import START, Claude, append, write
from mcp import Client, StdioServerParameters

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.refresh import refresh, start_daily_capture
from apx_ls.log.project_log import Log
from support import rows
from support.sandbox import APX_LS, eventually


def refreshed(sandbox):
    assert refresh(open_project(sandbox.project)) is None
    return bodies(sandbox)


def test_each_kind_of_change_is_taken_in(inside, monkeypatch):
    assert refreshed(inside) == []
    c, late = Claude(inside), Claude(inside, "s2", START + 60_000)
    write(c.path, c.turn("a first folder", "1"))
    write(late.path, [{"type": "summary", "summary": "No folder is named yet"}])
    assert refreshed(inside) == ["a first folder", "1"]
    append(c.path, c.turn("a longer file", "2"))
    assert refreshed(inside)[2:] == ["a longer file", "2"]
    append(late.path, late.turn("placed late", "3"))
    assert refreshed(inside)[4:] == ["placed late", "3"]
    for number, name in enumerate(("variable", "setting"), 2):
        other = Claude(inside, name, START + number * 60_000)
        write(inside.home / name / "projects/slug" / f"{name}.jsonl", other.turn(name, "4"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(inside.home / "variable"))
    assert refreshed(inside)[6:] == ["variable", "4"]
    inside.settings('[capture]\nfolders.claude-code = ["~/setting"]')
    assert refreshed(inside)[8:] == ["setting", "4"]


def test_a_turn_ends_by_silence_though_no_file_changes(inside):
    inside.settings("[capture]\nquiet_seconds = 0.5")
    c = Claude(inside, start=clock.now())
    write(c.path, [c.user("one"), c.says("No end mark.", stop=None)])
    eventually(lambda: refreshed(inside) == ["one", "No end mark."])


def test_another_projects_busy_session_loads_no_reader(inside):
    c, other = Claude(inside), Claude(inside, "s2", cwd=inside.folder / "elsewhere")
    write(c.path, c.turn("ours", "1"))
    write(other.path, other.turn("theirs", "2"))
    assert [each["body"] for each in inside.tail()] == ["ours", "1"]
    append(other.path, other.turn("more of theirs", "3"))
    (inside.home / ".bash_history").touch()
    inside.log({"prompt": "By hand"})
    tail = [sys.executable, "-v", "-m", "apx_ls", "messages", "tail"]
    done = subprocess.run(tail, cwd=inside.project, env=inside.env, capture_output=True, check=True)
    assert b"apx_ls.capture.last_capture" in done.stderr
    assert b"apx_ls.capture.readers" not in done.stderr


@pytest.mark.parametrize("settings", ["enabled = false", "enabld = false", "declined"])
def test_what_is_switched_off_stays_out(inside, put, settings):
    c = Claude(inside)
    write(c.path, c.turn("private", "1"))
    if settings == "declined":
        put(".apc/project.json", '{"apx": "declined"}')
    else:
        inside.settings(f"[capture]\n{settings}")
    assert refreshed(inside) == []


async def test_a_locked_log_is_answered_with_a_notice_and_filled_afterwards(inside):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    server = StdioServerParameters(command=APX_LS, args=["mcp"], env=inside.env, cwd=inside.project)
    async with Client(server) as client:
        with Log(open_project(inside.project)).store.lock():
            answer, notice = (await client.call_tool("search", {"query": "one"})).content
            assert "Another process is writing" in inside.run("messages", "tail").stderr
        assert json.loads(answer.text)["messages"] == [] and "still being read" in notice.text
        eventually(lambda: bodies(inside) == ["one", "1"])


def test_every_project_is_captured_once_a_day_unless_that_is_off(inside, monkeypatch, start_server):
    def started():
        before = set(psutil.Process().children())
        start_daily_capture()
        children = set(psutil.Process().children()) - before
        psutil.wait_procs(children)
        return len(children)

    monkeypatch.delenv("APX_LS_NO_DAILY_CAPTURE")
    c = Claude(inside)
    write(c.path, c.turn("never opened", "1"))
    (private := inside.folder / "private").mkdir()
    other = Claude(inside, "s2", cwd=private)
    write(other.path, other.turn("switched off in its editor", "2"))
    folders = [{"uri": private.as_uri(), "name": "private"}]
    start_server(options={"capture": False}, workspaceFolders=folders).wait_for("apx/status")
    inside.settings("[capture]\ndaily = false")
    assert started() == 0
    inside.settings("")
    assert (started(), started()) == (1, 0)
    assert [row["body"] for row in inside.rows()] == ["never opened", "1"]


@pytest.mark.parametrize("damage", ["older", "torn", "deleted", "older, then written to"])
def test_a_day_file_is_refilled_but_not_with_what_was_forgotten(inside, damage):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    capture(inside)
    (day,) = inside.apx_home.glob("projects/*/messages/*.jsonl")
    older = day.read_bytes()
    append(c.path, c.worked("two", "2") + c.turn("regretted", "3"))
    capture(inside)
    regretted = command(inside, "apx.search", query="regretted")["messages"][0]["id"]
    command(inside, "apx.forget", message=regretted, confirm=True)
    whole, expected = day.read_bytes(), refreshed(inside)
    assert "two" in expected
    day.unlink()
    if damage != "deleted":
        added = b" " * len(whole) + b"\n" if "written" in damage else b""
        day.write_bytes(whole[: len(older) + 50] if damage == "torn" else older + added)
    assert refreshed(inside) == expected
    assert b"regretted" not in day.read_bytes()
    assert command(inside, "apx.doctor")["problems"] == []


def test_a_copy_of_the_home_is_refilled_while_the_original_is_whole(inside, monkeypatch):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    assert refreshed(inside) == ["one", "1"]
    copy = shutil.copytree(inside.apx_home, inside.folder / "copy")
    (day,) = copy.glob("projects/*/messages/*.jsonl")
    day.unlink()
    monkeypatch.setenv("APX_HOME", str(copy))
    assert refreshed(inside) == ["one", "1"]


@pytest.mark.parametrize("capturing", [True, False])
def test_a_copy_from_before_a_forget_does_not_bring_it_back(inside, capturing):
    c = Claude(inside)
    write(c.path, c.turn("regretted", "1") + c.turn("the key is hunter2222", "2"))
    capture(inside)
    inside.settings(f"[capture]\nenabled = {json.dumps(capturing)}")
    command(inside, "apx.log", prompt="regretted by hand", reply="3")
    command(inside, "apx.log", prompt="regretted by phone", channel="telegram")
    rows.append(inside, rows.row("regretted in APX: hunter2222"))
    older = {day: day.read_bytes() for day in inside.apx_home.rglob("????-??-??.jsonl")}
    command(inside, "apx.forget", text="hunter2222", confirm=True)
    regretted = command(inside, "apx.search", query="regretted", scope="all")["messages"]
    assert len(regretted) == 4
    for each in regretted:
        command(inside, "apx.forget", message=each["id"], confirm=True)
    for _ in range(2):
        for day, content in older.items():
            day.write_bytes(content)
        assert [*filter(None, bodies(inside))] == ["1", "the key is ***", "2", "3"]
        assert rows.files_holding(inside, "regretted") + rows.files_holding(inside, "hunter2") == []


def test_a_terminal_shows_another_processs_import_and_does_not_repeat_it(inside):
    for number in range(12):
        c = Claude(inside, f"s{number}", START + number * 10**7)
        write(c.path, [row for n in range(10) for row in c.turn(f"ask {n}", "Done.")])
    write(c.path, [row for n in range(100) for row in c.turn(f"ask {n}", "Done.")])
    project, shown, log = open_project(inside.project), [], inside.folder / "debug.log"
    script = (
        "import pathlib, apx_ls.apc.project as p, apx_ls.capture.refresh as r;"
        "r.refresh(p.open_project(pathlib.Path.cwd()), None, lambda t, f: print(t, flush=True))"
    )
    started = []

    def midway(text, fraction):
        if not started:
            env = inside.env | {"APX_LS_LOG": str(log)}
            options = {"cwd": inside.project, "env": env, "stdout": subprocess.PIPE, "text": True}
            started.append(subprocess.Popen([sys.executable, "-c", script], **options))
            shown.append(started[0].stdout.readline())

    assert refresh(project, None, midway) is None
    started[0].communicate()
    assert (shown, started[0].returncode) == (["1 of 12 conversations\n"], 0)
    assert not log.exists() or "read session" not in log.read_text("utf-8")


def test_doctor_counts_what_could_not_be_refilled(inside):
    kept, gone = Claude(inside), Claude(inside, "s2", START + 60_000)
    write(kept.path, kept.turn("kept", "1"))
    write(gone.path, gone.turn("gone", "2"))
    capture(inside)
    gone.path.unlink()
    day = max(inside.apx_home.glob("projects/*/messages/*.jsonl"))
    shutil.rmtree(day.parent)
    (problem,) = inside.json("doctor")[0]["problems"]
    assert problem.startswith(f"{day} has lost 2 of its messages")
    assert bodies(inside) == ["kept", "1"]
