"""People's own words, whether recalled code stands, and the lessons drawn from the log."""

import json

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from support.repository import Repository
from support.secrets import GITHUB_TOKEN


def run(sandbox, command, **arguments):
    return COMMANDS[f"apx.{command}"].run(Call(open_project(sandbox.project)), arguments)


def found(sandbox, query):
    return [each["body"] for each in run(sandbox, "search", query=query).data["messages"]]


def shell(command, output="", status="ok"):
    return {"tool": "Bash", "args": {}, "command": command, "result": output, "status": status}


def edit(path, old, new):
    return {"tool": "Edit", "args": {}, "edits": [{"path": path, "old": old, "new": new}]}


def stopped_then(session, words):
    stop = {"prompt": "Ship it", "reply": "Pushing", "status": "cancelled", "session": session}
    return stop, {"prompt": words, "reply": "Done", "session": session}


def test_a_persons_words_their_corrections_and_whole_words(inside):
    later = {"prompt": "Destroy the cache", "reply": "Troyで済み", "session": "a"}
    inside.log(*stopped_then("a", "File it under Troy."), later)
    assert found(inside, "is:correction") == ["File it under Troy."]
    assert found(inside, "from:me troy") == ["Destroy the cache", "File it under Troy."]
    assert found(inside, "word:troy") == ["Troyで済み", "File it under Troy."]


def test_a_correction_follows_its_stop_over_midnight_but_not_for_hours(inside):
    for words, times in {
        "Use a draft.": ("01T23:59", "02T00:01"),
        "Now the docs.": ("01T10:00", "01T12:00"),
    }.items():
        turns = zip(stopped_then(words, words), times, strict=True)
        inside.log(*(turn | {"ts": f"2026-03-{time}:00Z"} for turn, time in turns))
    assert found(inside, "is:correction") == ["Use a draft."]


def test_recall_says_whether_code_stands_and_puts_what_does_first(inside):
    lines = {n: f"{n}_shipping_rate = compute_shipping_rate(basket)\n" for n in "abcde"}
    written = {"kept": "a", "moved": "b", "half": "cd", "lost": "e"}
    for name, own in written.items():
        step = edit(f"{name}.py", "", "".join(map(lines.get, own)))
        inside.log({"reply": f"Postage {name[:4]}", "session": name, "trace": [step]})
    inside.log({"reply": "We talked of tariffs", "session": "lost"})
    files = {"kept.py": f"\ufeff{lines['a'][:-1]}\r\n", "half.py": lines["c"], "new.py": lines["b"]}
    Repository(inside).commit(files)
    result = run(inside, "recall", query="postage")
    assert [(each["session"], each["meta"]["code"]) for each in result.data["messages"]] == [
        *[("moved", "present"), ("kept", "present"), ("half", "partly"), ("lost", "gone")]
    ]
    assert "its code is gone" in result.page().text
    assert run(inside, "recall", query="tariffs").data["messages"][0]["meta"]["code"] == "gone"


def test_a_sandboxs_refusal_and_a_rule_with_its_message_on_another_line(inside):
    refusal = "open /var/cache/go/ab-d: operation not permitted"
    biome = "a.ts:1:8 lint/style/useConst  FIXABLE  ━━━━\n\n  × This let is assigned once.\n"
    steps = [shell("go test ./...", refusal, "failed"), shell("GOCACHE=.c go test ./...")]
    for session in "abc":
        trace = [*steps, shell("biome check", biome, "failed")]
        inside.log({"reply": "Tested", "session": session, "trace": trace})
    assert [(it["text"], it["fix"]) for it in run(inside, "lessons").data["failures"]] == [
        (refusal, "GOCACHE=.c go test ./..."),
        ("lint/style/useConst: This let is assigned once.", None),
    ]


def test_lessons_have_evidence_and_a_draft_and_end_with_their_note(inside):
    lint = "cart.py:3:1: F401 `os` imported but unused"
    steps = [
        shell(f"deploy --token {GITHUB_TOKEN} --fast", "unknown flag: --fast", "failed"),
        shell(f"deploy --token {GITHUB_TOKEN} --quick"),
        shell("ruff check", lint, "failed"),
        edit("cart.py", "import os\nimport re", "import re"),
        shell("ruff check"),
    ]
    for session in "abc":
        inside.log({"reply": "Deployed", "session": session, "trace": steps})
    for session in "ab":  # Too few.
        inside.log({"reply": "No", "session": session, "trace": [shell("x", "HTTP 404", "failed")]})
    inside.log(
        *stopped_then("a", "draft PR please"),
        *stopped_then("b", "why is the basket empty?"),
        {"prompt": "Push, and open a draft PR", "reply": "Opened", "session": "c"},
        {"prompt": "Not a draft PR", "reply": "Opened", "session": "d"},
    )
    result = run(inside, "lessons")
    assert [(it["body"], len(it["meta"]["repeats"])) for it in result.data["corrections"]] == [
        *[("draft PR please", 1), ("why is the basket empty?", 0)]
    ]
    assert [(it["text"], it["fix"], len(it["sessions"])) for it in result.data["failures"]] == [
        ("unknown flag: --fast", "deploy --token [redacted GitHub token] --quick", 3),
        ("F401 `os` imported but unused", "- import os", 3),
    ]
    offers = [each for line in result.page().offers.values() for each in line]
    drafts = [each.arguments for each in offers if each.command == "apx.editNote"]
    assert len(drafts) == 4 and GITHUB_TOKEN[:12] not in json.dumps(drafts)
    assert not (inside.project / ".apc/notes").exists()
    run(inside, "saveNote", body="Open every PR as a draft.")
    for draft in drafts[2:]:
        run(inside, "saveNote", **draft)
    assert run(inside, "lessons").data["totals"] == {"corrections": 1, "failures": 0}
