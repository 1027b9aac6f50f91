"""`apx-ls setup AGENT`, and the notes arriving in real agents' requests."""

import json
import stat

from support.agents import EVERY_ONE, PINNED, ClaudeCode, Codex, Copilot, Gemini, OpenCode, each
from support.sandbox import eventually
from support.terminal import Terminal

RULE = "Totals are kept in whole zorkmids."


def trust_hooks(codex):
    """As a user does. Codex asks the first time that it starts in a terminal."""
    with Terminal(codex.sandbox, codex.program, "--no-daemon") as terminal:
        terminal.see("Trust all and continue", seconds=90)
        terminal.enter("2")
        eventually(lambda: "trusted_hash" in codex.settings.read_text(encoding="utf-8"))


def first_request(agent, prompt, *answers):
    before = len(agent.requests)
    agent.script(*answers, "Noted.").ask(prompt)
    return json.dumps(agent.requests[before])


def test_a_note_from_one_agents_reply_reaches_another_until_it_is_retired(sandbox):
    with Codex(sandbox) as codex, ClaudeCode(sandbox) as claude:
        sandbox.run("setup", "claude-code", stdin="y\n")
        codex.script(RULE).ask("How are totals kept?")
        sandbox.run("capture")
        reply = sandbox.tail()[-1]
        (saved,) = sandbox.json("note", "--message", reply["id"], "--kind", "constraint")
        assert RULE in first_request(claude, "Add a discount.")
        sandbox.run("note", "--retire", saved["id"], "Billing keeps them.")
        request = first_request(claude, "Add another.")
        assert "zorkmids" not in request and "project's notes, from" not in request
    sandbox.run("capture")
    said = [m["body"] for m in sandbox.tail() if m["type"] == "user"]
    assert said == ["How are totals kept?", "Add a discount.", "Add another."]


@each(PINNED if EVERY_ONE else [Copilot, Gemini, OpenCode])
def test_an_agent_gets_the_brief_and_it_is_not_logged_as_the_users_words(sandbox, put, kind):
    put(".apc/notes/2026-09-21.md", f"### 2026-09-21T09:00:00Z\n\n{RULE}\n")
    sandbox.settings("[capture]\nquiet_seconds = 0.001")
    with kind(sandbox) as agent:
        sandbox.run("setup", agent.name, "--yes")
        if kind is Codex:
            trust_hooks(agent)
        assert RULE in first_request(agent, "Add a discount.")
    sandbox.run("capture")
    assert [m["body"] for m in sandbox.tail()] == ["Add a discount.", "Noted."]
    sandbox.run("setup", agent.name, "--remove", "--yes")
    assert "nothing to remove" in sandbox.run("setup", agent.name, "--remove").stdout


def test_setup_shows_the_change_asks_and_can_undo_it(sandbox):
    saved = '\ufeff// Mine\r\n{\r\n\t"theme": "dark" // at night\r\n}\r\n'.encode()
    real, link = sandbox.folder / "dotfile.json", sandbox.home / ".gemini" / "settings.json"
    real.write_bytes(saved)
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    for answer in ("n\n", ""):
        refused = sandbox.run("setup", "gemini", stdin=answer, check=False)
        assert f"Change {link}:" in refused.stdout and " brief --hook gemini" in refused.stdout
        assert (refused.returncode, real.read_bytes()) == (1, saved) and "--yes" in refused.stderr
    sandbox.run("setup", "gemini", stdin="y\n")
    assert b'\r\n\t"mcpServers": {\r\n' in real.read_bytes()
    assert sandbox.run("setup", "gemini").stdout == "Gemini CLI is set up.\n"
    sandbox.run("setup", "gemini", "--remove", "--yes")
    assert (real.read_bytes(), link.is_symlink()) == (saved, True)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_one_damaged_file_stops_every_change(sandbox):
    (sandbox.home / ".claude.json").write_text('{"a":\n')
    done = sandbox.run("setup", "claude-code", "--yes", check=False)
    assert done.returncode == 1 and ".claude.json cannot be edited" in done.stderr
    assert not (sandbox.home / ".claude").exists()
