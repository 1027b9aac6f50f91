"""A busy day keeps its steps on disk. It reads as any other, and costs only what is new."""

import json
import re
import shutil
from unittest import mock

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx_ls.apc.project import open_project
from apx_ls.ledger import dayfile, growth, ids
from apx_ls.ledger.light import LightMessage
from apx_ls.ledger.log import Log
from apx_ls.search import indexing
from apx_ls.search.finding import find
from apx_ls.search.query import parse_query
from support.rows import append, bodies, day_file, line, row

DAY, TS = 20717, "2026-09-21T09:00:%02dZ"


def steps(word, status="ok", size=1100):
    first = {"tool": "Bash", "result": f'{word} "trace":[é] ' + "x" * size, "status": status}
    return [first, {"tool": "Edit", "writes": [f"{word}.py"]}]


def stored(kind, word, second):
    ts, failing = TS % second, {"error": word, "output": "y" * 1100}
    ours = {"id": ids.message_id(DAY, word), "turn": word}
    amends = {"kind": "system", "amends": ours["id"]}
    places = {"trace": [1, 2]}
    return {
        "prompt": row(word, ts, kind="user"),
        "ours": row(word, ts, trace=steps(word), **ours),
        "apx": row(word, ts, trace=steps(word, "denied")),
        "routine": row(word, ts, tool_trace=steps(word)),
        "bare": row(word, ts),
        "tool": row("", ts, kind="tool", tool="read_file", result=failing),
        "nested": row(word, ts, usage={"trace": steps(word)}, result=failing),
        "result": row(word, ts, result=steps(word)),
        "amend": row("", ts, set={"trace": steps("later", "failed") * 2}, **amends),
        "splice": row(
            "", ts, splice={"trace": steps("later", "denied")}, splice_at=places, **amends
        ),
        "empty": row("", ts, set={"trace": []}, **amends),
    }[kind]


KINDS = "prompt ours ours apx routine bare tool nested result amend splice splice empty"
ROW = st.builds(
    stored, st.sampled_from(KINDS.split()), st.sampled_from(["ant", "bee"]), st.integers(0, 3)
)
WAYS = ["append"] * 4 + ["foreign", "torn", "nan", "rewrite", "index", "index", "restart"]
QUERIES = [
    "",
    "ant",
    "in:tools bee",
    "in:tools later",
    "is:failed",
    "file:ant.py",
    "tool:read_file",
]


def reading_of(log):
    day = dayfile.read_day(log.store.path(DAY), DAY, log.store.state)
    counts = [(each.step_count, each.failed_steps, each.spans) for each in day.messages]
    return [each.as_json() for each in day.messages], counts, day.unreadable


def test_a_busy_day_reads_as_a_quiet_one_whatever_befalls_it(inside):
    log, path, lightened = Log(open_project(inside.project)), day_file(inside), []

    @given(st.lists(st.tuples(st.sampled_from(WAYS), ROW), min_size=8, max_size=20))
    def check(events):
        shutil.rmtree(log.store.state, ignore_errors=True)
        path.write_bytes(b"")
        for way, new in events:
            with mock.patch.object(growth, "BUSY_BYTES", 0), path.open("r+b", 0) as file:
                before = file.read()
                if way == "append":
                    log.store.append([new])
                elif way == "foreign":
                    file.write(json.dumps(new).encode() + b"\n")
                elif way == "torn":
                    file.write(line(new)[:-90])
                elif way == "nan":
                    file.write(line(new).replace(b'"Edit"', b"NaN"))
                elif way == "rewrite":
                    file.seek(0)
                    file.write(before.replace(b"ant", b"bee"))
                    log.store.append([new])
                elif way == "index":
                    indexing.update(log.store, lambda size: None, wait=5)
                else:
                    dayfile.empty_cache()
                busy = reading_of(log)
                found = [[each.id for each in find(log, parse_query(text))] for text in QUERIES]
                lightened.extend(
                    type(each) is LightMessage for each in log.store.read(DAY).messages
                )
            with mock.patch.dict(dayfile._cache, clear=True):
                assert busy == reading_of(log)
                everything = log.store.read(DAY).messages[::-1]
            queries = map(parse_query, QUERIES)
            assert found == [[m.id for m in everything if query.matches(m)] for query in queries]

    check()
    assert sum(lightened) > len(lightened) / 5


@pytest.fixture
def busy(sandbox):
    """Ten megabytes, and a function that gives the bytes parsed since it was last called."""
    append(sandbox, *(row(f"old {n}", trace=steps(f"w{n}", size=100_000)) for n in range(100)))
    sandbox.env["APX_LS_LOG"] = str(log := sandbox.folder / "debug.log")

    def parsed():
        text = log.read_text("utf-8")
        log.write_text("")
        return sum(map(int, re.findall(r"parsed_bytes=(\d+)", text)))

    return parsed


def test_only_the_first_process_parses_a_busy_day(sandbox, busy):
    (last,) = sandbox.json("messages", "tail", "-n", "1")
    assert last["trace"][0]["result"].startswith("w99 ")
    assert busy() > 10**7
    sandbox.log({"reply": "new", "ts": TS % 1})
    assert sandbox.json("messages", "tail", "-n", "2")[0] == last
    assert 0 < busy() < 1000
    append(sandbox, row("from APX", TS % 2))
    assert bodies(sandbox.json("messages", "tail", "-n", "2")) == ["new", "from APX"]
    assert 0 < busy() < 1000
    for file in sandbox.apx_home.glob("projects/*/apx-ls/index/days/*"):
        assert not re.search(rb"old|xxx", file.read_bytes())
        file.write_bytes(file.read_bytes().replace(b"1", b"2"))
    assert sandbox.json("messages", "tail", "-n", "3")[0] == last


def test_a_server_sees_a_forget_that_an_append_follows(sandbox, busy, start_server):
    server = start_server()
    doomed, kept = server.command("apx.tail", limit=2)["messages"]
    psutil.Process(server.process.pid).suspend()
    sandbox.run("forget", doomed["id"], "--yes")
    sandbox.log({"reply": "new", "ts": TS % 1})
    psutil.Process(server.process.pid).resume()
    found = server.command("apx.tail", limit=3)["messages"]
    assert (bodies(found), found[0]["trace"], found[1]) == (["", "old 99", "new"], None, kept)


def test_global_channels_do_not_push_a_busy_day_out_of_memory(inside):
    append(inside, *[row("words " * 20_000)] * 80)
    for channel in ("telegram", "web", "deck"):
        append(inside, row(channel=channel), channel=channel)
    log = Log(open_project(inside.project))
    first = log.store.read(DAY).messages[0]
    assert [len(store.read(DAY).messages) for store in log.global_stores] == [1, 1, 1]
    assert log.store.read(DAY).messages[0] is first
