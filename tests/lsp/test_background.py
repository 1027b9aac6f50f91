"""What a window does by itself, and what it does while another process stands still."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from support.client import path_of
from support.rows import append, bodies, row
from support.sandbox import eventually

_HOLDING_THE_LOCK = """
import sys
from pathlib import Path
from apx_ls.apc.project import open_project
from apx_ls.log.project_log import Log
with Log(open_project(Path.cwd())).store.lock():
    print(flush=True)
    sys.stdin.read()
"""


def serving(server):
    started = psutil.Process(server.process.pid)
    return started.children()[0] if sys.platform == "win32" else started  # There, a launcher.


def capturers(server):
    found = []
    for child in serving(server).children():
        with suppress(psutil.Error, OSError):  # It may be starting, or ending.
            found += [child] if "--watch" in child.cmdline() else []
    return found


def configure(server, **settings):
    server.notify("workspace/didChangeConfiguration", {"settings": {"apx": settings}})
    server.command("apx.channels")  # Answered after the change has been taken.


def test_turning_capture_off_ends_it_however_often_it_was_on(start_server, sandbox):
    sandbox.env["APX_LS_LOG"] = str(log := sandbox.folder / "debug.log")
    server = start_server(options={"capture": True})
    for _ in range(3):
        (child,) = eventually(lambda: capturers(server))
        configure(server, capture=False)
        assert not child.is_running()
        configure(server, capture=True)
    (child,) = eventually(lambda: capturers(server))
    # A loop that outlived its switch would start a child within this, the first pause.
    time.sleep(4.5)
    assert capturers(server) == [child]

    child.suspend()
    sandbox.settings("[capture\n")
    server.notify("workspace/didChangeConfiguration", {"settings": {"apx": {"capture": False}}})
    eventually(lambda: not child.is_running())
    assert log.read_text("utf-8").count("child started job=capture") == 4


def test_a_removed_folder_ends_its_threads_and_children(start_server, sandbox):
    (other := sandbox.folder / "other").mkdir()
    first, second = ({"uri": path.as_uri(), "name": path.name} for path in (sandbox.project, other))
    server = start_server(options={"capture": True}, workspaceFolders=[first])
    process = serving(server)

    def change(added=(), removed=()):
        event = {"added": list(added), "removed": list(removed)}
        server.notify("workspace/didChangeWorkspaceFolders", {"event": event})

    server.wait_for("apx/logChanged")
    (kept,) = eventually(lambda: capturers(server))
    threads = process.num_threads()
    change(added=[second])
    eventually(lambda: len(capturers(server)) == 2)
    change(removed=[second])
    eventually(lambda: process.children() == [kept] and process.num_threads() <= threads)
    change(removed=[first])
    eventually(lambda: not process.children() and process.num_threads() <= threads - 3)


def test_an_indexer_that_failed_is_not_reported_ready(start_server, sandbox):
    sandbox.log({"prompt": "to be indexed"})
    (state,) = sandbox.apx_home.glob("projects/*/apx-ls")
    (state / "index").touch()
    server = start_server()
    assert "apx-ls index" in server.wait_for("window/showMessage")["message"]
    assert {status["index"] for status in server.sent("apx/status")} == {"failed"}
    assert bodies(server.command("apx.search", "indexed")["messages"]) == ["to be indexed"]
    (state / "index").unlink()
    server.command("apx.channels")
    server.wait_for("apx/status", lambda status: status["index"] == "ready")


def test_reads_do_not_wait_behind_writes_that_a_stopped_process_holds_up(server, sandbox):
    server.command("apx.log", prompt="before")
    command, pipe = [sys.executable, "-c", _HOLDING_THE_LOCK], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=sandbox.project, env=sandbox.env, stdin=pipe, stdout=pipe
    ) as holder:
        holder.stdout.readline()
        turns = [{"command": "apx.log", "arguments": [{"prompt": word}]} for word in "ab"]
        writes = [server.start("workspace/executeCommand", turn) for turn in turns]
        assert bodies(server.command("apx.tail")["messages"]) == ["before"]
        assert not any(write.done() for write in writes)
    assert all(write.result(60)["ids"] for write in writes)
    assert bodies(server.command("apx.tail")["messages"]) == ["before", "a", "b"]


def test_a_burst_of_resumes_is_drawn_a_few_times(start_server, sandbox):
    sandbox.env["APX_LS_LOG"] = str(log := sandbox.folder / "debug.log")
    append(sandbox, *(row(f"reply {n}\n" * 20) for n in range(500)))
    server = start_server()
    long = server.command("apx.tail", follow=True, limit=500)["uri"]
    last = server.command("apx.tail", follow=True, agent="other")["uri"]
    for uri in (long, last):
        server.notify("apx/hold", {"uri": uri, "hold": True})
    server.command("apx.log", reply="said while it was held", agent="other")

    def resume(uri):
        params = {"uri": uri, "hold": False}
        body = json.dumps({"jsonrpc": "2.0", "method": "apx/hold", "params": params})
        return f"Content-Length: {len(body)}\r\n\r\n{body}".encode()

    server.write(resume(long) * 200 + resume(last))
    assert server.ask("documentSymbol", long)
    for uri in (long, last):
        eventually(lambda uri=uri: "said while it was held" in path_of(uri).read_text("utf-8"))
    assert 2 <= log.read_text("utf-8").count("redrew") < 20
