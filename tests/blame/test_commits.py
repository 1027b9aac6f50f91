import pytest

from apx_ls.errors import ApxError
from support.secrets import GITHUB_TOKEN, PASSWORD
from support.story import edit, shell, write

TAX = "def tax(amount):\n    return amount * TAX_RATE\n"
FEE = "def fee(order):\n    weight = order.weight\n    return weight * FEE_PER_KILO\n"


def made(ask, revision):
    data = ask("apx.commit", revision=revision).data
    return data["sessions"], data["agentLines"], data["lines"]


def test_a_branch_reads_as_a_pull_request(story, ask):
    story.commit({"a.py": "import math\n"})
    story.git("switch", "-qc", "work")
    story.turn("tax", edit("a.py", "", TAX), shell("mypy ."))
    first = story.commit({"a.py": f"import math\n{TAX}"})
    failing = shell("pytest -q", result={"exit_code": 1})
    steps = shell("ruff check"), write("b.py", FEE), failing, shell("ls"), shell("pytest -q")
    story.turn(f"Add a fee, with {GITHUB_TOKEN}", *steps, session="fee")
    story.turn("lint it", shell("npm run lint", status="failed"), session="fee")
    story.commit({"b.py": f"{FEE}# by hand\n"})
    story.turn("afterwards", shell("cargo build"), session="fee")
    story.git("switch", "-q", "main")
    story.commit({"c.py": "elsewhere = True\n"})

    assert made(ask, first[:7]) == (["tax"], 2, 2)
    assert made(ask, "main..work") == made(ask, "main...work") == (["fee", "tax"], 5, 6)
    assert made(ask, "HEAD") == made(ask, "work..") == made(ask, "HEAD~") == ([], 0, 1)
    assert made(ask, "main..main") == ([], 0, 0)
    result = ask("apx.commit", revision="main..work")
    fee, _, tax, _ = (message["id"] for message in result.data["messages"])
    assert result.page().text == (
        "# What made `main..work`: 2 commits\n\n"
        "Agents wrote 5 of 6 added lines (83%), in 2 conversations.\n\n"
        f"## You → codex · 2026-03-02 · 3 lines · `{fee}`\n\n"
        "    Add a fee, with [redacted GitHub token]\n\n"
        f"## You → codex · 2026-03-02 · 2 lines · `{tax}`\n\n    tax\n\n"
        "---\n\n**Checks after the last edit**\n\n"
        "- ✓ `pytest -q` passed\n- ✗ `npm run lint` failed\n"
    )
    story.git("merge", "-q", "--no-edit", "work", at=story.later())
    assert made(ask, "HEAD") == (["fee", "tax"], 5, 6)


def test_the_page_masks_a_password_that_only_a_command_gives_away(story, ask):
    story.turn(f"Log in with {PASSWORD}", shell(f"mongosh -p {PASSWORD}"), write("a.py", TAX))
    story.commit({"a.py": TAX})
    assert "    Log in with [redacted" in ask("apx.commit", revision="HEAD").page().text


def test_who_removed_moved_or_only_committed(story, ask):
    story.turn("create", write("a.py", TAX + FEE + "LIMIT_OF_ITEMS = 99\n"))
    story.commit({"a.py": TAX + FEE + "LIMIT_OF_ITEMS = 99\n"})
    story.turn("move", edit("a.py", TAX, ""), edit("a.py", FEE, FEE + TAX))
    assert made(ask, story.commit({"a.py": FEE + TAX + "LIMIT_OF_ITEMS = 99\n"})) == (
        ["move"],
        2,
        2,
    )
    story.turn("remove", edit("a.py", "LIMIT_OF_ITEMS = 99\n", ""))
    assert made(ask, story.commit({"a.py": FEE + TAX})) == (["remove"], 0, 0)
    subject = "Say what the shop is"
    story.turn("commit", shell(f"git add . && git commit -m \"$(cat <<'EOF'\n{subject}\nEOF\n)\""))
    story.turn("look", shell(f"git log --grep '{subject}' # commit"))
    assert made(ask, story.commit({"README": "A shop\n"}, subject)) == (["commit"], 0, 1)


def test_a_lead_is_marked_and_an_older_commit_of_the_same_subject_is_not_this_one(story, ask):
    subject, old = "Answer the review", "LIMIT_OF_ITEMS = 99\n"
    story.commit({"a.py": ""})
    story.turn("earlier", shell(f"git commit -m '{subject}'", time=story.time + 3_600_000))
    story.turn("elsewhere", edit("c.py", "", FEE))
    story.turn("nearby", edit("a.py", "", old), edit("b.py", "", FEE))
    result = ask("apx.commit", revision=story.commit({"a.py": FEE}, subject))
    assert [result.data[name] for name in ("sessions", "leads")] == [["nearby"], ["nearby"]]
    assert "No recorded turn is known" in result.page().text
    assert "only a lead" in result.page().text


def test_plain_answers(story, ask, sandbox):
    with pytest.raises(ApxError, match="not a git repository, or has no commit"):
        made(ask, "HEAD")
    story.commit({"a.py": TAX})
    head = story.commit({"logo.png": "\x89PNG\0"})
    assert made(ask, "HEAD") == ([], 0, 0)
    for revision in ("nowhere", "--output=x", "HEAD:a.py", "HEAD..--all", "^HEAD"):
        with pytest.raises(ApxError, match="revision: git knows no commit"):
            made(ask, revision)
    (sandbox.project / ".git/shallow").write_text(f"{head}\n")
    with pytest.raises(ApxError, match="shallow"):
        made(ask, "HEAD")
