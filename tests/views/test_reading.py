"""Long conversations, remarks, colours, failures and hits, through one real server."""

import pytest
from markdown_it import MarkdownIt

from support.client import Client, ResponseError, path_of, position
from support.rows import append, row
from support.sandbox import Sandbox, eventually
from support.views import lens, painted, text_at

READ = {"tool": "Read", "reads": ["cart.py"]}
PRINTED = "".join(f"\x1b[32mok\x1b[0m {n}\n" for n in range(4000)) + "9%\r\x1b[31mKeyError: 'tax'\n"
COMMAND = "pytest " + " ".join(f"--deselect test_{n}" for n in range(12))
FAILED = {
    "tool": "Bash",
    "args": {"command": COMMAND},
    "result": {"output": PRINTED, "exit_code": 2},
}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("reading"))


@pytest.fixture(scope="module")
def server(sandbox):
    client = Client(sandbox, {"plugin": True, "commandLinks": True})
    yield client
    client.close()


def opened(server, command, *bare, **arguments):
    result = server.command(command, *bare, **arguments)
    return result["uri"], server.open(result["uri"]), result


def text_of(uri):
    return path_of(uri).read_text("utf-8")


def said(sandbox, session, *bodies, day="2026-09-21", **meta):
    append(
        sandbox,
        *(
            row(body, f"{day}T09:{n // 60:02}:{n % 60:02}Z", session_id=session, **meta)
            for n, body in enumerate(bodies)
        ),
    )


def test_a_conversation_is_whole_titled_followed_and_current_after_a_restart(server, sandbox):
    said(sandbox, "long", "# Plan: `tax` / rounding", *(f"Turn {n}." for n in range(229)))
    uri, lines, result = opened(server, "apx.chat", session="long")
    assert len(result["messages"]) == 50 and sum(it.startswith("## ") for it in lines) == 230
    assert "tax / rounding" in lines[0] and "tax rounding-" in path_of(uri).name
    assert lines[2] == "_my café · builder_" and "runtime" not in text_of(uri)
    said(sandbox, "long", "A new turn.", day="2026-09-22")
    eventually(lambda: "A new turn." in text_of(uri))
    assert server.command("apx.chat", session="long")["uri"] == uri

    hits = server.command("apx.search", "unheard")["uri"]
    server.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    said(sandbox, "long", "Unheard of.", day="2026-09-23")
    restarted = Client(sandbox)
    try:
        for view in (uri, hits):
            restarted.open(view)
            restarted.wait_for("apx/viewChanged", lambda params, view=view: params["uri"] == view)
            assert "    Unheard of." in text_of(view)
        said(sandbox, "long", "And on.", day="2026-09-24")
        eventually(lambda: "And on." in text_of(uri))
    finally:
        restarted.close()


def test_what_is_left_out_is_said_in_sight_and_comes_in_place(server, sandbox):
    said(sandbox, "paged", *(f"Pear {n}." for n in range(70)), day="2026-08-01")
    middle = server.command("apx.search", '"pear 30."', view=False)["messages"][0]["id"]
    for command, arguments, title, first in (
        ("apx.search", {"query": "pear"}, "Show more hits", "Pear 19."),
        ("apx.tail", {"session": "paged"}, "Show more", "Pear 20."),
        ("apx.chat", {"around": middle, "limit": 4}, "Show more", "Pear 28."),
    ):
        uri, lines, _ = opened(server, command, **arguments)
        more = lens(server, uri, title)
        at = more["range"]["start"]["line"]
        folds = server.ask("foldingRange", uri)
        assert not any(fold["startLine"] <= at <= fold["endLine"] for fold in folds)
        assert server.actions(uri, (at, 0))[0]["command"] == more["command"]
        again = server.apply(more)
        lines = text_of(uri).split("\n")
        assert again["uri"] == uri and sum(it.startswith("    Pear") for it in lines) == 70
        assert lines[again["line"] + 2] == f"    {first}" and "left out" not in text_of(uri)
    with pytest.raises(ResponseError, match="into"):
        server.command("apx.tail", into=(sandbox.project / "cart.py").as_uri())


def test_remarks_stand_between_their_steps_and_stay_inert(server, sandbox):
    remarks = {"interim": ["First I read.", "[a](command:x) <b>plan</b>"], "interim_at": [0, 4]}
    said(sandbox, "remarks", "Done.", "", trace=[READ] * 5, **remarks)
    uri, lines, result = opened(server, "apx.chat", session="remarks")
    assert [line for line in lines[5:] if line][:10] == [
        "    First I read.",
        "> **4 actions** · Read ×4",
        *["> ✓ Read `cart.py`"] * 4,
        "    [a](command:x) <b>plan</b>",
        "> ✓ Read `cart.py`",
        "    Done.",
        "**5 actions**",
    ]
    html = MarkdownIt().render(text_of(uri))
    assert "No words" not in html and "<a " not in html and "<b>" not in html
    folds = [f for f in server.ask("foldingRange", uri) if f.get("kind") == "region"]
    assert [fold["endLine"] - fold["startLine"] for fold in folds] == [4, 4]

    def note(*selection):
        saving = server.actions(uri, *selection)[0]
        return saving.get("disabled") or saving["command"]["arguments"][0]["body"]

    whole = "\n\n".join([*remarks["interim"], "Done."])
    assert note((4, 0)) == note((6, 5)) == whole
    (part,) = (it for it in server.actions(uri, (6, 5)) if "only this part" in it["title"])
    assert part["command"]["arguments"][0]["body"] == "First I read."
    assert "tool output" in note((6, 4), (lines.index("    Done."), 6))["reason"]
    saved = server.command("apx.saveNote", message=result["messages"][1]["id"])
    assert "\n\n".join(remarks["interim"]) in saved["block"]


def test_replies_are_coloured_and_selected_code_is_kept_as_code(server, sandbox):
    reply = "## Cause\n\n1. **Round** *once* in `a_b_c`, not d_e_f.\n\n"
    reply += "```py\nif x:\n    f('é')\n```"
    said(sandbox, "colours", f"{reply}\n```nonsense\n# kept", "# Next")
    uri, lines, _ = opened(server, "apx.chat", session="colours", query="ROUND")
    assert painted(server, uri, lines) == [
        ("## Cause", "heading"),
        ("1.", "bullet"),
        *[("**", "strong"), ("Round", "match"), ("**", "strong")],
        ("*once*", "emphasis"),
        ("`a_b_c`", "raw"),
        *[("```py", "markup"), ("if", "keyword"), ("'", "string"), ("é", "string")],
        *[("'", "string"), ("```", "markup"), ("```nonsense", "markup"), ("# kept", "raw")],
        ("# Next", "heading"),
    ]
    at = lines.index("        f('é')")
    (arguments,) = server.actions(uri, (at, 8), (at + 1, 0))[0]["command"]["arguments"]
    assert arguments["body"] == "```py\n    f('é')\n```"

    source = sandbox.project / "cart.py"
    source.write_text("def total():\n    x = 1\n    return x\n")
    server.open(source.as_uri(), language="python")
    assert server.ask("semanticTokens/full", source.as_uri()) is None
    saved = server.apply(server.actions(source.as_uri(), (1, 4), (3, 0))[0])
    assert saved["block"].endswith("\n`cart.py:2`\n\n```python\n    x = 1\n    return x\n```\n")


def test_a_failure_leads_with_its_cause_and_keeps_the_rest_a_step_away(server, sandbox):
    said(sandbox, "failure", "It is red.", trace=[READ, FAILED])
    uri, lines, _ = opened(server, "apx.chat", session="failure")
    at = lines.index(f"- ✗ Bash `{COMMAND}` — exit 2 `KeyError: 'tax'`")
    hover = server.ask("hover", uri, position=position(at, 3))["contents"]["value"]
    assert hover.startswith("**Exit 2** · the last 14 of 4,001 lines\n\n    ok 3987\n")

    actions = server.apply(lens(server, uri, "Show actions"))
    shown = server.open(actions["uri"])
    assert len(shown) < 60 and shown[actions["line"]].startswith("### ✗ Bash")
    whole = server.apply(lens(server, actions["uri"], "Show all of it"))
    every = text_of(whole["uri"]).split("\n")
    assert "    ok 0" in every and every[whole["line"]] == "    KeyError: 'tax'"
    assert "␛" not in hover + "".join(shown + every)
    step = server.ask("definition", uri, position=position(at, 3))
    assert text_of(step["uri"]) == text_of(whole["uri"])
    with pytest.raises(ResponseError, match="has 2 steps"):
        server.command("apx.actions", message=actions["message"]["id"], step=3)

    uri, lines, result = opened(server, "apx.search", "in:tools keyerror")
    step = server.ask("definition", uri, position=result["ranges"][0]["start"])
    assert text_at(server.open(step["uri"]), step["range"]) == "KeyError"


def test_a_hit_opens_at_its_words_and_a_miss_says_what_would_find_some(server, sandbox):
    filler = "\n".join(["Filler."] * 40)
    reply = f"Quince.\n{filler}\n😋 A QUÍNCE jelly.\n{filler}"
    trace = [{"tool": "Read", "result": "pectin"}]
    said(sandbox, "hits", "Opening", reply, trace=trace, day="2026-07-01")
    uri, lines, result = opened(server, "apx.search", "quince jelly")
    assert " · Opening · `" in lines[result["lines"][0]]
    chat = server.apply(lens(server, uri, "Open conversation"))
    assert text_of(chat["uri"]).split("\n")[chat["line"]] == "    😋 A QUÍNCE jelly."
    shown = server.wait_for("window/showDocument", lambda params: params["uri"] == chat["uri"])
    assert [shown["selection"][edge]["character"] for edge in ("start", "end")] == [9, 15]

    for query, hint, nearby in (
        ('"jelly quince"', "not as a phrase", "jelly quince"),
        ("quince agent:nobody", "hits without agent:nobody", "quince"),
        ("quince is:faild", "is:faild is no filter", "quince"),
        ("quince in:tools", "leave out in:tools", "quince"),
        ("pectin", "Add in:tools", "pectin in:tools"),
    ):
        (found,) = server.command("apx.search", query=query, hints=True, view=False)["hints"]
        assert hint in found["text"] and found["query"] == nearby
    assert server.command("apx.search", query="zebra", hints=True)["hints"] == []
    uri, _, _ = opened(server, "apx.search", "quince zebra")
    assert len(server.apply(lens(server, uri, "Search for quince"))["messages"]) == 1


def test_a_note_leads_to_its_conversation(server, sandbox):
    (source,) = server.command("apx.log", reply="`apply_tax` rounds last.", session="note")["ids"]
    server.command("apx.saveNote", message=source)
    uri, lines, _ = opened(server, "apx.notes", "rounds last")
    assert lines[4].startswith("## \\`apply_tax\\` rounds last.")
    assert lens(server, uri, "Open conversation")["command"]["arguments"][0]["around"] == source
    code = (sandbox.project / "tax.py").as_uri()
    server.open(code, "apply_tax(1)", language="python")
    hover = server.ask("hover", code, position=position(0, 2))["contents"]["value"]
    assert "[Open conversation](command:apx.chat?" in hover and source in hover
    (action,) = server.actions(code, (0, 2))
    assert server.apply(action)["messages"][0]["id"] == source


def test_every_row_of_all_projects_names_its_project(server, sandbox):
    (other := sandbox.folder / "other").mkdir()
    sandbox.log({"prompt": "Plum there.", "session": "a", "runtime": "plum"}, cwd=other)
    server.command("apx.log", prompt="Plum here.", session="b", runtime="plum")
    for command in ("apx.tail", "apx.search", "apx.sessions"):
        _, lines, _ = opened(server, command, scope="all", agent="plum")
        headings = [line for line in lines if line.startswith("## ")]
        assert sorted(" · other · " in each for each in headings) == [False, True]
        assert sorted(" · my café · " in each for each in headings) == [False, True]
    assert len([line for line in lines[2:] if line]) == 4

    (empty := sandbox.folder / "empty").mkdir()
    uri, _, _ = opened(server, "apx.tail", project=str(empty))
    assert server.apply(lens(server, uri, "Read agents' sessions now"))["turns"] == 0
