import pytest

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.recording import record
from apx_ls.errors import ApxError
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn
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
    _, fee, _, tax = (message["id"] for message in result.data["messages"])
    assert (
        result.page().text
        == ask("apx.commit", revision="work").page().text
        == (
            "# What made `main..work`: 2 commits\n\n"
            "Agents wrote 5 of 6 added lines (83%), in 2 conversations.\n\n"
            "Checks after the last recorded edit of code, "
            "though lines of unknown origin may be newer:\n"
            "- ✓ `pytest -q` passed\n- ✗ `npm run lint` failed\n\n"
            f"## Add a fee, with \\[redacted GitHub token\\] · codex"
            f" · 2026-03-02 · 3 lines · `{fee}`\n\n"
            "- You: “Add a fee, with \\[redacted GitHub token\\]”\n- Files: `b.py`\n\n"
            f"## tax · codex · 2026-03-02 · 2 lines · `{tax}`\n\n"
            "- You: “tax”\n- codex: “Done: tax”\n- Files: `a.py`\n\n"
            "---\n\n- Of unknown origin, 1 line: `b.py:4`\n\n"
            "_This is a summary._\n"
        )
    )
    story.git("merge", "-q", "--no-edit", "work", at=story.later())
    assert made(ask, "HEAD") == made(ask, "work") == made(ask, "main") == (["fee", "tax"], 5, 6)


def test_a_large_range_fits_a_screen(story, ask):
    base = story.commit({"README": "A shop\n"})
    for number in range(7):
        text = "".join(f"RATE_OF_ZONE_{number}_{row} = {row}\n" for row in range(9 - number))
        prompt = f"Zone {number} needs `rates` of its own, because @ops bills *it* apart. " * 3
        checks = [shell(f"pytest -k zone{each}") for each in range(5)]
        story.turn(prompt, write(f"z{number}.py", text), *checks, session=f"zone{number}")
        story.commit({f"z{number}.py": text})
    short, full = (ask("apx.commit", revision=f"{base}..", full=it).page() for it in (False, True))
    assert len(short.text.splitlines()) <= 40
    assert "- You: “Zone 0 needs `rates` of its own, because `@ops` bills \\*it\\*" in short.text
    assert (
        "- 3 smaller conversations: 12 lines" in short.text and "(3 of 5; 0 failed)" in short.text
    )
    assert (full.text.count("\n## "), full.text.count(" passed")) == (7, 5)


@pytest.mark.parametrize(
    ("steps", "counts"),
    [
        ([shell("git checkout -b tax"), shell("pytest")], True),
        ([shell("pytest"), shell("sed -i /^import/d a.py")], False),
        ([shell("pytest"), edit("a.py", "x = 1\n", "")], False),
        ([shell("git switch other"), shell("pytest")], False),
        ([shell("git stash"), shell("pytest"), shell("git stash pop")], False),
        ([shell("git stash"), shell("git stash pop"), shell("pytest")], True),
        ([shell("cd ../other && pytest")], False),
        ([shell("pytest"), write("PLAN.md", "- [x] Add the tax to each order\n")], True),
        ([shell("pytest"), shell("git commit -am 'Add the sales tax' && git pull")], True),
        ([shell("pytest"), shell("git pull && git commit -am 'Add the sales tax'")], False),
    ],
)
def test_a_check_counts_only_on_this_code(story, ask, steps, counts):
    story.turn("tax", write("a.py", TAX), *steps)
    files = {"a.py": TAX, "PLAN.md": "- [x] Add the tax to each order\n"}
    checks = ask("apx.commit", revision=story.commit(files, "Add the sales tax")).data["checks"]
    assert [check["command"] for check in checks] == ["pytest"] * counts


def test_a_check_passes_only_where_its_result_shows(story, ask):
    passes = {"npm run check": True, "just ci | tail": None, "npm run lint || true": None}
    story.turn("tax", write("a.py", TAX), *map(shell, [*passes, "npm ci", "npm start"]))
    checks = ask("apx.commit", revision=story.commit({"a.py": TAX})).data["checks"]
    assert {check["command"]: check["passed"] for check in checks} == passes


def test_no_check_from_a_chance_match_or_before_a_persons_commit(story, ask, sandbox):
    base = story.commit({"README": "A shop\n"})
    story.turn("tax", write("a.py", TAX), shell("pytest"))
    assert ask("apx.commit", revision=story.commit({"a.py": TAX})).data["checks"]
    indented = ask("apx.commit", revision=story.commit({"a.py": TAX.replace("    ", "\t")})).data
    assert (indented["agentLines"], indented["checks"]) == (1, [])
    story.commit({"a.py": TAX + FEE})
    assert not ask("apx.commit", revision=f"{base}..").data["checks"]
    for branch, step in (("fee", write("c.py", FEE)), ("other", shell("pytest"))):
        turn = Turn(prompt="go", reply="ok", session="fee", branch=branch, trace=[step])
        turn.time = clock.parse(story.later())
        record(Log(open_project(sandbox.project)), turn, 1000)
    switched = ask("apx.commit", revision=story.commit({"c.py": FEE})).data
    assert (switched["agentLines"], switched["checks"]) == (3, [])
    story.turn("other work", edit("b.py", "", "LIMIT_OF_ITEMS = 99\n"), shell("pytest"))
    chance = ask("apx.commit", revision=story.commit({"b.py": f"LIMIT_OF_ITEMS = 99\n{FEE}"})).data
    assert (chance["agentLines"], chance["checks"]) == (1, [])


def test_the_page_masks_a_password_that_only_a_command_gives_away(story, ask):
    story.turn(f"Log in with {PASSWORD}", shell(f"mongosh -p {PASSWORD}"), write("a.py", TAX))
    story.commit({"a.py": TAX})
    text = ask("apx.commit", revision="HEAD").page().text
    assert "“Log in with \\[redacted" in text and PASSWORD not in text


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
