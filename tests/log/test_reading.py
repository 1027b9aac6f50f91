import json

import pytest

from support.rows import append, bodies, day_file, line, row


@pytest.fixture(params=["scanned", "indexed"])
def read(request, sandbox):
    """All messages, by both routes: the index builds each one again from its own rows."""

    def messages():
        if request.param == "scanned":
            return sandbox.tail()
        sandbox.run("index")
        return sandbox.tail("--agent", "builder")

    return messages


def copies(body, first_ts, second_ts, **meta):
    spoken = row(body, first_ts, channel="a2a", to="tester", agent="builder", trace=[], **meta)
    heard = row(body, second_ts, channel="a2a", direction="in", agent="tester", **meta)
    heard["meta"]["from"] = "builder"
    return spoken, heard


def test_rows_are_ordered_by_real_time_then_as_written(sandbox, read):
    stamps = ["09:00:34.949Z", "09:00:34Z", "09:00:34Z", "10:00:33+01:00"]
    append(sandbox, *(row(str(at), f"2026-09-21T{ts}") for at, ts in enumerate(stamps)))
    assert bodies(read()) == ["3", "1", "2", "0"]


def test_a_mirrored_pair_is_one_message(sandbox, read):
    append(sandbox, *copies("id", "2026-09-21T09:00:00Z", "2026-09-21T09:00:01Z", external_id="x"))
    append(sandbox, *copies("old", "2026-09-21T09:01:00Z", "2026-09-21T09:01:00Z")[::-1])
    append(sandbox, *copies("old", "2026-09-21T09:01:02Z", "2026-09-21T09:01:02Z"))
    append(sandbox, *copies("apart", "2026-09-21T09:02:00Z", "2026-09-21T09:02:06Z"))
    append(sandbox, *copies("midnight", "2026-09-21T23:59:59Z", "2026-09-22T00:00:00Z"))
    messages = read()
    assert bodies(messages) == ["id", "old", "old", "apart", "apart", "midnight"]
    assert [message["trace"] for message in messages] == [[], [], [], [], None, []]


def test_tool_rows_join_their_own_reply_even_across_midnight(sandbox, read):
    def tool(name, ts, group):
        return row(f"{name}()", ts, "tool", "group", tool=name, result="out", group_id=group)

    append(
        sandbox,
        tool("one", "2026-09-21T23:59:50Z", "a"),
        tool("other", "2026-09-21T23:59:51Z", "b"),
        tool("two", "2026-09-21T23:59:52Z", "a"),
        tool("lost", "2026-09-21T23:59:53Z", "c"),
        row("in b", "2026-09-21T23:59:54Z", channel="group", group_id="b"),
        row("in a", "2026-09-22T00:00:05Z", channel="group", group_id="a"),
    )
    found = [(m["type"], m["body"], [(s["id"], s["tool"]) for s in m["trace"]]) for m in read()]
    assert found == [
        ("tool", "", [("1", "lost")]),
        ("agent", "in b", [("1", "other")]),
        ("agent", "in a", [("1", "one"), ("2", "two")]),
    ]


def test_an_amendment_changes_the_message_but_not_its_id(sandbox, read):
    append(sandbox, row("draft", tool_trace=[{"tool": "a"}]))
    (before,) = read()
    changes = {"trace": [{"tool": "b"}], "model": "m"}
    append(
        sandbox, row("final", kind="system", amends=before["id"], set=changes, replaces_body=True)
    )
    (after,) = read()
    assert (before["trace"][0]["tool"], after["trace"][0]["tool"]) == ("a", "b")
    assert (after["id"], after["body"], after["meta"]) == (before["id"], "final", {"model": "m"})


def test_the_prompt_of_apx_run_shares_its_replys_session(sandbox, read):
    shared = {"agent": "builder", "apc_session": "2026-09-21-01"}
    append(sandbox, row("go", kind="user", **shared), row("done", session_id="s1", **shared))
    assert [message["session"] for message in read()] == ["s1", "s1"]


def test_older_rows_get_the_type_that_apx_infers(sandbox):
    cases = [
        ("user", {"actor_type": "user"}),
        ("agent", {"channel": "a2a", "direction": "in"}),
        ("system", {"author": "system"}),
        ("agent", {"agent": "builder", "direction": "in"}),
        ("user", {"agent": "builder", "author": "@me", "direction": "in"}),
        ("agent", {}),
        ("tool", {"tool_name": "grep"}),
    ]
    append(sandbox, *(row(str(at), kind=None, **meta) for at, (_, meta) in enumerate(cases)))
    assert [message["type"] for message in sandbox.tail()] == [kind for kind, _ in cases]


def test_damage_is_skipped_and_listed_and_the_rest_is_read(sandbox, read):
    deep = line(row("deep", x="DEEP")).replace(b'"DEEP"', b"[" * 500 + b"]" * 500)
    day_file(sandbox).write_bytes(
        b"\xef\xbb\xbf"
        + line(row("bom")).replace(b"\n", b"\r\n")
        + b"\r\n  \n[1]\n{broken\n"
        + line(row("bad X byte")).replace(b"X", b"\xff")
        + json.dumps(row("half \udcb2 \\udcb2 😋")).encode()
        + b"\n"
        + line(row({"not": "text"}))
        + line(row("when?", ts="soon"))
        + deep
        + b"[" * 5000
        + b"\n"
        + line(row("pending"))[:-1]
    )
    assert bodies(read()) == ["bom", "bad \ufffd byte", "half \ufffd \\udcb2 😋", "deep"]
    (report,) = sandbox.json("doctor")
    assert [(each["line"], each["reason"]) for each in report["unreadable"]] == [
        (4, "not a JSON object"),
        (5, "not valid JSON"),
        (8, "body is not text"),
        (9, "ts is not an ISO time"),
        (11, "not valid JSON"),
    ]
    assert f"{day_file(sandbox)}:4: not a JSON object" in sandbox.run("doctor").stdout


def test_scopes(sandbox):
    sandbox.log({"prompt": "own"}, {"prompt": "stamped", "channel": "telegram"})
    other = sandbox.folder / "other"
    other.mkdir()
    sandbox.log({"prompt": "theirs"}, {"prompt": "for them", "channel": "telegram"}, cwd=other)
    append(sandbox, row("private", channel="telegram"), channel="telegram")
    assert bodies(sandbox.tail()) == ["own", "stamped"]
    assert bodies(sandbox.tail("--channel", "telegram")) == ["private", "stamped"]
    assert bodies(sandbox.tail("--global")) == ["private", "stamped", "for them"]
    assert len(sandbox.tail("--scope", "all")) == 5


def test_history_is_speech_however_much_lies_between(sandbox):
    step = {"tool": "lint", "result": "TOOL OUTPUT"}
    sandbox.log({"from": "a", "agent": "b", "prompt": "ask", "reply": "answer", "trace": [step]})
    sandbox.log(*({"from": "a", "agent": "c", "prompt": "x", "reply": "y"} for _ in range(200)))
    assert sandbox.json("history", "a", "b") == [
        {"role": "user", "content": "From a:\n\nask"},
        {"role": "assistant", "content": "answer"},
    ]


def test_a_row_that_apx_glued_to_a_torn_line_is_read(sandbox, read):
    day_file(sandbox).write_bytes(line(row("torn"))[:50] + line(row("glued")))
    assert bodies(read()) == ["glued"]
