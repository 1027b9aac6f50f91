"""One working session as five real agents recorded it, against the script that drove them."""

import pytest
from capture import recordings
from capture.reading import capture, messages, problems

from apx_ls.log.steps import edit_kind

TITLES = {
    "cline": "What does cart.py do?",
    "copilot-cli": "What does cart.py do?",
    "opencode2": "Cart totals and discounts",
}
WITH_BRANCH = ("cline", "codex-code", "copilot-cli")
WITH_HUNKS = ("codex-code", "opencode2", "pi")


def check_reply(reply, turn):
    usage, steps = reply["meta"]["usage"], reply["trace"]
    assert (reply["body"], reply["meta"].get("status")) == (turn["reply"], None)
    assert reply["meta"].get("interim", []) == turn.get("interim", [])
    assert [step["tool"] for step in steps] == turn["tools"]
    failed = [at for at, step in enumerate(steps) if step["status"] != "ok"]
    assert failed == turn.get("failed_tool_indexes", [])
    commands = [steps[at]["command"] for at in failed if "command" in steps[at]]
    assert commands == turn.get("failed_commands", [])
    counted = turn["usage"]
    assert (usage["input_tokens"], usage["cache_read_tokens"], usage["output_tokens"]) == (
        counted["input"] + counted["cached"],
        counted["cached"],
        counted["output"],
    )
    for status, field, lines in (("ok", "edits", "added"), ("failed", "failed_edits", "not_added")):
        edits = [e for step in steps if step["status"] == status for e in step.get("edits", ())]
        assert [(edit["path"], edit["new"].splitlines()) for edit in edits] == [
            (edit["path"], edit[lines]) for edit in turn.get(field, [])
        ]


@pytest.mark.parametrize("agent", recordings.FILES_ONLY)
def test_a_session(inside, agent):
    recordings.install(inside, agent)
    script = recordings.expected(agent)
    capture(inside)
    logged, turns = messages(inside, channel="runtime"), script["turns"]
    assert {message["session"] for message in logged} == {script["session_id"]}
    assert [message["body"] for message in logged[::2]] == [turn["prompt"] for turn in turns]
    for reply, turn in zip(logged[1::2], turns, strict=True):
        check_reply(reply, turn)
    tasks = [turn["subagent"] for turn in turns if "subagent" in turn]
    delegated = messages(inside, channel="subagent")
    assert [task["body"] for task in delegated[::2]] == [task["prompt"] for task in tasks]
    for answer, task in zip(delegated[1::2], tasks, strict=True):
        check_reply(answer, task)
        assert answer["meta"]["parent_session"] == script["session_id"]
    assert logged[1]["trace"][0]["reads"] == ["cart.py"]
    assert logged[3]["trace"][1]["result"]["exit_code"] == 1
    _, changed, made, _ = logged[5]["trace"]
    assert edit_kind(changed, changed["edits"][0]) == "replace"
    assert edit_kind(made, made["edits"][0]) == ("write" if agent == "pi" else "create")
    added = [line for hunk in changed.get("hunks", ()) for line in hunk["lines"] if line[0] == "+"]
    assert added[:1] == ["+    # Preis × Menge"] * (agent in WITH_HUNKS)
    assert logged[0]["meta"].get("branch") == ("main" if agent in WITH_BRANCH else None)
    titles = {message["meta"].get("title") for message in logged} - {None}
    assert titles == {TITLES.get(agent)} - {None}
    assert problems(inside) == []
