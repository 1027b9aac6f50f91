"""The record beside the code: lenses, hovers and diagnostics."""

import pytest

from support.client import path_of, position

EDIT = {"tool": "Edit", "edits": [{"path": "cart.py", "old": "x", "new": "def total(items):"}]}
TESTS = {"tool": "Bash", "command": "pytest -q", "status": "failed"}


@pytest.fixture
def cart(sandbox):
    (sandbox.project / "cart.py").write_text("import math\ndef total(items):\n")
    return (sandbox.project / "cart.py").as_uri()


def everything_in(server, uri):
    server.open(uri, language="python")
    lenses = [lens["command"]["title"] for lens in server.ask("codeLens", uri)]
    hover = server.ask("hover", uri, position=position(1, 6))
    return lenses, hover, server.actions(uri, (1, 0))


def remember(server):
    turn = {"prompt": "Add a total.", "reply": "Added.", "agent": "codex", "trace": [EDIT]}
    _, reply = server.command("apx.log", **turn, ts="2026-09-21T09:00:00Z")["ids"]
    body = "`Cart.total()` in cart.py counts cents."
    return server.command("apx.saveNote", body=body, title="Cents", message=reply)


def diagnostics(server, uri, text=None):
    server.open(uri, text)
    published = server.wait_for("textDocument/publishDiagnostics", lambda p: p["uri"] == uri)
    return published["diagnostics"]


def test_a_project_without_history_is_quiet(server, cart):
    assert everything_in(server, cart) == ([], None, [])


def test_a_file_shows_its_history_and_notes(server, cart):
    remember(server)
    lenses, hover, (why, switch) = everything_in(server, cart)
    assert switch["title"] == "Show who wrote each line"
    assert lenses == ["Last changed by codex on 2026-09-21 · 1 note: Cents"]
    assert "counts cents" in hover["contents"]["value"]
    assert server.ask("hover", cart, position=position(1, 12)) is None
    assert why["title"] == "Why is this line here?"
    assert "    Add a total." in path_of(server.apply(why)["uri"]).read_text(encoding="utf-8")
    assert server.actions(cart, (1, 0), trigger=2) == []


@pytest.mark.parametrize("by", ["editor", "file"])
def test_each_can_be_turned_off(start_server, sandbox, cart, by):
    off = {"blame": False, "notes": False, "evidence": False}
    if by == "file":
        sandbox.settings("[features]\n" + "".join(f"{name} = false\n" for name in off))
    server = start_server(options=off if by == "editor" else None)
    remember(server)
    assert everything_in(server, cart) == ([], None, [])
    server.command("apx.log", reply="All tests pass.", trace=[TESTS])
    uri = server.command("apx.tail")["uri"]
    assert diagnostics(server, uri) == []
    assert "last command failed" not in path_of(uri).read_text(encoding="utf-8")


def test_a_notes_source_line_leads_to_the_conversation_or_says_why_not(server, sandbox):
    path = remember(server)["path"]
    uri = (sandbox.project / path).as_uri()
    last = len(server.open(uri)) - 2
    (lens,) = server.ask("codeLens", uri)
    assert (lens["range"]["start"]["line"], lens["command"]["title"]) == (last, "Open conversation")
    chat = server.ask("definition", uri, position=position(last, 3))
    assert "    Add a total." in server.open(chat["uri"])
    next(sandbox.apx_home.glob("projects/*/messages/*")).unlink()
    assert "another machine" in server.ask("codeLens", uri)[0]["command"]["title"]


def test_a_secret_typed_into_a_note_is_marked(server, sandbox):
    password = "Tr0ub4dor" + "-and-3x"
    uri = (sandbox.project / ".apc" / "notes" / "2026-09-21.md").as_uri()
    (found,) = diagnostics(server, uri, f"fine\r\n😋 DB_PASSWORD={password}\r\n")
    assert found["range"] == {"start": position(1, 15), "end": position(1, 15 + len(password))}


def test_an_unbacked_claim_is_a_warning_that_points_to_the_step(server):
    for at, trace in enumerate((None, [{**TESTS, "status": "ok"}], [], [TESTS, EDIT])):
        server.command("apx.log", reply="Done. All tests pass.", trace=trace, session=f"s{at}")
    uri = server.command("apx.tail")["uri"]
    no_tool, failed = diagnostics(server, uri)
    lines = path_of(uri).read_text(encoding="utf-8").split("\n")
    assert no_tool["severity"] == failed["severity"] == 2 and "relatedInformation" not in no_tool
    start, end = failed["range"]["start"], failed["range"]["end"]
    assert "tests pass" in lines[start["line"]][start["character"] : end["character"]]
    step = failed["relatedInformation"][0]["location"]["range"]["start"]["line"]
    assert lines[step].startswith("- ✗ Bash `pytest -q`")
    assert sum(line.startswith("## ") and "⚠ unbacked claim" in line for line in lines) == 2
    assert len(server.command("apx.search", "is:unbacked")["messages"]) == 2
