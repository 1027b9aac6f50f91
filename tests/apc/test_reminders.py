"""What hooks tell an agent, and notes whose files and symbols have moved or gone."""

import json

from support.repository import Repository
from support.rows import append, files_holding, row
from support.secrets import GITHUB_TOKEN


def hook(sandbox, event, **fields):
    sent = json.dumps({"session_id": "one", "cwd": str(sandbox.project), **fields})
    done = sandbox.run("hook", "claude-code", event, stdin=sent)
    assert not done.stderr
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def notes(*bodies):
    return "".join(
        f"### 2026-09-21T09:00:{59 - at}Z\n\n{body}\n\n_constraint_\n"
        for at, body in enumerate(bodies)
    )


def test_a_note_comes_once_and_again_after_compaction(sandbox, put):
    def read(**fields):
        return hook(sandbox, "after-tool", tool_input={"command": "cd a; cat b.py"}, **fields)

    put("a/b.py", "")
    put(".apc/notes/2026-09-21.md", notes("Briefed: a/b.py"))
    assert "Briefed" in hook(sandbox, "session-start", source="startup")
    assert read() == ""
    assert "Briefed" in read(agent_id="subagent")
    late = [f"{name} `b.py` {GITHUB_TOKEN} {'word ' * 400}" for name in ("First", "Second")]
    put(".apc/notes/2026-09-22.md", notes(*late, "Other: c/b.py", "Open pull requests as drafts."))
    first, second = read(), read()
    assert "First `b.py` [redacted" in first and len(first) <= 1500 and "Second" in second
    assert read() == hook(sandbox, "prompt", prompt="Pull the latest changes.") == ""
    assert "as drafts" in hook(sandbox, "prompt", prompt="Make a pull request.")
    hook(sandbox, "compaction")
    assert "Briefed" in read()


def test_the_brief_ends_with_this_branchs_last_conversation_until_it_is_forgotten(sandbox):
    minutes = iter(range(60))

    def turn(session, branch, prompt, command, status):
        step = {"tool": "shell", "args": {}, "command": command, "result": "", "status": status}
        ts, meta = f"2026-09-21T09:{next(minutes):02}:0", {"session_id": session, "branch": branch}
        reply = row("Done.", f"{ts}1Z", author="codex", trace=[step], **meta)
        append(sandbox, row(prompt, f"{ts}0Z", "user", **meta), reply)

    Repository(sandbox)
    turn("vat", "main", "Add VAT.", f"pytest --token {GITHUB_TOKEN}", "failed")
    turn("vat", "main", "Commit it.", "git commit", "ok")
    turn("fonts", "fonts", "Change the font.", "ls", "ok")
    sandbox.tail()
    first, request, failing = (text := hook(sandbox, "session-start")).splitlines()
    assert "on this branch, as background: “Add VAT.”, with codex." in first
    assert request == "Its last request: “Commit it.”"
    assert failing == "It left failing: tests, “pytest --token [redacted GitHub token]”"
    turn("vat", "main", "Fix it.", "pytest", "ok")
    assert hook(sandbox, "session-start", source="resume") == text
    assert "failing" not in hook(sandbox, "session-start", session_id="two")
    sandbox.run("forget", "--session", "vat", "--yes")
    assert hook(sandbox, "session-start", session_id="three") == ""
    assert not files_holding(sandbox, "Add VAT")


def test_a_rename_is_followed_and_what_has_gone_is_said(sandbox, server):
    def listed():
        return [(n["missing"], n["renamed"]) for n in server.command("apx.notes")["notes"]]

    file, repository = ".apc/notes/2026-09-21.md", Repository(sandbox)
    text = notes("Round in cart.py.", "`tax.py:3` has `Tax.vat_rate()`.", "`total()`, `never.py`")
    cart = "def total():\n    return 0\n"
    repository.commit({file: text, "src/cart.py": cart, "tax.py": "vat_rate = 1\n"})
    repository.commit({"src/cart.py": None, "src/basket.py": cart, "tax.py": None})
    gone = ["tax.py", "Tax.vat_rate()"]
    brief = hook(sandbox, "session-start")
    assert "(`cart.py` is now `src/basket.py`.)" in brief
    assert "`tax.py` is no longer in the repository." in brief
    repository.git("mv", "src/basket.py", "bag.py")
    assert listed() == [([], {"cart.py": "bag.py"}), (gone, {}), ([], {})]
    read = {"file_path": str(sandbox.project / "bag.py")}
    assert "Round in" in hook(sandbox, "after-tool", session_id="two", tool_input=read)
    repository.write({"bag.py": "", "tax.py": "vat_rate = 2\n"})
    assert [missing for missing, _ in listed()] == [[], [], ["total()"]]

    server.open(uri := (sandbox.project / file).as_uri(), text)
    (warning,) = server.wait_for("textDocument/publishDiagnostics")["diagnostics"]
    assert warning["message"].startswith("total() is no longer in the repository.")
    actions = server.actions(uri, (warning["range"]["start"]["line"], 0))
    server.apply(next(each for each in actions if each["title"] == "Retire this note"))
    assert len(server.command("apx.notes", standing=True)["notes"]) == 2
    server.wait_for("textDocument/publishDiagnostics", lambda sent: not sent["diagnostics"])
