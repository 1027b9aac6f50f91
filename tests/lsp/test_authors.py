"""Who wrote each line, for a client without a plugin, on the command line and over MCP."""

import json

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.mcp.server import TOOLS
from support.secrets import GITHUB_TOKEN
from support.story import ASKED, DISCOUNT, Story, reformatted_and_moved, write


def test_inlay_hints_and_hover_are_off_until_asked_for(sandbox, start_server):
    reformatted_and_moved(sandbox)
    server = start_server()
    file = sandbox.project / "offers.py"
    document = {"uri": file.as_uri()}
    unsaved = {"languageId": "python", "version": 1, "text": f"\n{file.read_text()}"}
    server.notify("textDocument/didOpen", {"textDocument": document | unsaved})
    place = {"line": 4, "character": 0}
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}

    def hints():
        found = server.request("textDocument/inlayHint", {"textDocument": document, "range": whole})
        return [(hint["position"]["line"], hint["label"].partition(" · ")[0]) for hint in found]

    def hover():
        return server.request("textDocument/hover", {"textDocument": document, "position": place})

    assert (hints(), hover()) == ([], None)
    server.request("workspace/executeCommand", {"command": "apx.toggleAuthors"})
    assert hints() == [(2, ASKED)]
    said = hover()["contents"]["value"]
    assert f"```text\n{ASKED}\n```" in said and "Five percent keeps the margin." in said
    server.request("workspace/executeCommand", {"command": "apx.toggleAuthors"})
    assert hints() == []


def test_why_agrees_with_the_hints_about_an_unsaved_copy_of_a_line(sandbox, server):
    reformatted_and_moved(sandbox)
    file = sandbox.project / "offers.py"
    copy = "def discount(order):"
    unsaved = {"languageId": "python", "version": 1, "text": f"{file.read_text()}\n{copy}\n"}
    server.notify("textDocument/didOpen", {"textDocument": {"uri": file.as_uri()} | unsaved})
    first, pasted = (
        server.command("apx.fileHistory", path="offers.py", line=line, text=copy) for line in (2, 7)
    )
    assert (first["reasons"][0]["text"], pasted["reasons"]) == (ASKED, [])


def test_the_command_line(sandbox):
    story = reformatted_and_moved(sandbox)
    head, added = story.git("rev-parse", "HEAD", "HEAD~2").split()
    mine, theirs = sandbox.json("blame", "offers.py:1-2")
    assert (mine["message"], theirs["commit"], theirs["session"]) == (None, head, ASKED)
    listing = sandbox.run("blame", "offers.py", "--lines").stdout
    assert "4 of 5 lines" in listing and "2 │ def discount(order):" in listing
    assert sandbox.json("blame", added[:8])[0]["sessions"] == [ASKED]
    assert sandbox.json("blame", "main")[0]["commits"] == [head]
    assert sandbox.run("diff", theirs["message"]).stdout == (
        "--- a/prices.py\n+++ b/prices.py\n@@ -1,2 +1,3 @@\n"
        f" def total(items):\n     return sum(items)\n+{DISCOUNT}"
    )


def test_agents_get_the_same_answers_masked_and_bounded(inside):
    story = Story(inside)
    text = f"TOKEN = '{GITHUB_TOKEN}'\n" + "".join(f"rate_{n} = {n} / 100\n" for n in range(3000))
    reply = story.turn(f"Use {GITHUB_TOKEN}", write("a.py", text), session="s")
    head = story.commit({"a.py": text})
    call = Call(open_project(inside.project), confined=True)
    asked = {"lines": {"path": "a.py"}, "commit": {"revision": "HEAD"}, "diff": {"message": reply}}
    answers = {name: TOOLS[name].run(call, given) for name, given in asked.items()}
    for answer in answers.values():
        assert GITHUB_TOKEN[8:] not in answer and "[redacted" in answer and len(answer) <= 30_000
    assert json.loads(answers["lines"])["lines"] == [
        {"line": 1, "end": 3001, "commit": head, "message": reply, "session": "s"}
    ]
    assert "characters cut" in answers["diff"]
