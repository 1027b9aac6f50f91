"""Real agents' edits and here-documents, from their own files to blame and diffs."""

from support.agents import EVERY_ONE, PINNED, ClaudeCode, Codex, each
from support.repository import Repository

BEFORE = "def total(items):\n    return sum(items)\n"
AFTER = "def total(items):\n    return sum(items) * TAX_RATE\n"


@each(PINNED if EVERY_ONE else [ClaudeCode, Codex])
def test_from_their_files_to_lines_commits_and_diffs(inside, ask, kind):
    repository = Repository(inside)
    repository.commit({"cart.py": BEFORE}, at="2026-01-01T09:00:00Z")
    inside.settings("[capture]\nquiet_seconds = 0.001")
    with kind(inside) as agent:
        agent.script(
            agent.read("cart.py"),
            agent.edit("cart.py", BEFORE.split("\n")[1], AFTER.split("\n")[1]),
            agent.shell("cat > rates.py <<'EOF'\nTAX_RATE = 1.21\nEOF"),
            "Taxed.",
        )
        agent.ask("Add tax")
    inside.run("capture")
    repository.commit({})
    mine, theirs = ask("apx.lines", path="cart.py").data["lines"]
    [rate] = ask("apx.lines", path="rates.py").data["lines"]
    assert mine["message"] is None and theirs["message"] == rate["message"] is not None
    commit = ask("apx.commit", revision="HEAD").data
    assert (commit["sessions"], commit["agentLines"]) == ([theirs["session"]], 2)
    files = ask("apx.diff", message=theirs["message"], sides=True).data["files"]
    sides = [(file["before"], file["after"]) for file in files]
    assert sides == [(BEFORE, AFTER), ("", "TAX_RATE = 1.21\n")]
