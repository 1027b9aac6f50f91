import pytest

from support.client import ResponseError, path_of
from support.rows import bodies

FIRST = "def total(items):\n    amount = sum(items)\n    log(amount)\n    return amount\n"


def turn(prompt, old, new, path="src/cart.py", **step):
    edit = {"tool": "Edit", "edits": [{"path": path, "old": old, "new": new}], **step}
    return {"prompt": prompt, "reply": f"did {prompt}", "runtime": "codex", "trace": [edit]}


@pytest.fixture
def cart(sandbox):
    (sandbox.project / "src").mkdir()
    return sandbox.project / "src" / "cart.py"


def test_a_line_leads_to_the_prompt_that_asked_for_it(server, sandbox, cart):
    final = (
        "# A person's comment\r\nimport math\r\n\r\ndef total(items):\r\n"
        "    amount = sum(items) - discount(items)\r\n    log(amount)\r\n    return amount\r\n"
        "def tax(amount):\r\n    log(amount)\r\n    rate = 0.2\r\n    return None\r\n"
    )
    sandbox.log(
        turn("create", "", FIRST, path=str(cart)),
        turn("discount", "sum(items)", "sum(items) - discount(items)"),
        turn("tax", "return amount", "return amount\ndef tax(amount):\n    log(amount)"),
        turn("denied", "x", "    rate = 0.2", status="denied"),
        turn("failed", "x", "import math", result={"error": "no match"}),
        turn("elsewhere", "x", "import math", path="lib/src/cart.py"),
    )
    cart.write_bytes(final.encode())

    def asked(line, **more):
        result = server.command("apx.fileHistory", path="src/cart.py", line=line, **more)
        return bodies(result["messages"])[:1] or result["explanation"]

    assert [asked(line) for line in (4, 5, 6, 7, 8, 9)] == [
        [prompt] for prompt in ("create", "discount", "create", "create", "tax", "tax")
    ]
    assert asked(1) == asked(2) == asked(10) == "No recorded edit matches this line."
    assert "too common" in asked(11) and "too common" in asked(3)
    assert asked(40, text="def tax(amount):") == ["tax"]
    assert bodies(sandbox.json("blame", "cart.py:8", cwd=cart.parent)) == ["tax", "did tax"]


def test_rewriting_a_whole_file_takes_no_credit_for_older_lines(sandbox, cart):
    rewritten = FIRST + "LIMIT = 99\n"
    sandbox.log(turn("log", "pass", "log(amount)"), turn("rewrite", "", rewritten))
    cart.write_text(rewritten)
    assert bodies(sandbox.json("blame", "src/cart.py:3"))[0] == "log"
    assert bodies(sandbox.json("blame", "src/cart.py:5"))[0] == "rewrite"


def test_a_files_history_lists_changes_then_reads(server, sandbox, cart):
    def using(prompt, tool, **args):
        return {"prompt": prompt, "reply": "ok", "trace": [{"tool": tool, "args": args}]}

    cart.write_text(FIRST)
    sandbox.log(
        using("written", "write_file", path="./src/cart.py", content=FIRST),
        using("edited", "edit_file", path="src/cart.py", search="a", replace="b"),
        using("read", "read_file", path="src/cart.py"),
        using("ran", "run_shell", command="python ./src/cart.py | wc"),
        using("namesake", "read_file", path="old/src/cart.py"),
    )
    result = server.command("apx.fileHistory", "src/cart.py")
    assert bodies(result["messages"])[::2] == ["edited", "written", "ran", "read"]
    assert "2 turns that changed it" in path_of(result["uri"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("field", "arguments"),
    [
        ("path", {"path": "../outside.py"}),
        ("path", {"path": "gone.py", "line": 1}),
        ("line", {"path": "src/cart.py", "line": 5}),
    ],
)
def test_bad_places(server, cart, field, arguments):
    cart.write_text(FIRST)
    with pytest.raises(ResponseError, match=f"^{field}: "):
        server.command("apx.fileHistory", **arguments)


def test_blame_does_not_guess(server, sandbox, cart):
    sandbox.log(
        turn("limit", "x", "timeout_seconds = 30"), turn("call", "a()", "a()\nflush(queue)")
    )
    cart.write_text("retry_timeout_seconds = 300\na()\nflush(queue)\nb()\nflush(queue)\n")
    assert server.command("apx.fileHistory", path=cart.as_uri(), line=3)["messages"] != []
    assert server.command("apx.fileHistory", path="src/cart.py", line=1)["messages"] == []
    unsaved = server.command("apx.fileHistory", path="src/cart.py", line=6, text="flush(queue)")
    assert "too common" in unsaved["explanation"]
