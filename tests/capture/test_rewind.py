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
def test_claude_codes_rewind_keeps_a_request_from_the_next_agent(inside, captured_before):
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
    assert reading.command(inside, "apx.recall", query="legacy")["messages"] == []
    context = str(reading.command(inside, "apx.context", prompt="And then?", session=c.session))
    inside.run("resume", c.session, "--with", "codex", "--print")
    (brief,) = inside.apx_home.rglob("brief.md")
    for told in (context, brief.read_text("utf-8")):
        assert "Add pagination" in told and "egacy" not in told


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
