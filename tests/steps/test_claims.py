"""Each rule for unbacked claims, on the examples that it was written from."""

import orjson
import pytest

from apx_ls.apc.project import open_project
from apx_ls.capture.recording import record
from apx_ls.log.assembling import parse_row
from apx_ls.log.message import Span
from apx_ls.log.project_log import Log
from apx_ls.log.turn import Turn
from apx_ls.steps.claims import Unbacked, suspect_claims


def judged(reply, trace):
    row = {"ts": "2026-09-21T09:00:00Z", "channel": "runtime", "type": "agent", "author": "codex"}
    row |= {"body": reply, "meta": {} if trace is None else {"trace": trace}}
    suspects = suspect_claims(parse_row(orjson.dumps(row), Span(0, 0, 0)))
    return next((found for _, found in suspects), None)


def ran(command, code=0, output=""):
    result = {"stdout": output, "exit_code": code}
    return {"tool": "shell", "args": {"command": command}, "result": result}


EDIT = {"tool": "edit_file", "args": {"path": "a.py", "search": "1", "replace": "2"}}
DENIED = ran("pytest") | {"status": "denied"}
FAILED = ran("pytest -q", 1)

CLAIMS = """\
Tests pass.
All 42 tests are passing now.
Fixed and verified.
I fixed the crash when the cart is empty, and the test suite is green.
I added a guard and all tests pass.
**Tests:** 18/18 passed
- Tests ✅
`npm test` passes, so you can merge when you like.
All tests pass — let me know if you want more.
I ran the suite and everything passed.
The tests in tests/test_cart.py now pass.
I've verified the fix.
I patched the parser and tested it locally.
The build succeeds.
It compiles without errors.
Lint is clean.
- ✅ Unit tests (8/8)
mypy reports no issues.
Fixed the failing test; all tests pass.
"""
NO_CLAIMS = """\
The tests should pass now.
I haven't run the tests, but tests pass on this kind of change.
The tests do not pass.
Not all tests pass.
Make sure the tests pass before merging.
If the tests pass, merge it.
Once the build succeeds, deploy.
Do the tests pass?
Next I will check that the tests pass.
You said the tests pass.
Glad the tests pass now!
The reviewer wrote "all tests pass".
The test passes a mock to the client.
The test passes because the mock returns nothing.
The build passes environment variables to Docker.
The pipeline deploys after the build succeeds.
The types are clean and readable.
I plan to split it, add cases, and then confirm the tests pass.
The only rule is that the build is green.
A green build is required, and a test passes when it raises nothing.
The token is verified by the gateway.
I verified it by reading the code.
As I said earlier, the tests pass.
The log you pasted is fine. All 12 tests passed.
Acceptance criteria:\\n- All tests pass
- [ ] Tests pass
> All tests pass
```\\nAll tests pass\\n```
Here is a commit message:\\n\\nFix rounding. All tests pass.
"""


@pytest.mark.parametrize("reply", CLAIMS.splitlines())
def test_a_claim_is_unbacked_when_no_tool_ran(reply):
    assert judged(f"Done.\n{reply}\nThanks.", []) == Unbacked(
        reply, "This claims checked work, but no tool ran in this turn.", None
    )
    assert judged(reply, None) is None
    assert judged(reply, [EDIT]) is None


@pytest.mark.parametrize("reply", NO_CLAIMS.splitlines())
def test_denials_plans_quotes_and_other_senses_are_no_claims(reply):
    assert judged(reply.replace("\\n", "\n"), []) is None


@pytest.mark.parametrize(
    ("reply", "trace", "step"),
    [
        ("Tests pass.", [FAILED], 0),
        ("The test suite passes. The total remains an integer.", [FAILED], 0),
        ("Tests are passing. No remaining issues.", [FAILED], 0),
        ("All tests pass. The failing test is fixed.", [FAILED], 0),
        ("Your tests pass now.", [FAILED], 0),
        ("The cart tests pass. Two issues remain.", [FAILED], None),
        ("The cart tests pass. Tax remains a problem.", [FAILED], None),
        ("The cart tests pass. The failing tax test is not fixed.", [FAILED], None),
        ("Tests pass.", [ran("pytest"), EDIT, FAILED, EDIT, ran("git diff")], 2),
        ("Tests pass.", [FAILED, ran("ruff check tests")], 0),
        ("Tests pass.", [ran("cd web && CI=1 npm test 2>&1", 1)], 0),
        ("Tests pass.", [ran("pytest | tail -3", 0, "2 failed, 9 passed")], 0),
        ("Tests pass.", [EDIT, DENIED], 1),
        ("Tests pass.", [ran("pytest") | {"unknown": True}], None),
        ("Tests pass.", [ran("pytest", 0, "2 failed, 9 passed") | {"unknown": True}], 0),
        ("Tests pass, but lint fails.", [FAILED, ran("eslint .", 1)], 0),
        ("Tests pass and the build is green.", [ran("npm test"), ran("npm run build", 2)], 1),
        ("Fixed and verified.", [EDIT, FAILED], 1),
        ("Fixed and verified.", [EDIT, ran("python repro.py", 1)], 1),
        ("Tests pass.", [ran("mise run fmt && mise run lint && mise run test:ci", 1)], 0),
        ("Tests pass.", [FAILED, ran('git commit -m "Fix a; b\nrun c" && gh pr create')], 0),
        (
            "Tests pass.",
            [FAILED, ran("git commit -F - <<EOF\nrun\nEOF"), {"tool": "TaskUpdate"}],
            0,
        ),
        ("Tests pass.", [ran(r'powershell.exe -NoProfile -Command "npm.cmd test"', 1)], 0),
        ("Tests pass.", [ran(r"$env:CI='1'; Set-Location web; & .\gradlew.bat test", 1)], 0),
        ("Tests pass.", [ran(r"cmd /c .venv\Scripts\pytest.exe", 1)], 0),
        ("Tests pass.", [ran("Invoke-Pester | Select-Object -Last 5", 0, "2 failed")], 0),
        ("Tests pass.", [FAILED, ran("cat > a.py <<EOF\nx = 1\nEOF\npytest")], None),
        ("Tests pass.", [ran("pytest"), ran("ruff check && pytest", 1, "Found 1 error.")], None),
        ("CI is green.", [ran("gh pr checks 7", 8, "test pass\nreview pending")], None),
        ("Tests pass.", [FAILED, EDIT, ran("pytest -q")], None),
        ("Tests pass.", [FAILED, EDIT, ran("./scripts/ci")], None),
        ("Tests pass.", [FAILED, {"tool": "Task", "args": {}}], None),
        ("Tests pass.", [ran("pytest"), ran("git push", 1), DENIED], None),
        ("Tests pass.", [ran("pytest"), ran("grep -r TODO tests", 1)], None),
        ("Tests pass.", [ran("pytest && ruff check", 1, "9 passed\nFound 1 error.")], None),
        ("Tests pass.", [ran("yarn jest"), ran("npm view jest", 1), ran("curl a/test", 7)], None),
        ("Tests pass.", [ran("pytest | grep FAILED", 1)], None),
        ("Tests pass.", [ran("pytest"), ran("git stash && pytest", 1, "1 failed")], None),
        ("The cart tests pass. One other still fails.", [FAILED], None),
        ("It compiles cleanly.", [ran("cargo build", 101), EDIT, ran("cargo test")], None),
        ("I verified that bad input is rejected.", [ran("./shop --bad", 2)], None),
        ("Fixed and verified.", [ran("pytest"), ran("ruff check", 1)], None),
    ],
)
def test_the_last_run_of_the_claimed_check_decides(reply, trace, step):
    found = judged(reply, trace)
    assert (found.step if found else None) == step
    assert (found is None) == (step is None)


def test_search_finds_unbacked_replies_with_and_without_the_index(sandbox):
    sandbox.log(
        {"prompt": "All tests pass.", "reply": "Tests pass (a).", "trace": [FAILED]},
        {"reply": "Tests pass (b).", "trace": [ran("pytest")]},
        {"reply": "Tests pass (c)."},
    )
    for _ in range(2):
        found = sandbox.json("messages", "search", "is:unbacked")
        assert [message["body"] for message in found] == ["Tests pass (a)."]
        sandbox.run("index")


def test_a_claim_is_judged_against_its_whole_conversation(sandbox):
    def turn(reply="Done.", *trace, prompt="Go on.", **more):
        return {"prompt": prompt, "reply": reply, "trace": list(trace), **more}

    conversations = {
        "recap": [turn("Done.", ran("pytest")), turn("Tests pass (recap).")],
        "pasted": [turn("Tests pass (pasted).", prompt="=== 12 passed in 0.3s")],
        "unrecorded": [turn(trace=None), turn("Tests pass (unrecorded).")],
        "run by hand": [turn("Red.", FAILED), turn("Tests pass (by hand).", prompt="Green now")],
        "never run": [turn("Done.", EDIT), turn("Tests pass (c).")],
        "failed before": [turn("Red.", FAILED), turn("Tests pass (b).")],
        "run later": [turn("Tests pass (a)."), turn("Done.", ran("pytest"))],
    }
    sandbox.log(*(t | {"session": name} for name, turns in conversations.items() for t in turns))
    for _ in range(2):
        found = [message["body"] for message in sandbox.json("messages", "search", "is:unbacked")]
        assert found == [f"Tests pass ({each})." for each in "abc"]
        sandbox.run("index")


@pytest.mark.parametrize(("code", "flagged"), [(0, 0), (1, 2)])
def test_a_subagents_run_backs_its_parents_claim(inside, code, flagged):
    log = Log(open_project(inside.project))
    for session, own in (("relayed", []), ("redone", [FAILED])):
        task = {"sender": "codex", "agent": "tester", "session": f"{session}/1"}
        for turn in (
            Turn(prompt="Fix it.", session=session, key=session),
            Turn(
                prompt="Run.",
                reply="Ran.",
                trace=[ran("pytest", code)],
                parent_session=session,
                **task,
            ),
            Turn(reply="Tests pass.", trace=own, key=session),
        ):
            record(log, turn, 10_000)
    assert len(inside.json("messages", "search", "is:unbacked")) == flagged
