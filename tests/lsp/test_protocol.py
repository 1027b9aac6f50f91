import os
import subprocess
import sys
import threading

import pytest

from apx_ls import clock
from apx_ls.commands.table import COMMANDS
from support.client import EDITORS, ResponseError, path_of, position
from support.raw_client import RawClient
from support.rows import append, bodies, row

TESTS_FAILED = {"tool": "Bash", "command": "pytest", "status": "failed"}


def refusal_of(send, *arguments, **named):
    with pytest.raises(ResponseError) as refusal:
        send(*arguments, **named)
    return refusal.value.code


@pytest.mark.parametrize("editor", EDITORS)
def test_the_main_job_sends_each_editor_only_what_it_declared(start_server, sandbox, editor):
    server, is_bare = start_server(editor=editor), editor == "bare"
    assert set(server.capabilities["executeCommandProvider"]["commands"]) >= set(COMMANDS)
    assert (server.capabilities["codeActionProvider"] is True) == is_bare
    server.command("apx.log", reply="Floats round. All tests pass.", trace=[TESTS_FAILED])
    view = server.command("apx.tail")
    uri, line = view["uri"], view["line"]
    server.open(uri)

    save = server.actions(uri, (line, 0))[0]
    assert isinstance(save["command"], str) == is_bare
    server.apply({"command": save} if is_bare else save)
    assert "\n\nFloats round. All tests pass.\n" in sandbox.notes_text()

    hover = server.ask("hover", uri, position=position(line, 0))
    assert hover["contents"]["kind"] == ("plaintext" if is_bare else "markdown")
    symbols = server.ask("documentSymbol", uri)
    if is_bare:
        assert [(each["location"]["uri"], each["kind"]) for each in symbols] == [(uri, 15)] * 2
    else:
        assert [step["kind"] for step in symbols[0]["children"]] == [24]
    (claim,) = server.wait_for("textDocument/publishDiagnostics")["diagnostics"]
    assert ("relatedInformation" in claim) != is_bare
    for feature in ("codeLens", "foldingRange"):
        assert server.ask(feature, uri)
    assert server.request("workspace/symbol", {"query": "floats"})

    assert [shown["uri"] for shown in server.sent("window/showDocument")] == [uri] * (not is_bare)
    said = [each["message"] for each in server.sent("window/showMessage")]
    assert any(text.endswith(path_of(uri).name) for text in said) == is_bare


def test_nothing_is_done_before_initialize_or_after_shutdown(sandbox):
    server = RawClient(sandbox, greet=False)
    hover = {"textDocument": {"uri": "file:///a"}, "position": position(0, 0)}
    note = {"body": "Use cents.", "project": str(sandbox.project)}
    assert refusal_of(server.command, "apx.saveNote", **note) == -32002
    assert refusal_of(server.request, "textDocument/hover", hover) == -32002
    assert refusal_of(server.request, "shutdown", None) == -32002
    server.initialize()
    assert refusal_of(server.initialize) == -32600
    assert server.request("shutdown", None) is None
    assert refusal_of(server.command, "apx.saveNote", **note) == -32600
    assert refusal_of(server.request, "textDocument/hover", hover) == -32600
    server.notify("exit", None)
    assert server.process.wait(30) == 0
    server.close()
    assert sandbox.notes_text() == ""


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("workspace/executeCommand", {"command": "apx.sessions", "arguments": [{"limit": 9999}]}),
        ("workspace/symbol", {"query": "nowhere"}),
    ],
)
def test_a_cancelled_read_stops_where_it_is(start_server, sandbox, method, params):
    days = 2000
    append(sandbox, *(row("said", clock.stamp((day + 1) * clock.DAY)) for day in range(days)))
    (storage,) = sandbox.apx_home.glob("projects/*")
    (storage / "apx-ls").mkdir(exist_ok=True)
    (storage / "apx-ls" / "index").touch()  # No index can be built.
    # The debug log fills its pipe, and so holds the read still while it is cancelled.
    server = start_server(options={"verbose": True}, stderr=subprocess.PIPE)
    answer = server.start(method, params)
    lines = (line for line in server.process.stderr if b".jsonl" in line)
    for _ in range(200):
        next(lines)
    server.notify("$/cancelRequest", {"id": answer.id})
    assert refusal_of(server.request, "apx/unknown", None) == -32601
    rest = []
    reader = threading.Thread(target=rest.extend, args=[lines])
    reader.start()
    assert refusal_of(answer.result, 60) == -32800
    server.close()
    reader.join()
    assert len(rest) < days / 2


def test_requests_sent_together_see_earlier_turns_in_order(server):
    for n in range(20):
        params = {"command": "apx.log", "arguments": [{"prompt": str(n)}]}
        server.start("workspace/executeCommand", params)
    assert bodies(server.command("apx.tail")["messages"]) == [str(n) for n in range(20)]


def test_several_folders_need_a_project_and_a_view_knows_its_own(start_server, sandbox):
    (other := sandbox.folder / "other").mkdir()
    folders = [{"uri": path.as_uri(), "name": path.name} for path in (sandbox.project, other)]
    server = start_server(workspaceFolders=folders)
    with pytest.raises(ResponseError, match=r"^project: .*2 projects"):
        server.command("apx.tail")
    server.command("apx.log", reply="Said in the other.", project=(other / "a.py").as_uri())
    assert server.command("apx.tail", project=str(sandbox.project))["messages"] == []
    view = server.command("apx.tail", project=str(other))

    rootless = start_server(rootUri=None)
    rootless.open(view["uri"])
    saved = rootless.apply(rootless.actions(view["uri"], (view["line"] + 2, 6))[0])
    assert saved["path"].startswith(str(other))
    assert len(rootless.command("apx.tail")["messages"]) == 1


def test_a_file_named_like_a_view_cannot_choose_a_project(server, sandbox):
    (other := sandbox.folder / "other").mkdir()
    sandbox.log({"prompt": "theirs"}, cwd=other)
    (sandbox.project / ".project").write_text(str(other))
    assert server.command("apx.tail", project=str(sandbox.project / "x.apx.md"))["messages"] == []


def test_a_repository_cannot_supply_the_code_that_children_run(start_server, sandbox):
    sandbox.log({"prompt": "to be indexed"})
    (sandbox.project / "orjson.py").write_text("open('imported', 'w')")
    start_server().wait_for("apx/status", lambda status: status["index"] == "ready")
    assert sandbox.json("doctor")[0]["index"] == "ready"
    assert not (sandbox.project / "imported").exists()


def test_malformed_requests_get_errors_and_the_next_an_answer(sandbox):
    server = RawClient(sandbox)
    for method, params in [
        ("workspace/executeCommand", {"command": "apx.nothing"}),
        ("workspace/executeCommand", {"command": "apx.log", "arguments": ["bare"]}),
        ("workspace/executeCommand", {"command": "apx.tail", "arguments": [{}, {}]}),
        ("workspace/executeCommand", None),
        ("textDocument/hover", {"textDocument": 5}),
    ]:
        with pytest.raises(ResponseError) as refusal:
            server.request(method, params)
        assert refusal.value.code == -32602
    server.send_bytes(b"not json")
    server.send_bytes(b"[]")
    assert server.command("apx.tail")["messages"] == []
    server.close()


@pytest.mark.skipif(os.name == "nt", reason="Windows relies on the closed pipe")
def test_the_server_ends_with_its_client_even_if_its_input_stays_open(start_server):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        server = start_server(processId=editor.pid)
        editor.kill()
    assert server.process.wait(30) == 1
