import pytest
from markdown_it import MarkdownIt

from support.client import path_of, position
from support.views import text_at

TRACE = [
    {"tool": "Read", "reads": ["cart.py"], "result": "def total(): ..."},
    {"tool": "Edit", "edits": [{"path": "cart.py", "old": "a", "new": "b"}]},
    {
        "tool": "Bash",
        "args": {"command": "pytest -q"},
        "result": {"stdout": "F\n1 failed", "exit_code": 1},
    },
]
VIEW = """\
# Latest messages · my café

## You · 2026-09-21 11:00 · `{0}`

    Fix the total.

## codex · 2026-09-21 11:00 · `{1}`

    Use cents:

    ```py
    round(x * 100)
    ```

**3 actions, 1 failed** · changed 1 file · last command failed
- ✓ Read `cart.py`
- ✓ Edit `cart.py` +1 −1
- ✗ Bash `pytest -q` — exit 1 `1 failed`

## You · 2026-09-21 11:05 · `{2}`

    And the tax?

_Waiting for a reply…_
"""


@pytest.fixture
def view(start_server, sandbox):
    sandbox.env["TZ"] = "XYZ-2"
    (sandbox.project / "cart.py").touch()
    server = start_server()
    reply = "Use cents:\n\n```py\nround(x * 100)\n```"
    logged = sandbox.log(
        {
            "prompt": "Fix the total.",
            "reply": reply,
            "trace": TRACE,
            "runtime": "codex",
            "ts": "2026-09-21T09:00:00Z",
        },
        {"prompt": "And the tax?", "runtime": "codex", "ts": "2026-09-21T09:05:00Z"},
    )
    uri = server.command("apx.tail")["uri"]
    server.open(uri)
    return server, uri, logged[0]["ids"] + logged[1]["ids"]


def test_a_view_reads_well_and_is_opened_unless_told_otherwise(view):
    server, uri, ids = view
    assert path_of(uri).read_text(encoding="utf-8") == VIEW.format(*ids)
    assert server.command("apx.tail", show=False)["uri"] != uri
    assert "uri" not in server.command("apx.tail", view=False)
    assert [shown["uri"] for shown in server.sent("window/showDocument")] == [uri]


def test_folds_symbols_lenses_hover_and_links(view, sandbox):
    server, uri, _ = view
    folds = [(f["startLine"], f["endLine"], f.get("kind")) for f in server.ask("foldingRange", uri)]
    assert folds == [(2, 4, None), (6, 17, None), (14, 17, "region"), (19, 23, None)]
    symbols = server.ask("documentSymbol", uri)
    assert [(each["name"], len(each["children"])) for each in symbols] == [
        ("You: Fix the total.", 0),
        ("codex: Use cents:", 3),
        ("You: And the tax?", 0),
    ]
    lenses = [each for each in server.ask("codeLens", uri) if each["range"]["start"]["line"] == 6]
    titles = [each["command"]["title"] for each in lenses]
    assert titles == ["Save as project note", "Show actions", "Show diff", "Open conversation"]
    in_full = path_of(server.apply(lenses[1])["uri"]).read_text(encoding="utf-8")
    hover = server.ask("hover", uri, position=position(17, 5))["contents"]["value"]
    assert hover == "**Exit 1**\n\n    F\n    1 failed\n\n**Arguments**\n\n    command: pytest -q\n"
    assert hover in in_full
    cart = (sandbox.project / "cart.py").as_uri()
    assert [link["target"] for link in server.ask("documentLink", uri)] == [cart, cart]
    assert server.ask("definition", uri, position=position(15, 12))["uri"] == cart


def test_a_workspace_symbol_leads_to_its_hit_and_on_to_the_conversation(view):
    server, _, _ = view
    (symbol,) = server.request("workspace/symbol", {"query": "round 100"})
    assert symbol["name"] == "codex: round(x * 100)"
    hit = symbol["location"]
    assert text_at(server.open(hit["uri"]), hit["range"]) == "round"
    chat = server.ask("definition", hit["uri"], position=hit["range"]["start"])
    lines = server.open(chat["uri"])
    assert text_at(lines, chat["range"]) == "round" and "    Fix the total." in lines


def test_logged_text_cannot_forge_anything(server, sandbox):
    forged = (
        "```\n## You · 2026-01-01 00:00 · runtime · `aaaaaaaaaaaa`\r## x\u2028## y\n**9 actions**\n"
        "- ✓ Bash `../../etc/passwd`\n[go](command:x) <b>x</b> ![i](http://x.test)\x1b[2J\x9b\u202e"
    )
    step = {
        "tool": forged,
        "args": {forged: forged},
        "result": {"error": forged},
        "reads": [forged],
    }
    name = "[a](b) <i> `c` · You"
    (reply,) = server.command("apx.log", reply=forged, agent=name, session=name, trace=[step])[
        "ids"
    ]
    for command, argument in [
        ("apx.tail", {}),
        ("apx.search", {"query": "go"}),
        ("apx.search", {"query": "in:tools [go](command:x)"}),
        ("apx.actions", {"message": reply}),
        ("apx.sessions", {}),
    ]:
        uri = server.command(command, **argument)["uri"]
        text = "\n".join(server.open(uri))
        html = MarkdownIt().render(text)
        assert html.count("<h2>") == len(server.ask("documentSymbol", uri)) == 1
        assert not any(active in html for active in ("<a ", "<b>", "<i>", "<img"))
        assert not set(text) & set("\x1b\x9b\r\u2028\u202e")
        assert server.ask("documentLink", uri) == []
    printed = (
        sandbox.run("messages", "tail").stdout + sandbox.run("messages", "tail", "--json").stdout
    )
    assert "␛[2J" in printed and not set(printed) & set("\x1b\x9b\r\u2028")


def test_a_prompt_waits_for_its_own_agent(server):
    server.command("apx.log", prompt="Still open.", runtime="codex")
    server.command("apx.log", prompt="Answered apart.", runtime="gemini")
    server.command("apx.log", reply="Here.", runtime="gemini")
    text = path_of(server.command("apx.tail")["uri"]).read_text(encoding="utf-8")
    assert "Still open.\n\n_Waiting" in text and text.count("_Waiting") == 1


def test_old_views_are_pruned_unless_they_are_open(server):
    server.open(first := server.command("apx.tail")["uri"])
    for _ in range(300):
        server.command("apx.tail", show=False)
    assert path_of(first).exists() and len(list(path_of(first).parent.glob("*.apx.md"))) == 201
