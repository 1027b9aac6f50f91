import json
import shutil
import subprocess

from support.client import path_of
from support.rows import append, row
from support.sandbox import APX_LS, eventually


def shows(uri, text):
    return eventually(lambda: text in path_of(uri).read_text(encoding="utf-8"))


def test_a_view_follows_other_processes_across_midnight_and_a_deleted_log(server, sandbox):
    uri = server.command("apx.tail", follow=True, limit=2)["uri"]
    append(sandbox, row("before midnight", "2026-09-21T23:59:59Z"))
    shows(uri, "before midnight")
    append(sandbox, row("after midnight", "2026-09-22T00:00:01Z"))
    shows(uri, "after midnight")
    sandbox.log({"prompt": "from a chat", "channel": "telegram"})
    shows(uri, "from a chat")
    shows(uri, "before midnight")
    shutil.rmtree(next(sandbox.apx_home.glob("projects/*/messages")))
    append(sandbox, row("a new start", "2026-09-23T00:00:00Z"))
    shows(uri, "a new start")
    append(sandbox, row("and on", "2026-09-23T00:00:01Z"))
    shows(uri, "and on")
    assert server.wait_for("apx/viewChanged") == {"uri": uri}
    assert server.command("apx.tail", follow=True)["uri"] == uri


def test_a_restored_tail_keeps_the_messages_that_it_had_gained(start_server, sandbox):
    first = start_server(options={"plugin": True})
    uri = first.command("apx.tail", follow=True, limit=1)["uri"]
    sandbox.log({"prompt": "one"}, {"prompt": "two"})
    shows(uri, "    two")
    first.close()
    sandbox.log({"prompt": "three"})
    start_server(options={"plugin": True}).open(uri)
    assert shows(uri, "    three") and shows(uri, "    one")


def test_a_held_view_waits(server):
    uri = server.command("apx.tail", follow=True, channel="exec")["uri"]
    other = server.command("apx.tail", follow=True)["uri"]
    server.notify("apx/hold", {"uri": uri, "hold": True})
    server.command("apx.log", prompt="while held")
    shows(other, "while held")
    assert "while held" not in path_of(uri).read_text(encoding="utf-8")
    server.notify("apx/hold", {"uri": uri, "hold": False})
    shows(uri, "while held")


def test_the_cli_follows(sandbox):
    append(sandbox, row("old"), row("last", "2026-09-21T23:59:59Z"))
    command = [APX_LS, "messages", "tail", "-f", "-n", "1", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=sandbox.project, env=sandbox.env
    ) as tail:
        try:
            assert json.loads(tail.stdout.readline())["body"] == "last"
            append(sandbox, row("next day", "2026-09-22T00:00:00Z"))
            assert json.loads(tail.stdout.readline())["body"] == "next day"
        finally:
            tail.kill()


def test_the_index_builds_in_the_background_with_progress(start_server, sandbox):
    days = [f"2026-09-{day:02}T09:00:00Z" for day in range(1, 21)]
    append(sandbox, *(row(f"{n} " + "words " * 1000, ts) for ts in days for n in range(10)))
    server = start_server()
    server.wait_for("apx/status", lambda status: status["index"] == "ready")
    kinds = [progress["value"]["kind"] for progress in server.sent("$/progress")]
    assert (kinds[0], kinds[1], kinds[-1]) == ("begin", "report", "end")
    assert sandbox.json("doctor")[0]["index"] == "ready"


def test_a_view_of_all_projects_follows_the_others(server, sandbox):
    (other := sandbox.folder / "other").mkdir()
    sandbox.log({"prompt": "first"}, {"prompt": "second"}, cwd=other)
    server.command("apx.tail", follow=True, scope="all", limit=1)
    uri = server.command("apx.tail", follow=True, scope="all")["uri"]
    sandbox.log({"prompt": "third"}, cwd=other)
    assert shows(uri, "third") and shows(uri, "first")
