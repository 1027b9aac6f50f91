"""APX reads every row that we write, and we read every row that it writes."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import peers
from support.apx import call_apx, storage
from support.rows import bodies


@pytest.fixture
def expected(sandbox):
    sandbox.load_apx_fixture()
    return json.loads(peers.fixture("apx/expected.json").read_text(encoding="utf-8"))


def test_we_give_apxs_histories_threads_and_search_hits(expected, server):
    for case in expected["a2aPairHistory"]:
        (other,) = {case["from"], case["to"]} - {case["viewer"]}
        history = server.command("apx.history", **{"from": other, "to": case["viewer"]})["history"]
        # APX orders rows of one second by their stamps' text, which is not their time.
        assert sorted(history, key=str) == sorted(case["history"], key=str)
    listed = server.command("apx.sessions", channel="a2a")["sessions"]
    assert {each["id"]: each["messages"] for each in listed} == {
        thread["id"]: thread["messages"] for thread in expected["listProjectA2AThreads"]
    }
    for case in expected["searchProjectMessages"]:
        hits = server.command("apx.search", f'"{case["query"]}"')["messages"]
        assert set(bodies(hits)) >= {row["body"] for row in case["rows"] if row["type"] != "tool"}


def test_every_recorded_row_is_read_with_its_trace(sandbox, expected):
    messages = sandbox.tail("--scope", "all")
    spoken = [row for row in sandbox.rows() if row["type"] != "tool"]
    once = [row for row in spoken if (row["channel"], row["direction"]) != ("a2a", "in")]
    assert sorted(bodies(messages)) == sorted(bodies(once))
    tools = {m["body"]: [step["tool"] for step in m["trace"]] for m in messages if m["trace"]}
    assert tools["Va bien.\nListo para revisión."] == tools["Ready — déjà testé."] == ["list_files"]
    assert (tools["Checked."], len(tools)) == (["run_shell"], 8)
    assert "Default workspace reply." not in bodies(sandbox.tail())


def test_apx_reads_our_rows_threads_and_history(sandbox):
    step = {"tool": "run_shell", "args": {"command": "ls"}, "result": "TOOL OUTPUT"}
    pair = {"from": "reviewer", "agent": "builder"}
    sandbox.log(
        {"prompt": "one", "reply": "two", "runtime": "codex", "session": "s", "trace": [step]},
        {"prompt": "three", "reply": "four", "trace": [step], **pair},
        {"prompt": "five", "status": "failed", "error": "no key", **pair},
        {"prompt": "six", "reply": "seven", "channel": "telegram"},
    )
    root = storage(sandbox)
    rows = call_apx(sandbox, "readProjectMessages", root, {"channel": "runtime"})
    assert [(r["type"], r["body"], r["agent_slug"], r["session_id"]) for r in rows] == [
        ("agent", "two", "codex", "s"),
        ("user", "one", "codex", "s"),
    ]
    (thread,) = call_apx(sandbox, "listProjectA2AThreads", root)
    assert (thread["id"], thread["messages"]) == ("builder~reviewer", 4)
    read = call_apx(sandbox, "readProjectA2AThread", root, thread["id"])["messages"]
    assert [m["content"] for m in read] == ["three", "four", "five", "did not answer: no key"]
    assert read[1]["trace"][0]["result"] == "TOOL OUTPUT"
    theirs = call_apx(sandbox, "a2aPairHistory", root, "reviewer", "builder", "builder")
    assert theirs == sandbox.json("history", "reviewer", "builder")
    chat = call_apx(sandbox, "readGlobalMessages", {"channel": "telegram"})
    assert bodies(chat) == ["six", "seven"]


def test_ids_and_search_survive_apxs_rewrite(expected, server, sandbox):
    sandbox.run("index")
    before = server.command("apx.search", "e", limit=500)["messages"]
    assert call_apx(sandbox, "deleteA2AThread", storage(sandbox), "builder~reviewer")["removed"]
    kept = [message for message in before if message["session"] != "builder~reviewer"]
    assert server.command("apx.search", "e", limit=500)["messages"] == kept != before
    assert server.command("apx.search", "mobile")["messages"] == []


def test_any_row_survives_apxs_reader(server, sandbox):
    values = st.recursive(
        st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=5,
    )

    @settings(max_examples=settings().max_examples // 8)
    @given(st.lists(st.tuples(st.text(min_size=1), values), min_size=10, max_size=20))
    def round_trip(turns):
        for folder in sandbox.apx_home.glob("projects/*/messages"):
            shutil.rmtree(folder)
        for reply, value in turns:
            server.command("apx.log", reply=reply, trace=[{"args": value}])
        rows = call_apx(sandbox, "readProjectMessages", storage(sandbox))[::-1]
        assert [(row["body"], row["meta"]["trace"][0]["args"]) for row in rows] == turns

    round_trip()
