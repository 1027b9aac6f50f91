"""Codex's rollouts: forks, subagents, scripts and the formats of earlier versions."""

import json

import pytest
from capture import samples
from capture.reading import bodies, capture, messages, transcript
from capture.samples import PATCH, START, write
from capture.samples.of_codex import Rollout

from apx_ls import clock

LATER = START + 3 * clock.DAY


def test_a_patch_in_a_script_keeps_its_lines_and_a_turn_its_branch_title_and_cache(inside):
    write(*samples.codex_scripts(inside))
    capture(inside)
    prompt, answer, reply = messages(inside)[:3]
    assert reply["trace"][1]["hunks"] == [
        {"path": "cart.py", "old_start": 4, "new_start": 4, "lines": [" keep", "-x", "+y"]},
        {"path": "new.py", "old_start": 0, "new_start": 1, "lines": ["+n"]},
    ]
    assert [edit.get("kind") for edit in reply["trace"][1]["edits"]] == [None, "create"]
    assert (prompt["meta"]["branch"], reply["meta"]["title"]) == ("tax", "Rounding")
    assert (answer["meta"]["asked"], reply["meta"]["usage"]["cache_read_tokens"]) == (
        "Round how?",
        4,
    )


def test_a_script_whose_commands_left_no_record(inside):
    r = Rollout(inside)
    script = "await tools.exec_command({cmd: 'make \\'a b\\''}); tools.exec_command({cmd:`ls`})"
    codes = 'Script completed\nOutput:\n{"exit_code":2}{"exit_code":0}'
    caught = f"try {{ await tools.apply_patch(`{PATCH}`) }} catch (e) {{ text(e) }}"
    start, ask, *end = r.turn("t1", "Build", "Done.")
    calls = r.call("c1", "exec", script, codes)
    calls += r.call("c2", "exec", caught, "Script completed\napply_patch verification failed")
    write(r.path, [r.about(), start, ask, *calls, *end])
    capture(inside)
    assert transcript(inside).split("\n")[1:-1] == [
        "  - failed exec_command make 'a b'",
        "  - ok exec_command ls",
        r"  - failed apply_patch cart.py 'a\n'>'b\n'",
    ]


@pytest.mark.parametrize("aged_by", ["start", "burst", "ordinal"])
@pytest.mark.parametrize("kind", ["fork", "subagent"])
def test_a_copy_of_the_parents_turns_is_not_logged_again(inside, kind, aged_by):
    def started(time):
        return {"started_at": time // 1000} if aged_by == "start" else {}

    parent = Rollout(inside, "p")
    write(parent.path, [parent.about(), *parent.turn("t1", "One", "1", **started(START))])
    child = Rollout(inside, "c", LATER, step=900 if aged_by == "burst" else 2000)
    spawned = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}}
    about = {"forked_from_id": "p"} if kind == "fork" else spawned
    about |= {"subagent_history_start_ordinal": 6} if aged_by == "ordinal" else {}
    rows = [child.about(**about), child.row("session_meta", id="p")]
    rows += child.turn("t1", "One", "1", **started(START))
    next(child.times)
    rows += child.turn("t2", "Two", "2", **started(LATER))
    write(child.path, [row | {"ordinal": number} for number, row in enumerate(rows)])
    capture(inside)
    assert bodies(inside) == ["One", "1", "Two", "2"]
    assert messages(inside)[-1]["channel"] == ("runtime" if kind == "fork" else "subagent")


@pytest.mark.parametrize(
    ("sealed", "task"), [("Look", "Look"), ("gAAAAABx-_9=", "[encrypted task /root/look]")]
)
def test_a_subagents_task_that_came_as_a_message_between_agents(inside, sealed, task):
    r = Rollout(inside)
    content = [{"text": "Message Type: NEW_TASK\nPayload:\n"}, {"encrypted_content": sealed}]
    rows = [r.about(parent_thread_id="p"), r.event("task_started", turn_id="t1")]
    rows += [r.row("response_item", type="agent_message", recipient="/root/look", content=content)]
    write(r.path, [*rows, r.event("agent_message", message="Seen."), r.event("task_complete")])
    capture(inside)
    assert bodies(inside, channel="subagent") == [task, "Seen."]


def test_a_rollout_without_events_and_a_name_kept_beside_it(inside):
    r = Rollout(inside)
    context = ["# AGENTS.md instructions for x", "<environment_context>\nx\n</environment_context>"]
    rows = [r.about(), r.sent("user", *context), r.sent("user", "What is <cwd>x</cwd>?")]
    rows += [r.sent("assistant", "A tag."), r.sent("user", "Sure?"), r.sent("assistant", "Yes.")]
    write(r.path, rows)
    write(inside.home / ".codex/session_index.jsonl", [{"id": r.session, "thread_name": "Tags"}])
    capture(inside)
    assert bodies(inside) == ["What is <cwd>x</cwd>?", "A tag.", "Sure?", "Yes."]
    assert messages(inside)[-1]["meta"]["title"] == "Tags"


def test_a_count_that_the_next_turn_repeats_and_an_answer_sent_as_a_prompt(inside):
    r = Rollout(inside)
    used = {"input_tokens": 10, "output_tokens": 5}
    counted = r.event("token_count", info={"last_token_usage": used, "total_token_usage": used})
    tag, answers = "send_user_message_question_reply", json.dumps([{"answer": "Up"}])
    turns = [*r.turn("t1", "One", "1"), counted, *r.turn("t2", f"<{tag}>{answers}</{tag}>", "2")]
    write(r.path, [r.about(), *turns, counted])
    capture(inside)
    assert transcript(inside) == "user: One\ncodex [10+5]: 1\nuser: Up\ncodex: 2"
