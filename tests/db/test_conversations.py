import pytest

from support.client import path_of
from support.rows import bodies


def test_chat_shows_the_messages_around_one(server, sandbox):
    turns = [{"prompt": f"{name}{n}", "session": name} for n in range(9) for name in "ab"]
    ids = [logged["ids"][0] for logged in sandbox.log(*turns)]

    def around(at):
        return bodies(server.command("apx.chat", around=ids[at], limit=5)["messages"])

    assert around(8) == ["a2", "a3", "a4", "a5", "a6"]
    assert around(1) == ["b0", "b1", "b2", "b3", "b4"]
    assert around(16) == ["a4", "a5", "a6", "a7", "a8"]
    result = server.command("apx.chat", ids[8])
    assert ids[8] in path_of(result["uri"]).read_text(encoding="utf-8").split("\n")[result["line"]]


def test_a_thread_is_named_in_either_order_and_stays_in_its_project(sandbox):
    (other := sandbox.folder / "other").mkdir()
    (theirs,) = sandbox.log({"from": "a", "agent": "b", "prompt": "theirs"}, cwd=other)
    sandbox.log({"from": "b", "agent": "a", "prompt": "ours"})
    assert bodies(sandbox.json("messages", "chat", "--thread", "b~a")) == ["ours"]
    assert bodies(sandbox.json("messages", "chat", theirs["ids"][0])) == ["theirs"]


@pytest.mark.parametrize("indexed_turns", [0, 2, 4])
def test_sessions_are_totalled_across_days(server, sandbox, indexed_turns):
    def turn(day, session, runtime, failed):
        trace = [{"tool": "t"}, {"tool": "t", "status": "failed" if failed else "denied"}]
        usage = {"input_tokens": 100, "output_tokens": day}
        said = {"prompt": f"day {day}", "reply": "ok", "ts": f"2026-09-0{day}T09:00:00Z"}
        return {**said, "session": session, "runtime": runtime, "trace": trace, "usage": usage}

    turns = [turn(1, "x", "codex", 1), turn(2, "y", "gemini", 0), turn(2, "x", "codex", 1)]
    turns.append(turn(3, "z", "codex", 0))
    sandbox.log(*turns[:indexed_turns])
    sandbox.run("index")
    sandbox.log(*turns[indexed_turns:])
    listed = {each["id"]: each for each in sandbox.json("sessions")}
    fields = ("title", "turns", "actions", "failed_actions", "input_tokens", "output_tokens")
    assert [listed["x"][field] for field in fields] == ["day 1", 2, 4, 2, 200, 3]
    assert next(iter(listed)) == "z" and len(listed) == 3
    assert [each["id"] for each in sandbox.json("sessions", "--agent", "gemini")] == ["y"]
    (first_day,) = sandbox.json("sessions", "--until", "2026-09-01")
    assert [first_day[field] for field in fields] == ["day 1", 1, 2, 1, 100, 1]
    view = path_of(server.command("apx.sessions")["uri"]).read_text(encoding="utf-8")
    assert "- codex: 3 turns, 6 actions (2 failed, 1 denied), 300 tokens in, 6 out" in view


def test_sessions_are_found_by_runtime_and_kept_apart_by_project(sandbox):
    (other := sandbox.folder / "other").mkdir()
    for folder in (sandbox.project, other):
        sandbox.log({"prompt": "p", "agent": "builder", "runtime": "codex"}, cwd=folder)
    listed = sandbox.json("sessions", "--agent", "codex", "--scope", "all")
    assert [each["messages"] for each in listed] == [1, 1]
