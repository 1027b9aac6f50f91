"""Every reading command on one small log, whole, with the database absent, stale and current.

`pytest --update` writes answers.txt anew.
"""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from support.rows import append, row
from support.story import Story, edit, shell

ANSWERS = Path(__file__).with_name("answers.txt")
WEEK = {"since": "2026-03-01", "until": "2026-03-08"}
CODE = "def total(items):\n    return sum(item.cents for item in items)\n"
# A value for each filter that is an argument, and the conversations that pass it.
FILTERS = {
    "session": ("cents", {"cents"}),
    "since": ("2026-03-04", {"late", "builder~reviewer"}),
    "until": ("2026-03-02T10:30:00Z", {"cents"}),
    "channel": ("exec", {"asked"}),
    "agent": ("Claude-Code", {"tests"}),
    "branch": ("fix", {"late"}),
}
QUERIES = ["cents", '"in cents"', "CAFE", "ce", "in:tools failed", "is:failed", "is:cancelled"]
QUERIES += ["is:unbacked", "tool:edit", "file:cart.py", "file:lib/cart.py", "agent:codex nowhere"]


def run(sandbox, name, **arguments):
    return COMMANDS[f"apx.{name}"].run(Call(open_project(sandbox.project)), arguments)


def first_half(sandbox):
    story = Story(sandbox, lambda turn: run(sandbox, "log", **turn, key=turn["prompt"]).data)
    tokens = {"input_tokens": 900, "cache_read_tokens": 0, "output_tokens": 40}
    usage = {"model": "claude-sonnet-4-5", "usage": tokens}
    wrote = edit("cart.py", "", CODE)
    story.turn("Keep the café total in cents", wrote, session="cents", **usage)
    story.commit({"cart.py": CODE}, "Count cents")
    failed = shell("pytest -q", result={"output": "1 failed", "exit_code": 1})
    said = {"reply": "All tests pass, in cents.", "runtime": "claude-code", "session": "tests"}
    story.turn("Run the tests", failed, **said, **usage)
    return story


def second_half(sandbox, story):
    story.turn("Stop at cents", session="tests", runtime="claude-code", status="cancelled")
    story.turn("Why cents?", session="asked", runtime=None, reply="Floats round, cents do not.")
    late = {"session_id": "late", "branch": "fix", "agent": "builder"}
    append(
        sandbox,
        row("Round the cents", "2026-03-04T23:58:00Z", "user", **late),
        row("ok", "2026-03-04T23:59:00Z", "tool", tool="read_file", **late),
        row("The cents are rounded", "2026-03-05T00:00:01Z", **late),
        row("Check the cents", "2026-03-05T09:00:00Z", channel="a2a", to="reviewer"),
    )


@contextmanager
def logged(sandbox, state):
    story = first_half(sandbox)
    sandbox.run("index")
    second_half(sandbox, story)
    (index,) = sandbox.apx_home.glob("projects/*/apx-ls/index")
    with closing(sqlite3.connect(index / "search.db")) as other:
        if state == "absent":
            other.close()
            shutil.rmtree(index)
            index.write_bytes(b"")  # So that none can be made.
        elif state == "stale":
            other.execute("BEGIN IMMEDIATE")  # So that it cannot be brought up to date.
        else:
            sandbox.run("index")
        yield


def answers(sandbox):
    messages = run(sandbox, "tail").data["messages"]
    wrote = messages[1]["id"]
    calls = [
        ("tail", {}),
        *(("search", {"query": query}) for query in QUERIES),
        ("search", {"query": r"c[ae]\w+s\b", "regex": True, "limit": 2}),
        ("chat", {"around": wrote}),
        ("chat", {"thread": "reviewer~builder"}),
        ("actions", {"message": wrote}),
        ("sessions", {}),
        ("sessions", {"limit": 1}),
        ("digest", WEEK),
        ("channels", {}),
        ("history", {"from": "builder", "to": "reviewer"}),
        ("recall", {"query": "Why do we not use floats?"}),
        ("fileHistory", {"path": "cart.py"}),
        ("fileHistory", {"path": "cart.py", "line": 2}),
        ("lines", {"path": "cart.py"}),
        ("commit", {"revision": "HEAD"}),
        ("diff", {"message": wrote}),
    ]
    for name, arguments in calls:
        result = run(sandbox, name, **arguments)
        text = result.page().text if result.page else json.dumps(result.data) + "\n"
        yield f"=== {name} {json.dumps(arguments)}\n{text}"


@pytest.mark.parametrize("state", ["current", "stale", "absent"])
def test_answers_and_filters_do_not_depend_on_the_database(inside, state, request):
    with logged(inside, state):
        text = "".join(answers(inside))
        if request.config.getoption("--update") and state == "current":
            ANSWERS.write_bytes(text.encode())
        assert text == ANSWERS.read_bytes().decode()
        for name, (value, wanted) in FILTERS.items():
            for command, found in conversations_found(inside, {name: value}).items():
                assert found == wanted, (name, command)


def conversations_found(sandbox, given):
    def sessions(name, **more):
        return {each["session"] for each in run(sandbox, name, **more, **given).data["messages"]}

    digest = run(sandbox, "digest", **WEEK | given).data["projects"]
    return {
        **{name: sessions(name) for name in ("tail", "chat")},
        **{name: sessions(name, query="cents") for name in ("search", "recall")},
        "sessions": {each["id"] for each in run(sandbox, "sessions", **given).data["sessions"]},
        "digest": {each["id"] for project in digest for each in project["conversations"]},
    }
