"""Who wrote each line, through what people do with git."""

import shutil

import pytest

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import BadArgument
from support.story import ASKED, edit, reformatted_and_moved, shell, write

HEAD = "import math\n"
TAX = "def tax(amount):\n    return amount * TAX_RATE\n"
FEE = "def fee(order):\n    return order.weight * FEE_PER_KILO\n"


@pytest.fixture
def who(ask):
    """Each line's prompt, or None."""

    def who(path="a.py", **more):
        data = ask("apx.lines", path=path, **more).data
        turns = {name: turn["request"] for name, turn in data["turns"].items()}
        return [turns.get(line["message"]) for line in data["lines"]]

    return who


@pytest.fixture
def taxed(story):
    """A person's line, and then two of an agent's, not yet committed."""
    story.commit({"a.py": HEAD})
    story.turn("tax", edit("a.py", HEAD, HEAD + TAX))
    story.write({"a.py": HEAD + TAX})
    return story


def test_uncommitted_unsaved_and_committed(taxed, who, ask):
    first = taxed.git("rev-parse", "HEAD")
    assert who() == [None, "tax", "tax"]
    assert [line["commit"] for line in ask("apx.lines", path="a.py").data["lines"]] == [
        first,
        None,
        None,
    ]
    second = taxed.commit({})
    reply = ask("apx.tail").data["messages"][-1]
    assert ask("apx.lines", path="a.py", start=2, end=2).data["lines"] == [
        {"line": 2, "commit": second, "message": reply["id"], "session": "tax"}
    ]
    unsaved = f"\ufeff# mine\n{HEAD}{TAX}".replace("TAX_RATE", "0.2").replace("\n", "\r\n")
    assert who(text=unsaved) == [None, None, "tax", None]
    assert taxed.git("status", "--porcelain") == ""


def test_an_edit_after_the_commit_is_never_the_answer(story, who):
    story.commit({"a.py": TAX})
    story.turn("again", edit("a.py", "x = 1", TAX))
    story.turn("whole", write("a.py", TAX + FEE))
    story.write({"a.py": TAX + FEE})
    assert who() == [None, None, "whole", "whole"]


def test_a_turn_may_commit_before_it_ends(story, ask, who):
    began = story.later()
    ask("apx.log", prompt="long", session="s", key="k", ts=began, runtime="codex")
    story.commit({"a.py": TAX + FEE})
    late = edit("a.py", "", FEE, time=clock.parse(story.later()))
    ask("apx.log", reply="ok", key="k", ts=story.later(), trace=[edit("a.py", "", TAX), late])
    assert who() == ["long", "long", None, None]


def test_a_rename_committed_or_not(taxed, who):
    taxed.commit({})
    taxed.write({"a.py": None, "b.py": HEAD + TAX})
    assert who("b.py") == [None, "tax", "tax"]
    taxed.commit({})
    taxed.turn("fee", edit("b.py", TAX, TAX + FEE), shell("git mv b.py 'lib/c d.py'"))
    taxed.commit({"b.py": None, "lib/c d.py": HEAD + TAX + FEE})
    assert who("lib/c d.py") == [None, "tax", "tax", "fee", "fee"]


def test_reformatted_and_moved_to_another_file(inside, who):
    reformatted_and_moved(inside)
    assert who("offers.py") == [None, *[ASKED] * 4]


def test_a_move_keeps_the_author_even_when_an_agent_makes_it(taxed, who):
    taxed.commit({"a.py": HEAD + TAX + FEE})
    taxed.turn("sort", edit("a.py", TAX, ""), edit("a.py", FEE, FEE + TAX))
    taxed.commit({"a.py": HEAD + FEE + TAX})
    assert who() == [None, None, None, "tax", "tax"]


def test_a_formatter_gives_no_persons_line_to_an_agent(story, who):
    story.commit({"a.js": "const mine = {colour: 'red'}\n"})
    written = "const mine = {colour: 'red'}\nconst price = items.map(x => x.cost).reduce(add, 0)\n"
    story.turn("price", write("a.js", written))
    story.commit({"a.js": written})
    chain = "const price = items\n  .map((x) => x.cost)\n  .reduce(add, 0);\n"
    story.commit({"a.js": f'const mine = {{ colour: "red" }};\n{chain}'})
    assert who("a.js") == [None, "price", "price", "price"]


def test_a_rewrapped_comment_and_sorted_imports(story, who):
    words = "Prices are kept in cents, since floats would lose a cent in a large order."
    mine = "# The accountant wants every rate to be listed in the yearly report.\n"
    story.commit({"a.py": mine})
    written = f"{mine}from money import Rate, Cents, rounded\n# {words}\n"
    story.turn("cents", write("a.py", written))
    story.commit({"a.py": written})
    wrapped = f"{mine}from money import (\n  Cents,\n  Rate,\n  rounded,\n)\n# {words}\n"
    story.commit({"a.py": wrapped.replace(" in the", "\n# in the").replace(" order", "\n# order")})
    assert who() == [None, None, *["cents"] * 7]


def test_a_revert_of_a_revert(taxed, who):
    taxed.commit({})
    for _ in range(2):
        taxed.git("revert", "--no-edit", "HEAD", at=taxed.later())
    assert who() == [None, "tax", "tax"]


def test_stock_lines_alone_prove_nothing(story, who):
    stock = "    log.warning(error)\n    raise RetryLater(error)\n"
    story.commit({"a.py": f"def load():\n{stock}"})
    story.turn("on another branch", edit("a.py", "", FEE + stock + TAX))
    story.commit({"a.py": f"def load():\n{stock}def save():\n{stock}"})
    assert who() == [None] * 6


def test_a_clone_that_lacks_an_old_version_keeps_its_dates(story, who, sandbox):
    story.commit({"gone.py": FEE})
    story.commit({"gone.py": None, "b.py": TAX + HEAD})
    story.turn("later still", edit("b.py", "", TAX))
    blob = story.git("rev-parse", "HEAD~:gone.py")
    (lacking := sandbox.project / ".git/objects" / blob[:2] / blob[2:]).chmod(0o600)
    lacking.unlink()
    assert who("b.py") == [None] * 3


def test_a_file_in_a_legacy_encoding(story, ask, who, sandbox):
    text = "# 부가세를 계산한다\n" + TAX
    story.commit({"a.py": HEAD})
    story.turn("tax", edit("a.py", HEAD, HEAD + text))
    (sandbox.project / "a.py").write_bytes((HEAD + text).encode("cp949"))
    story.commit({})
    assert who() == [None, None, "tax", "tax"]
    for answer in (
        ask("apx.fileHistory", path="a.py", line=2),
        ask("apx.fileHistory", path="a.py"),
        ask("apx.lines", path="a.py", text=HEAD + text),
    ):
        assert "Line 2 is not UTF-8" in answer.page().text
    assert "`a.py:2`, not UTF-8" in ask("apx.commit", revision="HEAD").page().text


def test_an_edit_from_another_project(story, ask, who, sandbox):
    story.commit({"a.py": HEAD})
    (other := sandbox.folder / "other").mkdir()
    (other / ".git").mkdir()
    steps = [edit(str(sandbox.project / "a.py"), "", TAX), edit("a.py", "", FEE)]
    ask("apx.log", other, prompt="a private matter", reply="ok", ts=story.later(), trace=steps)
    story.commit({"a.py": HEAD + TAX + FEE})
    assert [bool(each) for each in who()] == [False, True, True, False, False]
    assert "a private matter" in ask("apx.fileHistory", path="a.py", line=2).page().text

    def over_mcp(name, **arguments):
        return (
            COMMANDS[name].run(Call(open_project(sandbox.project), confined=True), arguments).data
        )

    line = over_mcp("apx.fileHistory", path="a.py", line=2)
    assert line["explanation"] == "A conversation in another project wrote this line."
    rest = [over_mcp(name, path="a.py") for name in ("apx.fileHistory", "apx.lines")]
    assert "private" not in str([line, rest, over_mcp("apx.commit", revision="HEAD")])


def test_a_piece_of_a_wrapped_line_outlives_an_edit_to_another(story, who):
    story.turn(
        "send", write("a.py", "import mailer_client\nsend(recipient_list, subject_line, 3)\n")
    )
    story.turn("retry", edit("a.py", "    3,\n", "    retries_allowed,\n"))
    story.commit(
        {"a.py": "import mailer_client\nsend(\n    recipient_list,\n    retries_allowed,\n)\n"}
    )
    assert who()[2:4] == ["send", "retry"]


@pytest.mark.parametrize("how", ["rebase", "amend", "squash"])
def test_rewritten_history(story, who, how):
    story.commit({"a.py": HEAD})
    story.git("switch", "-qc", "work")
    story.turn("tax", edit("a.py", HEAD, HEAD + TAX))
    story.commit({"a.py": HEAD + TAX})
    story.turn("fee", edit("a.py", TAX, TAX + FEE))
    story.write({"a.py": HEAD + TAX + FEE})
    story.git("commit", "-qam", "Fee", *["--amend"] * (how == "amend"), at=story.later())
    story.git("switch", "-q", "main")
    story.commit({"other.py": "x = 1\n"})
    if how == "squash":
        story.git("merge", "-q", "--squash", "work")
        story.commit({})
    else:
        story.git("rebase", "-q", "main", "work", at=story.later())
    assert who() == [None, "tax", "tax", "fee", "fee"]


def test_a_rebase_gives_no_persons_line_to_a_later_whole_file_write(story, who):
    story.commit({"other.py": ""})
    story.git("switch", "-qc", "work")
    story.commit({"a.py": TAX})
    story.turn("fee", write("a.py", TAX + FEE))
    story.commit({"a.py": TAX + FEE})
    story.git("rebase", "-q", "--force-rebase", "main", at=story.later())
    assert who() == [None, None, "fee", "fee"]


def test_a_patchs_context_tells_repeated_lines_apart(story, ask, who):
    patch = (
        "*** Begin Patch\n*** Update File: a.py\n@@\n def fee(order):\n+    log()\n*** End Patch"
    )
    before = "def tax(order):\n    log()\ndef fee(order):\n"
    reply = story.turn("log", edit("a.py", "", "    log()\n", args={"input": patch}))
    story.commit({"a.py": f"{before}    log()\n"})
    assert who() == [None, None, None, "log"]
    assert ask("apx.diff", message=reply, sides=True).data["files"][0]["before"] == before


def test_brackets_and_blank_lines_go_with_their_neighbours(story, who):
    mine = "func mine() {\n\tby(hand)\n}\n"
    one, two = (
        f"\nfunc {name}() {{\n\tif err != nil {{\n\t\treturn err\n\t}}\n}}\n"
        for name in ("openCart", "closeCart")
    )
    story.turn("open", edit("a.go", mine, mine + one))
    story.turn("close", edit("a.go", "", two))
    story.commit({"a.go": mine + one + two})
    assert who("a.go") == [None] * 3 + ["open"] * 6 + ["close"] * 6


@pytest.mark.parametrize(
    "line",
    ["    return amount * TAX_RATE + 1", "    return amount", "    # return amount * TAX_RATE"],
)
def test_a_line_that_a_person_rewrote(story, who, line):
    story.commit({"a.py": "def tax(amount):\n    return the_old_way(amount)\n"})
    story.turn("tax", edit("a.py", "return the_old_way(amount)", "return amount * TAX_RATE"))
    story.commit({"a.py": f"def tax(amount):\n{line}\n"})
    assert who() == [None, None]


def test_a_line_that_a_person_retyped_or_copied(taxed, who):
    taxed.commit({})
    taxed.commit({"a.py": f"{HEAD}def tax(amount):\n"})
    taxed.commit({"a.py": HEAD + TAX})
    assert who() == [None, "tax", None]
    taxed.turn("fee", edit("a.py", TAX, TAX + FEE))
    taxed.commit({"a.py": HEAD + TAX + FEE})
    taxed.commit({"a.py": FEE + HEAD + TAX + FEE, "b.py": FEE})
    assert who()[:2] == who("b.py") == [None, None] and who()[-2:] == ["fee", "fee"]


def test_a_whole_file_write_owns_what_it_changed(story, who):
    hunk = {
        "path": "a.py",
        "old_start": 1,
        "new_start": 1,
        "lines": [" import math", "+import json"],
    }
    story.turn("json", write("a.py", f"{HEAD}import json\n") | {"hunks": [hunk]})
    story.turn("whole", write("a.py", f"{HEAD}import json\n{TAX}"))
    story.commit({"a.py": f"{HEAD}import json\n{TAX}"})
    assert who() == [None, "json", "whole", "whole"]


PATCH = "--- a/lib/a.py\n+++ b/lib/a.py\n@@ -1 +1,3 @@\n import math\n+" + TAX.replace(
    "\n ", "\n+ "
)


@pytest.mark.parametrize(
    "steps",
    [
        [shell(f"cat > lib/a.py <<'EOF'\n{HEAD}{TAX}EOF")],
        [shell(f"cd lib && cat <<EOF >> a.py\n{TAX}EOF\npytest", result={"exit_code": 1})],
        [shell(f'cat <<-"END" | tee -a ./lib/a.py >/dev/null\n\t{TAX}\tEND')],
        [
            shell(
                "echo 'def tax(amount):' >> a.py\n"
                "printf '%s\\n' '    return amount * TAX_RATE' >>a.py"
            )
        ],
        [shell(f"git apply <<'EOF'\n{PATCH}EOF")],
        [write("/tmp/tax.diff", PATCH), shell("patch -p1 < /tmp/tax.diff")],
        [write("/tmp/tax.txt", TAX), shell("cat /tmp/tax.txt >> lib/a.py")],
    ],
)
def test_shell_forms(story, who, steps):
    story.commit({"lib/a.py": HEAD})
    story.turn("shell", *steps)
    story.turn("denied", shell(f"cat >> lib/a.py <<EOF\n{FEE}EOF\nls", status="denied"))
    story.turn("failed", shell(f"cat >> lib/a.py <<EOF\n{FEE}EOF\n", status="failed"))
    story.turn("quoted", shell(f'echo "cat >> lib/a.py <<EOF\n{FEE}EOF\n"'))
    story.commit({"lib/a.py": HEAD + TAX + FEE})
    assert who("lib/a.py") == [None, "shell", "shell", None, None]


def test_a_project_in_a_subfolder_and_an_old_path_in_a_worktree(story, ask, who, sandbox):
    story.commit({"app/.apc/project.json": "{}", "app/a.py": HEAD})
    story.git("worktree", "add", "-q", sandbox.folder / "spike")
    app, there = sandbox.project / "app", str(sandbox.folder / "spike/app/a.py")
    ask("apx.log", app, prompt="tax", reply="ok", ts=story.later(), trace=[edit(there, "", TAX)])
    story.commit({"app/a.py": HEAD + TAX})
    story.commit({"app/a.py": None, "app/b.py": HEAD + TAX})
    assert who("b.py", project=app) == [None, "tax", "tax"]


def test_without_git_and_with_a_part_of_it(taxed, who, ask, sandbox, monkeypatch):
    def caveat():
        assert who() == [None, "tax", "tax"]
        return ask("apx.lines", path="a.py").data["caveat"]

    (sandbox.project / ".git/shallow").write_text(taxed.commit({}) + "\n")
    assert "shallow" in caveat()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(sandbox.home))
        assert "git is not installed" in caveat()
    shutil.rmtree(sandbox.project / ".git")
    assert caveat() is None


def test_a_hostile_configuration(taxed, who, ask, sandbox):
    taxed.commit({".gitattributes": "* diff=x filter=x\n"})
    trace = sandbox.folder / "ran"
    for name in ("diff.external", "diff.x.textconv", "filter.x.clean", "core.fsmonitor"):
        taxed.git("config", name, f"touch '{trace}'; cat")
    for name, value in (("diff.noprefix", "true"), ("color.ui", "always"), ("diff.context", "9")):
        taxed.git("config", name, value)
    assert who() == [None, "tax", "tax"]
    assert ask("apx.commit", revision="HEAD").data["agentLines"] == 2
    assert ask("apx.diff", session="tax").data["files"][0]["added"] == 2
    assert not trace.exists()


def test_what_was_forgotten_is_no_answer(taxed, who, sandbox):
    assert who() == [None, "tax", "tax"]
    sandbox.run("forget", "--session", "tax", "--yes")
    assert who() == [None, None, None]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"path": "logo.png"}, "path: logo.png is binary"),
        ({"path": "gone.py"}, "path: gone.py does not exist"),
        ({"path": "../a.py"}, "path: must be a file inside"),
        ({"path": "a.py", "text": "x\n" * 50_001}, "path: a.py has more than 50,000 lines"),
        ({"path": "a.py", "start": 2}, "start: must be between 1 and 1"),
        ({"path": "a.py", "start": 1, "end": 0}, "end: must be 1 or more"),
    ],
)
def test_bad_places(ask, put, arguments, problem):
    put("a.py", HEAD)
    put("logo.png", "\x89PNG\0\0")
    with pytest.raises(BadArgument, match=problem):
        ask("apx.lines", **arguments)
