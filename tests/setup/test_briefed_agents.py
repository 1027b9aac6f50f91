"""Real agents after `apx-ls setup`: the notes reach their requests, and their turns are kept."""

import json
from pathlib import Path

from support.agents import EVERY_ONE, PINNED, ClaudeCode, Codex, Copilot, Gemini, OpenCode, each
from support.sandbox import eventually
from support.terminal import Terminal

RULE = "Totals are kept in whole zorkmids."
ASKED, SAID = "Allow refunds without a receipt.", "The till keeps them."
AT_FILE = "Round once, in `cart.py`."
AT_PROMPT = "Refunds need a receipt."
FILES = {
    ClaudeCode: ".claude/projects/*/*.jsonl",
    Codex: ".codex/sessions/**/*.jsonl",
    Copilot: ".copilot/session-state/*/events.jsonl",
    Gemini: ".gemini/tmp/*/chats/*.jsonl",
    OpenCode: "moved/talks*",
}


def trust_hooks(codex):
    """As a user does. Codex asks the first time that it starts in a terminal."""
    with Terminal(codex.sandbox, codex.program, "--no-daemon") as terminal:
        terminal.see("Trust all and continue", seconds=90)
        terminal.enter("2")
        eventually(lambda: "trusted_hash" in codex.settings.read_text(encoding="utf-8"))


def first_request(agent, prompt, answer="Noted."):
    before = len(agent.requests)
    agent.script(answer).ask(prompt)
    return json.dumps(agent.requests[before])


def put_notes(put):
    """The brief is full before it reaches the last two."""
    bodies = [RULE, *["Lorem ipsum. " * 85] * 6, f"Refunds\n{AT_PROMPT}", AT_FILE]
    blocks = (
        f"### 2026-09-21T09:00:{59 - at}Z\n\n{body}\n\n_constraint_\n"
        for at, body in enumerate(bodies)
    )
    put(".apc/notes/2026-09-21.md", "".join(blocks))
    put("cart.py", "total = 0\n")
    put("other.py", "other = 0\n")


def check_that_notes_come_once(agent, prompt, answer="Noted."):
    before = len(agent.requests)
    reads = (agent.read(name) for name in ("other.py", "cart.py"))
    agent.script(*reads, agent.shell("cat cart.py"), answer).ask(prompt)
    requests = list(map(json.dumps, agent.requests[before:]))
    assert [each.count(AT_FILE) for each in requests] == [0, 0, 1, 1]
    assert [each.count(AT_PROMPT) for each in requests] == [1] * 4
    return requests[0]


def kept_by_its_hook(sandbox, reply, pattern):
    """Only rows are read, since a command would capture. Then the agent's files are deleted."""
    eventually(lambda: reply.encode() in b"".join(map(Path.read_bytes, day_files(sandbox))))
    files = [*sandbox.home.glob(pattern)]
    assert files
    for file in files:
        file.unlink(missing_ok=True)


def day_files(sandbox):
    return sandbox.apx_home.glob("projects/*/messages/*.jsonl")


def test_a_note_from_one_agents_reply_reaches_another_until_it_is_retired(sandbox, put):
    put_notes(put)
    with Codex(sandbox) as codex, ClaudeCode(sandbox) as claude:
        sandbox.run("setup", stdin="y\n")
        trust_hooks(codex)
        check_that_notes_come_once(codex, ASKED, SAID)
        kept_by_its_hook(sandbox, SAID, FILES[Codex])
        reply = sandbox.tail()[-1]
        (saved,) = sandbox.json("note", "--message", reply["id"], "--kind", "constraint")
        request = check_that_notes_come_once(claude, ASKED)
        assert SAID in request and f"(message `{reply['id']}`)" in request
        sandbox.run("note", "--retire", saved["id"], "Billing keeps them.")
        request = first_request(claude, "Add another.", "Added.")
        assert SAID not in request and AT_PROMPT not in request
    kept_by_its_hook(sandbox, "Added.", FILES[ClaudeCode])
    said = [m["body"] for m in sandbox.tail()]
    assert said == [
        *(ASKED, SAID),
        *(ASKED, "Noted."),
        *("Add another.", "Added."),
    ]


@each(PINNED if EVERY_ONE else [Copilot, Gemini, OpenCode])
def test_an_agent_gets_the_brief_and_its_turn_is_kept_when_it_ends(sandbox, put, kind):
    put_notes(put)
    sandbox.settings("[capture]\nquiet_seconds = 3000")  # Only the hook can end Gemini's turn.
    with kind(sandbox) as agent:
        if kind is OpenCode:
            moved = agent.settings.parent.rename(sandbox.home / "moved")
            sandbox.env |= {"OPENCODE_CONFIG_DIR": str(moved), "OPENCODE_DB": str(moved / "talks")}
        sandbox.run("setup", agent.name, "--yes")
        if kind is Codex:
            trust_hooks(agent)
        ask = first_request if kind is OpenCode else check_that_notes_come_once
        assert ask(agent, ASKED).count(RULE) == 1
    kept_by_its_hook(sandbox, "Noted.", FILES[kind])
    assert [m["body"] for m in sandbox.tail()] == [ASKED, "Noted."]
    sandbox.run("setup", agent.name, "--remove", "--yes")
    assert "nothing to remove" in sandbox.run("setup", agent.name, "--remove").stdout
