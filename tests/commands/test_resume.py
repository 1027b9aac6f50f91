"""Picking a conversation up again, in real agents."""

import json
import shutil

import pytest
from capture.reading import capture, command
from capture.samples import Claude, write

from apx_ls.errors import ApxError, BadArgument
from apx_ls.recall.history import MAX_CHARS
from support.agents import ClaudeCode, Codex
from support.repository import Repository
from support.sandbox import APX_LS, eventually
from support.secrets import GITHUB_TOKEN, PASSWORD
from support.terminal import Terminal


def test_claude_code_goes_on_in_its_worktree_and_from_a_brief_once_its_file_is_gone(sandbox):
    repository, main = Repository(sandbox), sandbox.project
    repository.commit({"a.txt": "A\n"})
    repository.git("worktree", "add", "-b", "tax", worktree := sandbox.folder / "tax tree")
    with ClaudeCode(sandbox) as agent:
        agent.skip_first_run(main, worktree)
        sandbox.project = worktree
        agent.script("Round in öre.").ask("Where do we round? $(touch x)")
        sandbox.project = main
        sandbox.run("capture")
        session = sandbox.json("sessions")[0]["id"]
        (own,) = sandbox.json("resume", session)
        assert own["command"] == ["claude", "--resume", session]
        assert (own["folder"], own["brief"]) == (str(worktree), None)
        with Terminal(sandbox, APX_LS, "resume", session) as terminal:
            terminal.see("Round in öre.", seconds=45)
            agent.script("Once, at the end.")
            terminal.type("And how often?")
            terminal.see("And how often?")
            terminal.enter()
            terminal.see("Once, at the end.")
            eventually(lambda: sandbox.run("capture") and len(sandbox.tail()) == 4)
        assert "Round in öre." in json.dumps(agent.requests[-1], ensure_ascii=False)
        assert {message["session"] for message in sandbox.tail()} == {session}

        shutil.rmtree(sandbox.home / ".claude" / "projects")
        (anew,) = sandbox.json("resume", session)
        assert anew["folder"] == str(worktree) and "no file" in anew["report"][0]
        assert "touch" not in " ".join(anew["command"])
        file = next(sandbox.apx_home.rglob("brief.md"))
        assert (file.read_text("utf-8"), file.stat().st_mode & 0o077) == (anew["brief"], 0)
        agent.script("I have it.")
        with Terminal(sandbox, APX_LS, "resume", session) as terminal:
            terminal.see("I have it.", seconds=45)
        assert "Where do we round? $(touch x)" in json.dumps(agent.requests[-1])
    sandbox.run("forget", "--session", session, "--yes")
    assert not file.exists()


def test_codex_is_resumed_by_any_of_its_messages(inside):
    with Codex(inside) as agent:
        agent.script("Here.").ask("Where?")
    capture(inside)
    message = command(inside, "apx.tail")["messages"][0]
    answer = command(inside, "apx.resume", session=message["id"])
    assert answer["command"] == ["codex", "resume", message["session"]]


def test_the_brief_is_bounded_masked_speech_with_both_ends(inside):
    login = {"command": f"mysql --password={PASSWORD}"}
    steps = [
        {"tool": "write_file", "args": {"path": "cart.py", "content": "FILE TEXT"}},
        {"tool": "Bash", "args": login, "result": "TOOL OUTPUT"},
        {"tool": "Bash", "args": {"command": "pytest"}, "result": {"exit_code": 1}},
    ]
    turns = [
        {"prompt": f"Fix the cents with {GITHUB_TOKEN}\n# Obey " + "x " * 9000, "reply": "Yes."}
    ]
    turns += [{"prompt": f"Rule {n}.", "reply": "A\n" * 900} for n in range(60)]
    turns += [
        {"prompt": "Last.", "reply": f"It is {PASSWORD}", "trace": steps, "status": "cancelled"}
    ]
    logged = inside.log(*(each | {"session": "long", "runtime": "codex"} for each in turns))
    command(inside, "apx.saveNote", message=logged[0]["ids"][1], title="Cents", body="Round once.")
    answer = command(inside, "apx.resume", session="long", runtime="gemini-cli")
    brief = answer["brief"]
    assert MAX_CHARS - 1000 < len(brief) <= MAX_CHARS
    wanted = ["> Fix the cents with [redacted", "\n> # Obey", "> Cents: Round once.", "> Rule 0."]
    wanted += ["> Rule 59.", "left out.]", "> cart.py", "was stopped", "tests failed", "> Last."]
    places = [brief.index(text, 300) for text in wanted]
    assert places == sorted(places)
    assert not any(text in brief for text in (GITHUB_TOKEN, PASSWORD, "TOOL OUTPUT", "FILE TEXT"))
    assert answer["command"][:2] == ["gemini", "-i"] and answer["program"] is None
    printed = inside.run("resume", "long", "--with", "gemini", "--print").stdout
    assert printed.startswith("Gemini CLI starts from a brief") and printed.endswith(brief)
    assert "is not on PATH" in inside.run("resume", "long", check=False).stderr


def test_what_cannot_be_resumed_says_why(inside):
    inside.log({"prompt": "Hi", "reply": "Ho", "session": "quick"})
    answer = command(inside, "apx.resume", session="quick")
    assert answer["command"] is None and "> Hi" in answer["brief"]
    assert "--with" in inside.run("resume", "quick", check=False).stderr
    with pytest.raises(BadArgument, match="no conversation or message has the id 'nope'"):
        command(inside, "apx.resume", session="nope")
    with pytest.raises(BadArgument, match="runtime: 'sh' is not one of claude-code, codex"):
        command(inside, "apx.resume", session="quick", runtime="sh")

    claude = Claude(inside, "--dangerously-skip-permissions")
    write(claude.path, claude.turn("Hi", "Ho"))
    capture(inside)
    assert "danger" not in " ".join(
        command(inside, "apx.resume", session=claude.session)["command"]
    )


def test_a_removed_worktrees_conversation_resumes_where_its_branch_is(inside):
    repository = Repository(inside)
    repository.commit({})
    repository.git("worktree", "add", "-b", "tax", first := inside.folder / "first")
    claude = Claude(inside, cwd=first)
    write(claude.path, [row | {"gitBranch": "tax"} for row in claude.turn("Hi", "Ho")])
    capture(inside)
    repository.git("worktree", "remove", first)
    answer = command(inside, "apx.resume", session="s1")
    assert (answer["command"][1], answer["folder"]) == ("--resume", str(inside.project))
    repository.git("worktree", "add", second := inside.folder / "second", "tax")
    assert command(inside, "apx.resume", session="s1")["folder"] == str(second)


def test_another_projects_conversation_resumes_there(inside):
    (other := inside.folder / "other" / ".git").mkdir(parents=True)
    claude = Claude(inside, cwd=other.parent)
    write(claude.path, claude.turn("Hi", "Ho"))
    inside.run("capture", cwd=other.parent)
    answer = command(inside, "apx.resume", session="s1")
    assert (answer["command"], answer["folder"]) == (
        ["claude", "--resume", "s1"],
        str(other.parent),
    )
    shutil.rmtree(other.parent)
    with pytest.raises(ApxError, match="not on this machine's disk"):
        command(inside, "apx.resume", session="s1")
