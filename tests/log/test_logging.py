import json
import os
import stat

import pytest

from support.client import ResponseError
from support.rows import bodies, day_file, line, row


def test_each_turn_goes_to_its_channel_and_store(server, sandbox):
    routes = [
        ({}, "exec"),
        ({"runtime": "codex"}, "runtime"),
        ({"from": "reviewer", "agent": "builder", "runtime": "codex"}, "a2a"),
        ({"channel": "routine", "runtime": "codex"}, "routine"),
        ({"channel": "telegram"}, "telegram"),
    ]
    for arguments, channel in routes:
        logged = server.command("apx.log", prompt="p", reply="r", **arguments)
        assert (logged["channel"], len(set(logged["ids"]))) == (channel, 2)
    *project_rows, asked, answered = sandbox.rows()
    assert [each["channel"] for each in project_rows] == (
        ["exec"] * 2 + ["runtime"] * 2 + ["a2a"] * 4 + ["routine"] * 2
    )
    (project_folder,) = (sandbox.apx_home / "projects").iterdir()
    assert asked["meta"]["apx_id"] == answered["meta"]["apx_id"] == project_folder.name
    assert len(list(sandbox.apx_home.glob("messages/telegram/*.jsonl"))) == 1
    assert len(sandbox.tail()) == 10


def test_stamps_rise_strictly_even_when_the_clock_steps_back(sandbox):
    sandbox.log({"prompt": "first"})
    (clock,) = sandbox.apx_home.glob("projects/*/apx-ls/clock")
    clock.write_bytes(b"%032d" % (int(clock.read_bytes()[16:]) + 60_000))
    sandbox.log(*({"prompt": f"p{n}", "reply": f"r{n}"} for n in range(20)))
    stamps = [each["ts"] for each in sandbox.rows()]
    assert stamps == sorted(set(stamps))
    assert bodies(sandbox.tail())[:3] == ["first", "p0", "r0"]


def test_a_key_joins_the_halves_and_ignores_repeats(server, sandbox):
    asked = {"prompt": "go", "from": "a", "agent": "b", "key": "k", "ts": "2026-01-01T23:59:59Z"}
    first = server.command("apx.log", **asked)
    second = server.command("apx.log", reply="done", key="k")
    assert second["channel"] == "a2a"
    (index,) = sandbox.apx_home.glob("projects/*/apx-ls/index")
    index.rename(sandbox.folder / "removed")
    again = server.command("apx.log", **asked, reply="done again")
    assert again["ids"] == first["ids"] + second["ids"]
    assert [(m["author"], m["body"]) for m in sandbox.tail()] == [("a", "go"), ("b", "done")]
    assert len(sandbox.rows()) == 4


def test_equal_turns_without_a_key_stay_two(sandbox):
    turn = {"prompt": "continue", "ts": "2026-01-01T00:00:00Z"}
    sandbox.log(turn, turn)
    assert bodies(sandbox.tail()) == ["continue", "continue"]


def test_failures_and_cancellations_are_logged(sandbox):
    sandbox.log(
        {"prompt": "a", "status": "failed", "error": "429"}, {"prompt": "b", "status": "cancelled"}
    )
    _, failed, _, cancelled = sandbox.tail()
    assert (failed["body"], failed["meta"]["failed"]) == ("did not answer: 429", True)
    assert cancelled["meta"]["status"] == "cancelled"


def test_a_trace_is_null_empty_or_steps(sandbox):
    step = {"tool": "sh", "args": {"command": "make"}, "result": {"exit_code": 2}}
    sandbox.log({"reply": "a"}, {"reply": "b", "trace": []}, {"reply": "c", "trace": [step]})
    failed = {**step, "id": "1", "status": "failed", "command": "make"}
    failed["result"] = {"exit_code": 2, "error": "exit 2"}
    assert [message["trace"] for message in sandbox.tail()] == [None, [], [failed]]


@pytest.mark.parametrize(("settings", "limit"), [("", 32768), ("log.tool_result_bytes = 999", 999)])
def test_a_long_result_keeps_its_ends_and_binary_data_is_a_marker(sandbox, settings, limit):
    sandbox.settings(settings)
    shell = {"stdout": f"HEAD{'é' * 100_000}TAIL", "exit_code": 1}
    image = {"type": "image", "data": "QUJD" * 1000}
    sandbox.log({"reply": "r", "trace": [{"result": shell}, {"result": [image]}]})
    cut, marked = (step["result"] for step in sandbox.tail()[0]["trace"])
    assert cut["stdout"].startswith("HEAD") and cut["stdout"].endswith("TAIL")
    assert "bytes cut" in cut["stdout"] and cut["exit_code"] == 1
    assert limit - 200 < len(cut["stdout"].encode()) <= limit
    assert marked == [{"type": "image", "data": "[binary data, about 3,000 bytes]"}]


def test_a_torn_last_line_is_closed_off(sandbox):
    whole = line(row("before"))
    day_file(sandbox).write_bytes(whole + whole[:40])
    assert bodies(sandbox.tail()) == ["before"]
    sandbox.log({"prompt": "after", "ts": "2026-09-21T10:00:00Z"})
    assert bodies(sandbox.tail()) == ["before", "after"]
    assert day_file(sandbox).read_bytes().startswith(whole + whole[:40] + b"\n{")


def test_bad_arguments_name_the_field_and_write_nothing(server, sandbox):
    nested = json.loads("[" * 150 + "]" * 150)
    cases = [
        ("prompt", {}),
        ("prompt", {"prompt": 5}),
        ("promt", {"promt": "x"}),
        ("status", {"prompt": "x", "status": "done"}),
        ("channel", {"prompt": "x", "channel": "../x"}),
        ("from", {"prompt": "x", "channel": "a2a"}),
        ("from", {"prompt": "x", "from": ["a"]}),
        ("agent", {"prompt": "x", "from": "a"}),
        ("agent", {"prompt": "x", "agent": "a\n## b"}),
        ("ts", {"prompt": "x", "ts": "yesterday"}),
        ("ts", {"prompt": "x", "ts": "0001-01-01T00:00:00Z"}),
        ("trace", {"reply": "x", "trace": "ran tests"}),
        ("trace", {"reply": "x", "trace": ["ran tests"]}),
        ("trace", {"reply": "x", "trace": [{"args": nested}]}),
        ("trace", {"reply": "x", "trace": [{"status": "error"}]}),
        ("project", {"prompt": "x", "project": str(sandbox.folder / "no-such.app")}),
        ("usage", {"reply": "x", "usage": [1]}),
        ("reply", {"reply": "x" * (16 * 2**20 + 1)}),
        ("project", {"prompt": "x", "project": str(sandbox.folder / "nowhere")}),
        ("show", {"prompt": "x", "show": "no"}),
    ]
    for field, arguments in cases:
        with pytest.raises(ResponseError) as refusal:
            server.command("apx.log", **arguments)
        assert (refusal.value.code, refusal.value.data["field"]) == (-32602, field)
        assert refusal.value.message.startswith(f"{field}: ")
    assert sandbox.rows() == []


def test_awkward_text_survives(server):
    text = 'a\u2028b \x1b[2J \x00 "q" \\udcb2 😋\r\n```'
    trace = [{"tool": "mcp", "args": {"jsonrpc": "2.0", "id": 1, "method": "exit"}}]
    server.command("apx.log", prompt="half \udcb2 pair", reply=text, trace=trace)
    prompt, reply = server.command("apx.tail")["messages"]
    assert (prompt["body"], reply["body"]) == ("half \ufffd pair", text)
    assert reply["trace"][0]["args"] == trace[0]["args"]


def test_the_cli_logs_the_good_lines_and_names_the_bad(sandbox):
    laid_out = json.dumps({"prompt": "two", "usage": {"input_tokens": 1}}, indent=2)
    typed = f'\ufeff{{"prompt": "one"}}\r\n\r\nnonsense\r\n{laid_out}\n{{"prompt": "three"}}'
    done = sandbox.run("log", stdin=typed, check=False)
    assert done.returncode == 2 and "line 3 was not logged" in done.stderr
    assert bodies(sandbox.tail()) == ["one", "two", "three"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_everything_in_the_home_is_private_and_the_repository_untouched(server, sandbox):
    server.command("apx.log", prompt="p", reply="r", key="k")
    server.command("apx.log", prompt="p", channel="telegram")
    server.command("apx.search", "p")
    sandbox.run("index")
    server.close()
    for path in [sandbox.apx_home, *sandbox.apx_home.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert [path.name for path in sandbox.project.rglob("*")] == [".git"]


def test_turns_given_one_time_keep_their_order(sandbox):
    sandbox.log(
        *({"prompt": f"p{n}", "reply": f"r{n}", "ts": "2026-01-01T09:00:00Z"} for n in "123")
    )
    assert bodies(sandbox.tail()) == ["p1", "r1", "p2", "r2", "p3", "r3"]


def test_a_keyed_reply_follows_its_prompt_to_a_global_channel(sandbox):
    sandbox.log({"prompt": "p", "channel": "telegram", "agent": "bot", "key": "k"})
    sandbox.log({"reply": "r", "key": "k"})
    assert [(m["channel"], m["author"]) for m in sandbox.tail()] == [
        ("telegram", "user"),
        ("telegram", "bot"),
    ]
