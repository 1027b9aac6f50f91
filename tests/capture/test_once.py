"""One turn, one record, whatever happens to the files, the state or the process."""

import os
import random
import shutil
import subprocess
import time
from unittest import mock

import pytest
from capture.reading import bodies, capture, command, follower, messages
from capture.samples import START, Claude, append, lines, write

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.readers.claude import ClaudeCode
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn
from support.sandbox import APX_LS, eventually


def drop_state(sandbox):
    for state in sandbox.apx_home.glob("projects/*/apx-ls"):
        shutil.rmtree(state)


def hear(sandbox, prompt, start, reply=None, end=None, session="s1", **fields):
    """A turn as the proxy gives it."""
    turn = Turn(prompt=prompt, reply=reply, time=start, reply_time=end, session=session, **fields)
    turn.key, turn.runtime = f"{session}{start}", "claude-code"
    return merge(Log(open_project(sandbox.project)), [turn], "acp", 1000)[0]


def test_a_second_run_and_a_deleted_state_folder_write_nothing(inside):
    c = Claude(inside)
    write(c.path, [*c.worked("continue", "Done."), *c.turn("continue", "Done.")])
    assert capture(inside) == 2
    rows = inside.rows()
    assert capture(inside) == 0
    drop_state(inside)
    assert capture(inside) == 0
    assert (inside.rows(), bodies(inside)) == (rows, ["continue", "Done."] * 2)


def test_an_unchanged_file_is_not_read_again(inside):
    c = Claude(inside)
    write(c.path, c.turn("one", "1"))
    capture(inside)
    with mock.patch.object(ClaudeCode, "read") as read:
        capture(inside)
        assert not read.called
        os.utime(c.path)
        capture(inside)
        assert read.called


@pytest.mark.parametrize("order", [(0, 1), (1, 0), ()])
def test_a_fork_adds_only_its_own_turns(inside, order):
    c, fork = Claude(inside), Claude(inside, "fork", START + 60_000)
    rows = [*c.turn("one", "1"), *c.worked("two", "2")]
    copied = [row | {"sessionId": "fork"} for row in rows[:3]]
    files = [(c.path, rows), (fork.path, copied + fork.turn("three", "3"))]
    for index in order or (0, 1):
        write(*files[index])
        if order:
            capture(inside)
    capture(inside)
    logged = inside.rows()
    assert bodies(inside) == ["one", "1", "two", "2", "three", "3"]
    assert "status" not in messages(inside)[3]["meta"]
    drop_state(inside)
    capture(inside)
    assert inside.rows() == logged


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("together", [True, False])
def test_a_forks_cut_short_copy_of_a_subagent_does_not_replace_its_answer(inside, order, together):
    same = {"key": "k", "time": START, "prompt": "look", "session": "agent-1", "trace": []}
    copies = [
        Turn(**same, parent_session="main", reply="found"),
        Turn(**same, parent_session="fork", reply="", status="cancelled"),
    ][::order]
    for batch in [copies] if together else [[each] for each in copies]:
        merge(Log(open_project(inside.project)), batch, "file", 1000)
    assert bodies(inside) == ["look", "found"]


def test_a_rewritten_file_keeps_what_it_dropped_and_amends_what_it_changed(inside):
    c = Claude(inside)
    first, second, third = c.turn("one", "1"), c.turn("two", "2"), c.turn("three", "3" * 2000)
    write(c.path, first + second)
    follow = follower(inside)
    follow()
    before = inside.rows()
    write(c.path, lines(second + third).replace(b'"2"', b'"two!"'))
    assert follow() == 1
    assert bodies(inside) == ["one", "1", "two", "two!", "three", "3" * 2000]
    assert inside.rows()[:4] == before


def test_repeated_words_by_both_routes_pair_off_by_time(inside):
    c = Claude(inside)
    write(c.path, c.worked("continue", "In a terminal.", "toolu_a"))
    capture(inside)
    for start, reply in ((START + 3900, "First."), (START + 7900, "Second.")):
        assert hear(inside, "continue", start).new
        hear(inside, "continue", start, reply, start + 3500)
    append(
        c.path,
        c.worked("continue", "First.", "toolu_b") + c.worked("continue", "Second.", "toolu_c"),
    )
    assert capture(inside) == 0
    replies = [(reply["body"], reply["trace"][0]["id"]) for reply in messages(inside)[1::2]]
    assert replies == [("In a terminal.", "toolu_a"), ("First.", "toolu_b"), ("Second.", "toolu_c")]


def test_the_same_words_in_another_conversation_are_another_turn(inside):
    c = Claude(inside)
    hear(inside, "hello", START - 100, "Hi.", START + 2000, session="other")
    write(c.path, c.turn("hello", "Hi."))
    assert capture(inside) == 1


def test_a_prompt_that_the_agent_rewords_or_queues_is_one_turn(inside):
    c = Claude(inside)
    hear(inside, "/check", START - 100)
    hear(inside, "then this", START + 500)
    write(c.path, c.turn("Run all the checks", "Fine."))
    append(c.path, Claude(inside, start=START + 200_000).turn("then this", "Done."))
    assert capture(inside) == 0
    assert sorted(bodies(inside)) == ["/check", "Done.", "Fine.", "then this"]


def test_the_routes_do_not_undo_each_other(inside):
    c = Claude(inside)
    rows = [
        c.user("go"),
        c.calls("toolu_1", "Bash", {"command": "rm a"}),
        c.result("toolu_1", "no", True),
    ]
    write(c.path, [*rows, c.says("The file's words.")])
    step = {"id": "toolu_1", "tool": "execute", "args": {}, "result": None, "status": "denied"}
    written = []
    for _ in range(3):
        drop_state(inside)
        capture(inside)
        hear(
            inside,
            "go",
            START - 50,
            "The wire's",
            START + 4000,
            status="cancelled",
            trace=[step],
            model="x",
        )
        written.append(inside.rows())
    assert written[0] == written[2]
    _, reply = messages(inside)
    assert (reply["body"], reply["meta"]["status"], reply["meta"]["model"]) == (
        "The wire's",
        "cancelled",
        "opus",
    )
    assert [(step["tool"], step["status"]) for step in reply["trace"]] == [("Bash", "denied")]


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("routes", ["file", "acp", "file acp", "acp file"])
def test_a_forgotten_turn_comes_back_by_neither_route(inside, routes, half):
    c = Claude(inside)
    words = ["my key SECRET", "Noted."] if half == 0 else ["my key?", "SECRET"]

    def arrive(route):
        if route == "acp":
            hear(inside, words[0], START - 50, words[1], START + 3500, model="wire")
        else:
            write(c.path, rows)
            drop_state(inside)
            capture(inside)

    rows = c.worked(*words)
    for route in routes.split():
        arrive(route)
    command(inside, "apx.forget", message=messages(inside)[half]["id"], confirm=True)
    logged = inside.rows()
    for route in ("file", "acp"):
        arrive(route)
    assert inside.rows() == logged
    assert "SECRET" not in str(logged)
    append(c.path, c.turn("next", "Fine."))
    assert capture(inside) == 1


def apx_logs(sandbox, time, prompt, reply, **meta):
    """The rows that `apx run` writes when the agent has exited."""
    shared = {"runtime": "claude-code", "apc_session": str(time), "agent": "builder"}
    row = {"ts": clock.stamp(time)[:19] + "Z", "channel": "runtime"}
    asked = row | {"type": "user", "author": "user", "body": prompt, "meta": shared}
    answered = row | {"type": "agent", "author": "builder", "body": reply, "meta": shared | meta}
    folder = sandbox.apx_home / "projects" / open_project(sandbox.project).id
    append(folder / "messages" / f"{row['ts'][:10]}.jsonl", [asked, answered])


@pytest.mark.parametrize(
    "meta", [{"session_id": "s1"}, {"external_session_path": "/x/s1.jsonl"}, {"session_id": None}]
)
def test_a_turn_that_apx_logged_gains_its_trace(inside, meta):
    c = Claude(inside, start=START + 7000)
    write(
        c.path,
        c.worked("You are builder.\n---\nBuild it", "Built.")
        + Claude(inside, start=START + 99_000).turn("Build it", "Again."),
    )
    apx_logs(inside, START + 11_500, "Build it", "Built it.", **meta)
    before = [message["id"] for message in messages(inside)]
    assert capture(inside) == 1
    prompt, reply, *later = messages(inside)
    assert [prompt["id"], reply["id"]] == before
    assert (reply["body"], reply["trace"][0]["command"], len(later)) == ("Built it.", "ls", 2)
    rows = inside.rows()
    drop_state(inside)
    capture(inside)
    assert inside.rows() == rows


def test_a_turn_of_an_apx_run_under_way_waits_for_apxs_rows(inside):
    start = clock.now() - 10_000
    c = Claude(inside, start=start + 1000)
    folder = inside.apx_home / "projects" / open_project(inside.project).id
    run = folder / "agents" / "builder" / "sessions" / "1.md"
    front = f"---\nstarted: {clock.stamp(start)}\ncompleted: \nruntime: claude-code\n---\n"
    write(run, front.encode(), old=False)
    write(c.path, c.worked("Build it", "Built."), old=False)
    follow = follower(inside)
    assert (follow(), bodies(inside)) == (0, [])
    write(run, front.replace("completed: ", "completed: now").encode())
    apx_logs(inside, start + 5000, "Build it", "Built.", session_id="s1")
    eventually(lambda: follow() or messages(inside)[-1]["trace"])
    assert bodies(inside) == ["Build it", "Built."]


def test_kills_at_random_moments_and_rival_imports(inside, long_run):
    chance, wanted = random.Random(7), []
    for number in range(60):
        c = Claude(inside, f"s{number}", START + number * 20_000_000)
        turns = [(f"ask {number}.{n}", f"answer {number}.{n}") for n in range(50)]
        write(c.path, [row for turn in turns for row in c.worked(*turn)])
        wanted += [half for turn in turns for half in turn]

    def start():
        return subprocess.Popen(
            [APX_LS, "capture"], cwd=inside.project, env=inside.env, stdout=subprocess.DEVNULL
        )

    def size():
        return sum(day.stat().st_size for day in inside.apx_home.glob("projects/*/messages/*"))

    cut_short = 0
    for _ in range(200 if long_run else 5):
        if len(bodies(inside)) == len(wanted):
            assert bodies(inside) == wanted
            shutil.rmtree(inside.apx_home)
        before, process = size(), start()
        while size() == before and process.poll() is None:
            time.sleep(0.002)
        time.sleep(chance.random() / 50)
        process.kill()
        process.wait()
        cut_short += len(bodies(inside)) < len(wanted)
    assert cut_short
    assert [process.wait() for process in [start(), start()]] == [0, 0]
    assert bodies(inside) == wanted
    assert (
        sum(
            day.read_bytes().count(b'"body":"a')
            for day in inside.apx_home.glob("projects/*/messages/*")
        )
        <= len(wanted) + cut_short
    )
