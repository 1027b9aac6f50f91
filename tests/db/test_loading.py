"""A day that is loaded bit by bit reads as it does whole, and costs only what is new."""

import json
import re
import shutil

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx_ls.apc.project import open_project
from apx_ls.db import loader
from apx_ls.db.find import find
from apx_ls.db.query import parse_query
from apx_ls.db.sessions import session_totals
from apx_ls.log import ids
from apx_ls.log.dayfile import read_day
from apx_ls.log.project_log import Log
from support.database import held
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
        "run": row(word, ts, kind="user", apc_session="r"),
        "ran": row(word, ts, apc_session="r", session_id=word),
        "said": row(word, ts, channel="a2a", agent="builder", to="tester"),
        "heard": row(word, ts, channel="a2a", agent="tester", **{"from": "builder"}),
        "empty": row("", ts, set={"trace": []}, **amends),
    }[kind]


KINDS = "prompt ours ours apx routine bare tool nested result amend splice splice empty"
KINDS += " run ran said heard tool"
ROW = st.builds(
    stored, st.sampled_from(KINDS.split()), st.sampled_from(["ant", "bee"]), st.integers(0, 3)
)
WAYS = ["append", "append", "capture", "capture", "foreign", "torn", "nan", "rewrite", "index"]
QUERIES = [
    "",
    "ant",
    "in:tools bee",
    "in:tools later",
    "is:failed",
    "file:ant.py",
    "tool:read_file",
]


def answers(log):
    found = [[facts(each) for each in find(log, parse_query(text))] for text in QUERIES]
    return found, session_totals(log, parse_query(""))


def facts(message):
    return message.step_count, message.failed_steps, message.spans, message.as_json()


def test_a_day_reads_the_same_whatever_befalls_it(inside):
    log, path = Log(open_project(inside.project)), day_file(inside)
    fresh = Log(log.project._replace(id="fresh", ids=("fresh",)))
    fresh.store.folder.mkdir(parents=True)

    @given(st.lists(st.tuples(st.sampled_from(WAYS), ROW), min_size=8, max_size=16))
    def check(events):
        shutil.rmtree(log.store.state, ignore_errors=True)
        path.write_bytes(b"")
        for way, new in events:
            new = json.loads(line(new))  # Loading takes a written row apart.
            with path.open("r+b", 0) as file:
                before = file.read()
                if way == "append":
                    log.store.append([new])
                elif way == "capture":
                    loader.load_written(log.store, log.store.append([new]))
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
                else:
                    loader.update(log.store, lambda size: None, wait=5)
            whole = [facts(each) for each in reversed(read_day(log.store, DAY))]
            with held(log.store):
                assert [facts(each) for each in find(log, parse_query(""))] == whole
            assert [facts(each) for each in find(log, parse_query(""))] == whole
        shutil.copy(path, fresh.store.folder)
        assert answers(log) == answers(fresh)

    check()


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
    sandbox.run("index")
    (last,) = sandbox.json("messages", "tail", "-n", "1")
    assert last["trace"][0]["result"].startswith("w99 ")
    assert busy() > 10**7
    sandbox.log({"reply": "new", "ts": TS % 1})
    assert sandbox.json("messages", "tail", "-n", "2")[0] == last
    assert 0 < busy() < 1000
    append(sandbox, row("from APX", TS % 2))
    assert bodies(sandbox.json("messages", "tail", "-n", "2")) == ["new", "from APX"]
    assert 0 < busy() < 1000


def test_a_server_sees_a_forget_that_an_append_follows(sandbox, busy, start_server):
    server = start_server()
    doomed, kept = server.command("apx.tail", limit=2)["messages"]
    psutil.Process(server.process.pid).suspend()
    sandbox.run("forget", doomed["id"], "--yes")
    sandbox.log({"reply": "new", "ts": TS % 1})
    psutil.Process(server.process.pid).resume()
    found = server.command("apx.tail", limit=3)["messages"]
    assert (bodies(found), found[0]["trace"], found[1]) == (["", "old 99", "new"], None, kept)
