"""The debug log says what was done, and nothing of what was said."""

import os
import re

import pytest

from apx_ls.home.identity import path_id
from apx_ls.log.store import Store
from support.client import ResponseError
from support.database import held
from support.rows import append, row
from support.sandbox import eventually

SAID = "zanzibar"


def test_verbose_writes_to_standard_error_alone(inside, sandbox):
    append(sandbox, row(SAID), row("other", "2026-09-20T09:00:00Z"))
    with held(Store.of_project(path_id(sandbox.project))):  # So that it has to scan.
        plain = sandbox.run("search", SAID)
        verbose = sandbox.run("--verbose", "search", SAID)
    assert (verbose.stdout, plain.stderr) == (plain.stdout, "")
    read, skipped, *_ = (line for line in verbose.stderr.splitlines() if ".jsonl" in line)
    assert " read day " in read and "2026-09-21.jsonl" in read and " ms=" in read
    assert " skipped day " in skipped and "2026-09-20.jsonl" in skipped
    assert SAID not in verbose.stderr


def test_an_editors_switch_reaches_the_children_and_can_be_undone(start_server, sandbox):
    with (log := sandbox.folder / "stderr").open("ab") as stderr:
        server = start_server(stderr=stderr)

    def switch(verbose):
        server.notify(
            "workspace/didChangeConfiguration", {"settings": {"apx": {"verbose": verbose}}}
        )

    server.command("apx.channels")
    assert log.read_bytes() == b""
    switch(True)
    trace = [{"tool": "Bash", "command": f"echo {SAID}", "result": SAID}]
    server.command("apx.log", prompt=SAID, reply=SAID, trace=trace)
    server.open(server.command("apx.search", SAID)["uri"])
    server.request("workspace/symbol", {"query": SAID})
    server.command("apx.saveNote", SAID)
    with pytest.raises(ResponseError, match=SAID):
        server.command("apx.tail", since=SAID)
    eventually(lambda: "child ended job=index" in log.read_text("utf-8"))
    text = log.read_text("utf-8")
    child = re.search(r"child started job=index pid=(\d+)", text)[1]
    for wanted in (
        "ran command=apx.search ms=",
        "ran command=apx.tail error=BadArgument",
        "answered request=workspace/symbol",
        "spawned program=",
        f"apx-ls[{child}] indexed tools",
    ):
        assert wanted in text
    assert SAID not in text.lower()

    switch(False)
    server.command("apx.sessions")
    assert "apx.sessions" not in log.read_text("utf-8")


def test_the_variable_can_name_a_private_file(sandbox):
    append(sandbox, row(SAID))
    sandbox.env["APX_LS_LOG"] = str(log := sandbox.folder / "debug.log")
    assert sandbox.run("--verbose", "messages", "tail").stderr == ""
    assert " read day " in log.read_text("utf-8")
    assert os.name == "nt" or log.stat().st_mode & 0o777 == 0o600
