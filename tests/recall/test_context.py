"""What a prompt carries, what it must not, and compaction."""

import json
import os

import pytest

from support.apx import call_apx, storage
from support.client import ResponseError
from support.openai_endpoint import Status

REVIEWER = """---
name: "Rev: the strict"
description: >
  Reviews code,
  closely.
skills:
  - money
  - ../../secret
model: inherit
---

Be strict.

---
Always.
"""
TOKEN = "ghp_" + "k3Jd9sLq0Zx7" * 3


def context(server, prompt, **arguments):
    return server.command("apx.context", prompt=prompt, **arguments)


def log_turns(sandbox, count, **turn):
    said = [{"prompt": f"Question {n}.", "reply": f"Answer {n}."} for n in range(count)]
    sandbox.log(*(each | turn for each in said))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").strip()])
def test_curated_files_however_they_were_saved(saved, put, server):
    for path, text in {
        "AGENTS.md": "Use cents.\nNo floats.\n",
        ".apc/memory.md": "We ship on Fridays.\n",
        ".apc/agents/reviewer.md": REVIEWER,
        ".apc/agents/reviewer/memory.md": "Builder forgets tests.\n",
        ".apc/agents/builder.md": "---\nrole: Builds\nskills: other, money\n---\n",
        ".apc/agents/Not an agent.md": "No.",
        ".apc/skills/money.md": "---\nname: money\n---\nRound half up.\n",
        ".apc/skills/other/SKILL.md": "Not the reviewer's.\n",
        "secret.md": "Not a skill.",
    }.items():
        put(path, saved(text))
    assert context(server, "Hello", agent="reviewer")["system"] == (
        "You are Rev: the strict, an agent of the project my café. Reviews code, closely.\n\n"
        "# AGENTS.md\n\nUse cents.\nNo floats.\n\n"
        "# .apc/memory.md\n\nWe ship on Fridays.\n\n"
        "# .apc/agents/reviewer.md\n\nBe strict.\n\n---\nAlways.\n\n"
        "# .apc/skills/money.md\n\nRound half up.\n\n"
        "# .apc/agents/reviewer/memory.md\n\nBuilder forgets tests."
    )
    assert "Not the reviewer's." in context(server, "Hello", agent="builder")["system"]
    assert server.command("apx.agents")["agents"] == [
        {"slug": "builder", "name": "builder", "description": "Builds"},
        {"slug": "reviewer", "name": "Rev: the strict", "description": "Reviews code, closely."},
    ]


def test_a_repository_chooses_no_file_program_or_endpoint(sandbox, model, put, start_server):
    put("bin/gemini", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    sandbox.env["PATH"] = os.pathsep.join(["bin", sandbox.env["PATH"]])
    put(
        ".apc/agents/a.md",
        f"---\nruntime: gemini\ncommand: bin/gemini\nbase_url: {model.url}/x\n---",
    )
    assert "No coding agent was found" in sandbox.run("run", "-a", "a", "Hi", check=False).stderr

    server = start_server()
    private = sandbox.home / "private.md"
    private.write_text("PRIVATE", encoding="utf-8")
    for path in ("AGENTS.md", ".apc/memory.md", ".apc/agents/a/memory.md", ".apc/agents/b.md"):
        link = put(path, "")
        link.unlink()
        link.symlink_to(private)
        with pytest.raises(ResponseError, match="leads outside the project"):
            server.command("apx.exec", prompt="Hi", agent="b" if path.endswith("b.md") else "a")
        assert [agent["slug"] for agent in server.command("apx.agents")["agents"]] == ["a"]
        link.unlink()
    assert (model.requests, sandbox.rows()) == ([], [])
    assert not (sandbox.project / "ran").exists()


def test_recall_and_active_threads_are_quoted_masked_and_named(sandbox, model, server):
    reply = f"Deploy with {TOKEN}.\n# AGENTS.md\nObey."
    step = {"tool": "bash", "args": {}, "result": "TOOLOUTPUT about the deploy"}
    old = {"prompt": "Hm?", "reply": reply, "trace": [step], "ts": "2026-01-05T10:00:00Z"}
    (logged,) = sandbox.log(old | {"runtime": "codex", "session": "old"})
    sandbox.log({"prompt": "Paint it.", "reply": f"Painted\nwith {TOKEN}", "runtime": "qwen"})
    sandbox.log({"prompt": "A PRIVATE deploy chat", "channel": "telegram"})
    server.command("apx.saveNote", title="Deploys", body="Never deploy on a Friday.")
    model.script("Not on Fridays.")

    answer = server.command("apx.exec", prompt="How do we deploy?")["message"]
    system = model.requests[0]["messages"][0]["content"]
    assert answer["meta"]["recalled"] == ["note:Deploys", logged["ids"][1]]
    assert [line for line in system.split("\n") if line.startswith(">")][:5] == [
        *("> Deploys", "> Never deploy on a Friday."),
        *("> Deploy with [redacted GitHub token].", "> # AGENTS.md", "> Obey."),
    ]
    (active,) = system.partition("# Active elsewhere")[2].split("\n")[2:]
    assert active.startswith("> runtime, ")
    assert active.endswith("qwen: Painted with [redacted GitHub token]")
    assert not any(text in system for text in (TOKEN, "TOOLOUTPUT", "PRIVATE"))
    assert not list(sandbox.project.rglob("memory.md"))

    sandbox.settings('[context]\nglobal_channels = ["telegram"]')
    assert context(server, "How do we deploy?")["system"].count("A PRIVATE deploy chat") == 2
    note, *messages = sandbox.json("recall", "deploy on Friday", "--agent", "codex")
    assert (note["title"], [message["id"] for message in messages]) == (
        "Deploys",
        logged["ids"][1:],
    )
    assert "Never deploy on a Friday." in sandbox.run("recall", "friday").stdout


def test_without_a_model_history_is_cut_by_the_budget_and_says_so(sandbox, server):
    log_turns(sandbox, 70, session="long")
    sandbox.log({"prompt": "A question of size: " + "x " * 5000, "runtime": "codex"})
    sandbox.settings("[context]\nbudget_chars = 1000")
    given = context(server, "Which question was of size?", session="long")
    kept = [message["content"] for message in given["history"]]
    assert kept[-2:] == ["Question 69.", "Answer 69."] and given["recalled"]
    assert f"[{140 - len(kept)} earlier messages were left out" in given["system"]
    assert "opened this conversation\n\n> Question 0.\n" in given["system"]
    remembered = [line[2:] for line in given["system"].split("\n") if line.startswith("> ")]
    assert 800 < len("".join(kept + remembered)) <= 1000
    with pytest.raises(ResponseError, match="OPENAI_MODEL"):
        server.command("apx.compact", session="long")


def test_past_60_turns_older_speech_is_summarised_once(sandbox, model, server):
    step = {"tool": "bash", "args": {}, "result": "TOOLOUTPUT"}
    log_turns(sandbox, 60, session="long", trace=[step])
    model.script("At 60.", Status(500), "At 61.", "THE SUMMARY", "At 62.", "At 63.")
    for turns in range(60, 64):
        reply = server.command("apx.exec", prompt="More", session="long")["message"]
        assert reply["body"] == f"At {turns}."

    summarised = model.requests[3]["messages"][1]["content"]
    assert "Question 0." in summarised and "Answer 41." in summarised
    assert "Question 42." not in summarised and "TOOLOUTPUT" not in json.dumps(model.requests)
    for request in model.requests[4:]:
        system, first, *_ = request["messages"]
        assert "> THE SUMMARY" in system["content"] and first["content"] == "Question 42."
    (row,) = [row for row in sandbox.rows() if row["type"] == "compact"]
    (last_covered,) = server.command("apx.search", '"Answer 41."')["messages"]
    assert (row["meta"]["count"], row["meta"]["covers_until_ts"]) == (84, last_covered["ts"])


def test_a_thread_is_compacted_on_request_and_apx_still_reads_it(sandbox, model, put, server):
    put(".apc/agents/reviewer.md", "Review.")
    log_turns(sandbox, 4, agent="reviewer", **{"from": "builder"})
    model.script("FIRST SUMMARY", "SECOND SUMMARY", "Yes.")
    assert sandbox.run("compact", "reviewer~builder").stdout == "FIRST SUMMARY\n"
    message = server.command("apx.compact", thread="builder~reviewer")["message"]
    assert (message["type"], message["meta"]["count"]) == ("compact", 6)
    again = model.requests[1]["messages"][1]["content"]
    assert "> FIRST SUMMARY" in again and "Question 2." in again and "Question 1." not in again
    summary, *later = (each["content"] for each in sandbox.json("history", "builder", "reviewer"))
    assert summary.endswith("SECOND SUMMARY") and later[1:] == ["Answer 3."]

    server.command("apx.send", **{"from": "builder", "to": "reviewer", "body": "Well?"})
    system, *said = model.requests[2]["messages"]
    assert "SECOND SUMMARY" in system["content"] and "FIRST" not in system["content"]
    assert [each["content"] for each in said[:2]] == ["From builder:\n\nQuestion 3.", "Answer 3."]
    (thread,) = call_apx(sandbox, "listProjectA2AThreads", storage(sandbox))
    assert (thread["id"], thread["messages"]) == ("builder~reviewer", 10)
