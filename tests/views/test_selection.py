"""From a selection to a note."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from support.client import CAPABILITIES, ResponseError, path_of

SAVE = "Save as project note"
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def saving(actions):
    return next((action for action in actions if action["title"] == SAVE), None)


def body_of(actions):
    return saving(actions)["command"]["arguments"][0]["body"]


def opened(server, command, *bare, **arguments):
    result = server.command(command, *bare, **arguments)
    return result["uri"], server.open(result["uri"]), result["line"]


@pytest.mark.parametrize("encoding", UNITS)
def test_a_selection_saves_its_words_in_each_encoding(start_server, sandbox, encoding):
    server = start_server(
        capabilities={**CAPABILITIES, "general": {"positionEncodings": [encoding]}}
    )
    assert server.capabilities["positionEncoding"] == encoding
    (reply,) = server.command("apx.log", reply="ö😋 Use cents. Not floats.", agent="codex")["ids"]
    uri, _, line = opened(server, "apx.tail")
    codec, unit = UNITS[encoding]
    start = len("    ö😋 ".encode(codec)) // unit
    saved = server.apply(saving(server.actions(uri, (line + 2, start), (line + 2, start + 10))))
    assert sandbox.notes_text() == saved["block"]
    assert saved["block"].startswith("\n## Use cents\n_")
    assert "\n\nUse cents.\n\n_from codex · " in saved["block"] and reply in saved["block"]


def test_any_selection_in_any_view_gives_exactly_the_words_selected(start_server):
    server = start_server(
        capabilities={**CAPABILITIES, "general": {"positionEncodings": ["utf-32"]}}
    )
    pieces = [
        "a",
        "ö😋",
        " ",
        "\n",
        "\t",
        "    ",
        "## ",
        "**",
        "- ✓ ",
        "```",
        "_",
        "\x1b",
        "\u2028",
    ]
    texts = st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=15).map("".join)

    @given(texts, texts, texts, st.sampled_from(["apx.tail", "apx.chat"]))
    def check(before, selected, after, command):
        body = before + selected + after
        assume(selected.strip() and "\r" not in body)
        (reply,) = server.command("apx.log", reply=body, trace=[{"tool": "t"}])["ids"]
        uri, _, heading = opened(server, command, limit=2)

        def place(text):
            return heading + 2 + text.count("\n"), 4 + len(text.rpartition("\n")[2])

        action = saving(server.actions(uri, place(before), place((before + selected).rstrip())))
        (arguments,) = action["command"]["arguments"]
        assert (arguments["body"], arguments["message"]) == (selected.strip(), reply)

    check()


def test_what_is_offered_and_what_is_refused(server):
    server.command("apx.log", prompt="Why?", reply="One.\n\n  Two.", trace=[{"tool": "t"}])
    uri, lines, heading = opened(server, "apx.tail")
    whole = "One.\n\n  Two."
    assert body_of(server.actions(uri, (heading + 2, 6))) == whole
    assert body_of(server.actions(uri, (heading, 0), (heading + 5, 0))) == whole
    assert saving(server.actions(uri, (4, 5)))["command"]["arguments"][0]["body"] == "Why?"

    def reason(start, end):
        return saving(server.actions(uri, start, end))["disabled"]["reason"]

    assert "several messages" in reason((4, 4), (heading + 2, 7))
    assert "tool output" in reason((heading + 2, 4), (len(lines) - 2, 3))
    assert "nothing that was said" in reason((heading, 0), (heading, 9))


def test_a_hit_saves_the_selected_lines_or_the_whole_reply(server):
    reply = f"needle one\nhay\nhay\n{'x' * 500} needle two {'y' * 500}"
    server.command("apx.log", reply=reply)
    uri, lines, heading = opened(server, "apx.search", "needle")
    assert "hay" not in "".join(lines)
    assert body_of(server.actions(uri, (heading + 2, 6))) == reply
    first, gap, second = body_of(server.actions(uri, (heading, 0), (len(lines), 0))).split("\n")
    assert (first, gap) == ("needle one", "") and "needle two" in second and second in reply


def test_the_editors_buffer_counts_not_the_file(server):
    (first,) = server.command("apx.log", reply="The first.")["ids"]
    uri, _, heading = opened(server, "apx.tail")
    path_of(uri).write_text("# Something else\n")
    (arguments,) = saving(server.actions(uri, (heading + 2, 6)))["command"]["arguments"]
    assert (arguments["body"], arguments["message"]) == ("The first.", first)


def test_other_documents_offer_it_quietly_and_follow_edits(server, sandbox):
    source = (sandbox.project / "cart.py").as_uri()
    server.open(source, "x = 1", language="python")
    assert server.actions(source, (0, 0), (0, 5), trigger=2) == []
    assert body_of(server.actions(source, (0, 0), (0, 5))) == "```python\nx = 1\n```"
    server.open("untitled:chat", "a\u2028b\x0c😋 old\r\nend")
    span = {"start": {"line": 0, "character": 7}, "end": {"line": 0, "character": 10}}
    document = {"uri": "untitled:chat", "version": 2}
    changes = [{"range": span, "text": "new\nwords"}]
    server.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})
    assert body_of(server.actions("untitled:chat", (0, 7), (2, 3), trigger=2)) == "new\nwords\nend"


def test_a_secret_is_refused_and_redaction_offered(server, sandbox):
    password = "Tr0ub4dor" + "-and-3x"
    server.command("apx.log", reply=f"Set DB_PASSWORD={password} first.")
    uri, _, heading = opened(server, "apx.tail")
    actions = {action["title"]: action for action in server.actions(uri, (heading + 2, 6))}
    with pytest.raises(ResponseError) as refusal:
        server.apply(actions[SAVE])
    assert refusal.value.data["reason"] == "secret" and sandbox.notes_text() == ""
    server.apply(actions["Save with secrets redacted"])
    assert "first." in sandbox.notes_text() and password not in sandbox.notes_text()


def test_the_list_of_conversations_offers_no_note(server):
    server.command("apx.log", prompt="Drop the table?", reply="No.")
    uri, _, line = opened(server, "apx.sessions")
    actions = server.actions(uri, (line, 6))
    assert [action["title"] for action in actions] == ["Open conversation"]
