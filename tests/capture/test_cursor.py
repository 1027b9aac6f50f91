"""Cursor's transcripts name no folder, no time to the second and no subagent."""

import os

from capture import samples
from capture.reading import bodies, capture, messages
from capture.samples import START, write
from capture.samples.of_cursor import ENDED, asks, call, row, transcript_of

from apx_ls.apc.project import open_project
from apx_ls.capture.exactly_once import merge
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn


def turn(prompt, reply, **stamp):
    return [asks(prompt, **stamp), row("assistant", reply), ENDED]


def test_a_name_that_two_folders_share_is_neithers_unless_cursor_says(inside):
    (inside.project / "web").mkdir()
    sibling = inside.project.with_name(f"{inside.project.name}-web")
    sibling.mkdir()
    path = write(transcript_of(inside, "u1", sibling), turn("Whose?", "Ours."))
    assert capture(inside) == 0
    write(path.parents[2] / ".workspace-trusted", [{"workspacePath": str(inside.project / "web")}])
    assert capture(inside) == 1
    assert messages(inside)[0]["ts"] == "2026-03-01T23:59:00.000Z"


def test_a_transcript_without_times_that_grows_on_another_day(inside):
    path = write(transcript_of(inside, "u1"), turn("One", "1", stamp=""))
    capture(inside)
    samples.append(path, turn("Two", "2", stamp=""))
    os.utime(path, (START / 1000 + 9 * 86_400,) * 2)
    assert capture(inside) == 1
    assert bodies(inside) == ["One", "1", "Two", "2"]


def test_subagents_in_their_folder_and_beside_their_parent(inside):
    task = call("Task", prompt="Look", subagent_type="explore")
    parent = write(transcript_of(inside, "u1"), [asks("Delegate"), row("assistant", task), ENDED])
    write(transcript_of(inside, "u2"), turn("Look", "Seen."))
    write(parent.parent / "subagents" / "u3.jsonl", turn("Count", "Three."))
    capture(inside)
    (step,) = messages(inside, channel="runtime")[1]["trace"]
    assert (step["status"], step["unknown"]) == ("ok", True)
    delegated = messages(inside, channel="subagent")
    assert {(each["body"], each["meta"]["parent_session"]) for each in delegated} == {
        (body, "u1") for body in ("Look", "Seen.", "Count", "Three.")
    }


def test_a_turn_that_the_proxy_saw_later_in_that_minute_is_the_same_turn(inside):
    seen = Turn(prompt="One", reply="1", runtime="cursor", session="u1", key="k", time=START)
    seen.reply_time = START + 2000
    merge(Log(open_project(inside.project)), [seen], "acp", 1000)
    write(transcript_of(inside, "u1"), turn("One", "1"))
    assert capture(inside) == 0
    assert bodies(inside) == ["One", "1"]
