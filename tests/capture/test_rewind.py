"""A turn that the person took back is marked, and reaches no other agent as a decision."""

from itertools import count

import pytest
from capture import reading
from capture.samples import LINE_FORMATS, START, Claude, append, write

from apx_ls import clock


def chained(records, parent, field="parentUuid", name="uuid"):
    for record in records:
        record[field], parent = parent, record[name]
    return records


def rewound(sandbox):
    return [each["body"] for each in reading.messages(sandbox) if each["meta"].get("rewound")]


@pytest.mark.parametrize("captured_before", [False, True])
def test_a_request_that_was_perhaps_rewound_is_passed_on_only_as_such(inside, captured_before):
    c = Claude(inside)
    kept = chained(c.turn("Add pagination", "Added."), None)
    dropped = [*c.turn("Drop the legacy table", "Legacy is next."), *c.turn("Now", "Dropped.")]
    write(c.path, [*kept, *chained([*dropped, *c.turn("Sure?", "Yes.")], kept[-1]["uuid"])])
    turns = reading.capture(inside) if captured_before else 0
    append(c.path, chained(c.turn("Write the tests", "Written."), kept[-1]["uuid"]))
    assert turns + reading.capture(inside) == 5
    assert rewound(inside) == [
        *("Drop the legacy table", "Legacy is next.", "Now", "Dropped.", "Sure?", "Yes.")
    ]
    assert inside.run("messages", "tail").stdout.count("Taken back by a rewind") == 6
    (doubted,) = reading.command(inside, "apx.recall", query="legacy")["messages"]
    assert doubted["meta"]["rewound"] == "perhaps"  # A second terminal leaves the same records.
    context = reading.command(inside, "apx.context", prompt="And the table?", session=c.session)
    assert "Add pagination" in str(context["history"]) and "egacy" not in str(context["history"])
    inside.run("resume", c.session, "--with", "codex", "--print")
    (brief,) = inside.apx_home.rglob("brief.md")
    for told in (context["system"], brief.read_text("utf-8")):
        before, after = told.split("Act on them only if the user asks.")
        assert "egacy" not in before and "> Drop the legacy table" in after


@pytest.mark.parametrize("agent", ["codex", "gemini", "pi", "qwen"])
def test_other_agents_rewinds_are_marked(inside, agent):
    path, (opening, *_) = LINE_FORMATS[agent](inside)
    times = count(START + 1000, 1000)

    def turn(name, parent):
        at, shared = {"timestamp": clock.stamp(next(times))}, {"cwd": str(inside.project)}
        return (
            at
            | {
                "codex": {
                    "type": "event_msg",
                    "payload": {"type": "user_message", "message": name},
                },
                "gemini": {"id": name, "type": "user", "content": name},
                "pi": {"type": "message", "id": name, "parentId": parent}
                | {"message": {"role": "user", "content": name}},
                "qwen": {"type": "user", "uuid": name, "parentUuid": parent, **shared}
                | {"message": {"parts": [{"text": name}]}},
            }[agent]
        )

    rewind = {
        "codex": {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 2}},
        "gemini": {"$rewindTo": "two"},
        "pi": {"type": "branch_summary", "id": "back", "parentId": "one"},
        "qwen": {"type": "system", "subtype": "rewind", "uuid": "back", "parentUuid": "one"},
    }[agent]
    before = [turn("one", None), turn("two", "one"), turn("three", "two")]
    write(path, [opening] * (agent != "qwen") + [*before, rewind, turn("four", "back")])
    reading.capture(inside)
    assert list(filter(None, rewound(inside))) == ["two", "three"]


def test_a_turn_that_is_continued_stands_again_with_its_subagent(inside):
    c, helper = Claude(inside), Claude(inside, start=START + 2500)
    shared = chained(c.turn("Shared", "s"), None)
    left = chained(c.turn("Left", "l"), shared[-1]["uuid"])
    right = chained(c.turn("Right", "r"), shared[-1]["uuid"])
    write(c.path, [*shared, *left, *right])
    reading.capture(inside)
    task = [row | {"isSidechain": True, "agentId": "x"} for row in helper.turn("Task", "t")]
    write(c.path.with_suffix("") / "subagents/agent-x.jsonl", task)
    reading.capture(inside)
    assert rewound(inside) == ["Left", "Task", "l", "t"]
    again = chained(c.turn("Left again", "l2"), left[-1]["uuid"])
    append(c.path, [*again, *chained(c.turn("Right again", "r2"), right[-1]["uuid"])])
    reading.capture(inside)
    assert rewound(inside) == []
    append(c.path, chained(c.turn("Left, reworded", "l3"), left[-1]["uuid"]))
    reading.capture(inside)
    assert rewound(inside) == ["Left again", "l2"]


def test_only_the_branch_that_pi_is_on_stands(inside):
    path, (opening, *_) = LINE_FORMATS["pi"](inside)
    write(path, [opening])
    moves = [("a", None, ""), ("b", "a", ""), ("c", "a", "b"), ("d", "b", "c"), ("e", None, "abcd")]
    for number, (name, parent, taken_back) in enumerate(moves, 1):
        row = {"type": "message", "id": name, "parentId": parent}
        said = {"role": "user", "content": name}
        append(path, [row | {"timestamp": clock.stamp(START + number * 1000), "message": said}])
        reading.capture(inside)
        assert "".join(rewound(inside)) == taken_back


def test_two_terminals_that_answer_at_once_are_no_rewind_unless_claude_code_says_so(inside):
    c = Claude(inside)
    shared = chained(c.turn("Shared", "s"), None)
    left, right = (c.user(name, entrypoint="cli", version="2.1.358") for name in ("Left", "Right"))
    _, to_left = chained([left, c.says("l")], shared[-1]["uuid"])
    _, to_right = chained([right, c.says("r")], shared[-1]["uuid"])
    write(c.path, [*shared, left, right, to_left, to_right])
    reading.capture(inside)
    assert reading.bodies(inside) == ["Shared", "s", "Left", "Right", "l", "r"]
    turns = [each["meta"]["turn"] for each in reading.messages(inside)]
    assert (turns[2:4], rewound(inside)) == (turns[4:], [])
    reworded = left | {"uuid": "new", "timestamp": clock.stamp(next(c.times))}
    append(c.path, [reworded, {"type": "last-prompt", "explicit": True}])
    reading.capture(inside)
    assert rewound(inside) == ["Right", "r"]
    assert reading.command(inside, "apx.recall", query="right")["messages"] == []
