"""Which passages say why a line is there, and a file's history in one screen."""

import json

import pytest
from capture.samples.of_codex import Rollout

from apx_ls.apc.project import open_project
from apx_ls.capture.recording import record
from apx_ls.commands.call import Call
from apx_ls.log.rows import interjection_row, turn_name
from apx_ls.log.steps import read_step
from apx_ls.log.turn import Interjection, Turn
from apx_ls.mcp.server import TOOLS
from support.secrets import GITHUB_TOKEN
from support.story import edit, shell, write

CODE = "def retry_upload(chunk):\n    return backoff(chunk, attempts=4)\n"
WHY = "`retry_upload` gives up at once, so one dropped chunk loses the customer's whole video."
OTHER = (
    "The thumbnail cache is never emptied, because nothing records when an image was last shown."
)
ROUTINE = "Now let me open the file and make the change that we talked about a moment ago."
JAPANESE = "通信が一度切れるだけで動画全体が失われるため、retry_upload で再送するようにします。"


@pytest.fixture
def why(inside, story, ask):
    """Logs a conversation whose last turn writes `CODE`, and asks about its second line."""

    def why(*turns):
        turns[-1].trace = [read_step(it, at) for at, it in enumerate(turns[-1].trace or [])]
        turns[-1].trace.append(read_step(write("upload.py", CODE), len(turns[-1].trace)))
        for turn in turns:
            story.later()
            turn.time, turn.reply_time = story.time, story.time + 60_000
            turn.runtime, turn.session, turn.key = "codex", "s", str(story.time)
            log = Call(open_project(inside.project)).log
            record(log, turn, 10_000)
            with log.store.lock():
                name = turn_name(turn.key)
                log.store.append([interjection_row(turn, name, it) for it in turn.interjections])
        story.commit({"upload.py": CODE}, "Retry uploads")
        return ask("apx.fileHistory", path="upload.py", line=2)

    return why


def test_a_question_that_was_sent_again_is_quoted_once_and_its_error_not_at_all(why):
    asked = "does retry_upload go through the same code path?"
    failed = Turn(prompt=asked, status="failed", error="API Error: 529, the service is overloaded")
    answer = why(failed, Turn(prompt=asked, reply=WHY))
    assert sorted(each["text"] for each in answer.data["reasons"]) == [WHY, asked]


def conversations():
    plan = f"# Uploads\n\n## Context\n\n{WHY}\n\n## Steps\n\n" + "- Edit `upload.py` today.\n" * 60
    proposal = f"Two faults.\n\n1. {OTHER}\n2. {WHY}\n\nWhich shall I fix?"
    found = {
        "proposal": [Turn(prompt="Review it", reply=proposal), Turn(prompt="do 2", reply="Done.")],
        "plan": [Turn(prompt=f"Implement the following plan:\n\n{plan}", reply="Tests pass.")],
        "remark": [
            Turn(
                prompt="yes",
                reply="Done.",
                interim=[f"I see it. {WHY}", ROUTINE],
                interim_at=[0, 0],
            )
        ],
        "offer": [
            Turn(prompt="Review it", reply=f"{OTHER}\n\n# Also\n\nIf you want, I fix this: {WHY}"),
            Turn(prompt="yes", reply=f"Done.\n\nNext steps:\n1. {OTHER} `retry_upload` `backoff`"),
        ],
        "no spaces": [Turn(prompt="はい", reply=f"完了しました。\n\n# 理由\n\n{JAPANESE}")],
    }
    return [pytest.param(turns, id=name) for name, turns in found.items()]


@pytest.mark.parametrize("turns", conversations())
def test_the_reason_comes_first_word_for_word(why, ask, turns):
    answer = why(*turns)
    best = answer.data["reasons"][0]
    assert WHY in best["text"] or JAPANESE in best["text"]
    said = ask("apx.chat", session="s").data["messages"]
    texts = {it["id"]: "\n".join([*it["meta"].get("interim", ()), it["body"]]) for it in said}
    assert all(each["text"] in texts[each["message"]] for each in answer.data["reasons"])
    [turn] = ask("apx.lines", path="upload.py").data["turns"].values()
    assert turn["label"].startswith(("retry_upload gives up", "通信が", "If you want"))
    assert "Next steps" not in answer.page().text
    assert len(answer.page().lines) < 30


@pytest.mark.parametrize("place", ["plan", "explanation", "commentary", "reply"])
def test_codex_gives_its_reason_in_several_places(inside, story, ask, place):
    file = Rollout(inside)
    said = dict.fromkeys(["plan", "explanation", "commentary", "reply"], "")
    said[place] = f"In [upload.py]({inside.project}/upload.py:1), {WHY}"
    plan = f"# Uploads\n\n## Summary\n{said['plan']}\n\n## Test Plan\n- Run the whole suite."
    added = "".join(f"+{line}\n" for line in CODE.splitlines())
    patch = f"*** Begin Patch\n*** Add File: upload.py\n{added}*** End Patch"
    looking = "I’m reading `upload.py` first, so that the retry of each chunk fits its backoff."
    rows = [
        file.about(),
        file.event("task_started", turn_id="1"),
        file.event("user_message", message="Plan it"),
        file.item("Plan", text=plan),
        file.event("task_complete"),
        file.event("task_started", turn_id="2"),
        file.event("user_message", message="Implement the plan."),
        file.event("agent_message", message=looking, phase="commentary"),
        *file.call("a", "update_plan", {"explanation": said["explanation"], "plan": []}, "Done"),
        file.event("agent_message", message=said["commentary"], phase="commentary"),
        *file.call("b", "apply_patch", patch, "Success."),
        file.event("agent_message", message=f"{said['reply']}\n\nDone."),
        file.event("task_complete"),
    ]
    file.path.parent.mkdir(parents=True)
    file.path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    ask("apx.capture")
    story.commit({"upload.py": CODE})
    [turn] = ask("apx.lines", path="upload.py").data["turns"].values()
    assert turn["label"].startswith("In upload.py, retry_upload gives up")


def test_words_in_mid_turn_show_and_what_they_stopped_does_not(why, story, ask):
    refused = "I will drop `retry_upload` instead, because a chunk with backoff would never arrive."
    start = story.time + 3_600_000
    answer = why(
        Turn(
            prompt="Sort out the uploads",
            reply="Done.",
            trace=[shell("ls", time=start + 1000)],
            interim=[refused],
            interim_at=[0],
            interjections=[Interjection("1", "no, keep trying", start + 2000)],
        )
    )
    said = sorted(each["text"] for each in answer.data["reasons"])
    assert said == ["Sort out the uploads", "no, keep trying"]
    page = answer.page()
    assert page.lines[-7:-3] == [
        f"## Commit `{answer.data['commit']:.8}`: Retry uploads",
        "",
        *(f"    + {line}" for line in CODE.splitlines()),
    ]
    at_edit, _, whole = page.offers[page.lines[-2]]
    turn = ask(at_edit.command, **at_edit.arguments).page()
    assert "Write `upload.py`" in turn.lines[turn.focus]
    assert (
        refused in ask("apx.fileHistory", path="upload.py", line=2, **whole.arguments).page().text
    )


def test_what_a_script_asks_every_time_is_no_reason(why, story, ask):
    rules = [f"Rule {n}: uploads should retry each chunk, otherwise it fails. " * 4 for n in "ABC"]
    story.turn("\n\n".join(rules), session="before")
    why(Turn(prompt="\n\n".join(rules), reply=WHY))
    story.turn("\n\n".join(rules), session="after")
    answer = ask("apx.fileHistory", path="upload.py", line=2)
    assert [each["text"] for each in answer.data["reasons"]] == [WHY]


def test_a_history_has_notes_first_and_true_totals(inside, story, ask):
    lines = [f"LIMIT_NUMBER_{n} = {n} * 1024\n" for n in range(30)]
    for n, line in enumerate(lines):
        story.turn(f"Set limit {n} with {GITHUB_TOKEN}", edit("a.py", "", line + CODE * (n == 3)))
    story.turn("Look", shell("cat a.py"))
    story.commit({"a.py": "".join(lines[:4]) + CODE + "".join(lines[4:])})
    for n in range(6):
        ask("apx.saveNote", title=f"Rule {n}", body="`a.py` is in bytes.\n" * 40 + str(n))
    answer = ask("apx.fileHistory", path="a.py", limit=10)
    assert (answer.data["total"], len(answer.data["messages"])) == (31, 20)
    shown = answer.page().text
    headings = [line[3:].split(" · ") for line in shown.splitlines() if line.startswith("## ")]
    assert len(shown.splitlines()) <= 80 and GITHUB_TOKEN not in shown
    assert [each[0][:4] for each in headings[:5]] == ["Rule"] * 4 + ["Set "]
    assert headings[4][0].startswith("Set limit 3 ") and headings[4][2] == "3 lines (9%)"
    assert "30 conversations changed it" in shown and "And 2 older notes" in shown
    assert f"Left out: {34 - len(headings)} smaller conversations" in shown


def test_an_agent_gets_the_reasons_masked_and_the_turn_on_request(inside, why):
    why(Turn(prompt=f"{WHY} Sign in with {GITHUB_TOKEN}", reply="Done."))
    call, asked = (
        Call(open_project(inside.project), confined=True),
        {"path": "upload.py", "line": 2},
    )
    answer = json.loads(TOOLS["file_history"].run(call, asked))
    assert answer["reasons"][0]["text"] == f"{WHY} Sign in with [redacted GitHub token]"
    assert "messages" not in answer and answer["subject"] == "Retry uploads"
    assert len(json.loads(TOOLS["file_history"].run(call, asked | {"full": True}))["messages"]) == 2
