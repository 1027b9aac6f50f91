import os
import subprocess
import sys

import pytest
from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

from apx_ls.commands.table import COMMANDS
from support.client import ResponseError
from support.rows import bodies
from support.sandbox import APX_LS


@pytest.mark.parametrize("editor", ["neovim", "visual-studio-code"])
async def test_the_main_job_keeps_to_the_protocol(sandbox, editor):
    config = ClientServerConfig(server_command=[APX_LS], server_env=sandbox.env)
    client = await config.start()
    client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(lambda params: None)
    started = await client.initialize_session(
        types.InitializeParams(
            client_capabilities(editor),
            root_uri=sandbox.project.as_uri(),
            initialization_options={"capture": False},
        )
    )
    assert set(started.capabilities.execute_command_provider.commands) >= set(COMMANDS)

    async def command(name, *arguments):
        params = types.ExecuteCommandParams(name, list(arguments))
        return await client.workspace_execute_command_async(params)

    await command("apx.log", {"prompt": "Why cents?", "reply": "Floats round."})
    found = await command("apx.search", "floats")
    view = types.TextDocumentIdentifier(found["uri"])
    save, _ = await client.text_document_code_lens_async(types.CodeLensParams(view))
    await command(save.command.command, *save.command.arguments)
    assert "\n\nFloats round.\n" in sandbox.notes_text()
    assert [shown.uri for shown in client.shown_documents] == [found["uri"]]
    await client.shutdown_session()
    await client.stop()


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
    (sandbox.project / "click.py").write_text("open('imported', 'w')")
    start_server().wait_for("apx/status", lambda status: status["index"] == "ready")
    assert sandbox.json("doctor")[0]["index"] == "ready"
    assert not (sandbox.project / "imported").exists()


def test_malformed_requests_get_errors_and_the_next_an_answer(server):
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


@pytest.mark.skipif(os.name == "nt", reason="Windows relies on the closed pipe")
def test_the_server_ends_with_its_client_even_if_its_input_stays_open(start_server):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        server = start_server(processId=editor.pid)
        editor.kill()
    assert server.process.wait(30) == 1


def test_shutdown_and_exit(server):
    assert server.request("shutdown", None) is None
    server.notify("exit", None)
    assert server.process.wait(30) == 0
