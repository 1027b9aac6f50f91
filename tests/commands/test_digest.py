"""A period's work, in the result and in the view."""

import pytest
from capture.reading import capture, command
from capture.samples import Claude, write

from apx_ls import clock
from apx_ls.errors import BadArgument
from support.raw_client import position

WEEK = {"since": "2026-09-21", "until": "2026-09-27"}
TOKENS = {"input_tokens": 1_100_000, "cache_read_tokens": 1_000_000, "output_tokens": 10_000}
OPUS = {"runtime": "claude-code", "model": "claude-opus-4-5", "usage": TOKENS}  # $1.25 a turn.


def ran(command, output="", code=0):
    result = {"output": output, "exit_code": code}
    return {"tool": "Bash", "args": {"command": command}, "result": result}


def wrote(path):
    return {"tool": "write_file", "args": {"path": path, "content": "x"}}


def turn(session, day, prompt, **more):
    ts = f"2026-09-{day}T10:00:00Z"
    return {**OPUS, "session": session, "ts": ts, "prompt": prompt, "reply": "Done.", **more}


def text_of(server, view):
    return "\n".join(server.open(view["uri"]))


def log_a_week(sandbox):
    commits = [
        ran('git commit -m "Round once"', "[main 1234abc] Round once\n 1 file changed"),
        ran("git commit --amend --no-edit", "[main 5678def] Round once"),
        ran("git commit -q -m 'Test it'"),
        ran("git commit -m Nothing | tail -1", "no changes added"),
        ran("echo git commit", "[main 9999999] Forged"),
    ]
    edits = [wrote("cart.py"), wrote("/tmp/scratch"), ran("echo 21 > tax.txt")]
    sandbox.log(
        turn("cents", 19, "Fix the cents"),
        turn("cents", 21, "Go on", trace=[ran("pytest", "1 failed", 1)]),
        turn("cents", 22, "And commit", trace=edits + commits),
        turn("red", 23, "Speed it up", trace=[ran("pytest | tail", "2 failed, 1 passed")]),
        turn("red", 24, "Why?"),
        turn("stopped", 24, "## [x](y) `Rewrite`", status="cancelled"),
        turn("down", 25, "Ask", status="failed", runtime="codex", model="my-own"),
        turn("later", 27, "Begin", status="cancelled"),
        turn("later", 28, "End"),
    )


def test_a_week_is_the_same_from_the_log_and_from_the_index(inside, put):
    log_a_week(inside)
    put(
        ".apc/notes/2026-09-22.md",
        "## Cents\n_2026-09-22T09:00:00Z_\n\nRound once.\n\n_decision_\n",
    )
    put(".apc/notes/2026-09-01.md", "## Old\n_2026-09-01T09:00:00Z_\n\nToo early.\n")
    digest = command(inside, "apx.digest", **WEEK)
    inside.run("index")
    assert command(inside, "apx.digest", **WEEK) == digest
    totals, (project,) = digest["totals"], digest["projects"]
    assert (totals["sessions"], totals["turns"], totals["unfinished"]) == (5, 7, 3)
    tokens = {"input": 700_000, "cached": 7_000_000, "cacheWrite": 0, "output": 70_000}
    assert (totals["tokens"], totals["cost"], totals["unpriced"]) == (tokens, 7.5, ["my-own"])
    assert [(m["agent"], m["cost"]) for m in totals["models"]] == [
        ("claude-code", 7.5),
        ("codex", None),
    ]
    listed = {each["id"]: each for each in project["conversations"]}
    assert {name: each["outcome"] for name, each in listed.items()} == {
        "cents": "finished",
        "red": "failed check",
        "stopped": "stopped",
        "down": "failed",
        "later": "continued",
    }
    cents = listed["cents"]
    assert (cents["title"], cents["turns"], cents["cost"]) == ("Fix the cents", 2, 2.5)
    assert cents["files"] == ["cart.py", "tax.txt"]
    assert [tuple(c.values()) for c in cents["commits"]] == [
        ("5678def", "Round once"),
        (None, "Test it"),
    ]
    assert [note["title"] for note in project["notes"]] == ["Cents"]
    assert command(inside, "apx.digest", until="2026-09-27")["totals"] == totals
    assert command(inside, "apx.digest", **WEEK, agent="codex")["totals"]["sessions"] == 1
    costs = {each["id"]: each["cost"] for each in command(inside, "apx.sessions")["sessions"]}
    assert (costs["cents"], costs["down"]) == (3.75, None)

    inside.log(turn("red", 25, "Mend it", trace=[ran("pytest", "3 passed")]))
    command(inside, "apx.forget", session="stopped", confirm=True)
    inside.run("index")
    assert command(inside, "apx.digest", **WEEK)["totals"]["unfinished"] == 1
    for half, unfinished in (({"prompt": "Well?"}, 2), ({"reply": "Well."}, 1)):
        inside.log({"key": "k", "session": "slow", "ts": "2026-09-26T10:00:00Z", **half})
        scanned = command(inside, "apx.digest", **WEEK)
        inside.run("index")
        assert command(inside, "apx.digest", **WEEK) == scanned
        assert scanned["totals"]["unfinished"] == unfinished
    with pytest.raises(BadArgument, match="since: is after `until`"):
        command(inside, "apx.digest", since="2026-09-28", until="2026-09-27")


def test_subagents_count_for_their_parent_and_an_approved_plan_goes_on(inside):
    plan = "# Plan: Raise the tax\n\nIn one place."
    first = Claude(inside, "first")
    asked = [
        first.user("Plan it", gitBranch="tax"),
        first.calls("p", "ExitPlanMode", {"plan": plan}),
    ]
    refused = first.result("p", "The user doesn't want to proceed with this tool use.", error=True)
    write(first.path, [*asked, refused, first.user("[Request interrupted by user for tool use]")])
    capture(inside)
    assert command(inside, "apx.digest", since="2020-01-01")["totals"]["unfinished"] == 1

    second = Claude(inside, "second", start=next(first.times))
    opening = second.user(f"Implement the following plan:\n\n{plan}")
    edit = second.calls("e", "Edit", {"file_path": "tax.py", "old_string": "1", "new_string": "2"})
    inner = [second.user("Edit"), edit, second.result("e", "ok"), second.says("Edited.")]
    own = [row | {"isSidechain": True, "agentId": "a1"} for row in inner]
    write(second.path.with_suffix("") / "subagents" / "agent-a1.jsonl", own)
    write(second.path, [opening, second.says("Raised.")])
    capture(inside)
    (project,) = command(inside, "apx.digest", since="2020-01-01")["projects"]
    assert [
        (each["branch"], each["outcome"], each["turns"], each["files"], each["tokens"]["output"])
        for each in project["conversations"]
    ] == [(None, "finished", 1, ["tax.py"], 15), ("tax", "continued", 1, [], 5)]
    assert (
        command(inside, "apx.digest", since="2020-01-01", branch="TAX")["totals"]["sessions"] == 1
    )


def test_the_view_and_where_its_rows_lead(sandbox, server):
    log_a_week(sandbox)
    uri = server.command("apx.digest", **WEEK)["uri"]
    lines = text_of(server, {"uri": uri}).splitlines()
    assert [line.partition(" · `")[0].rstrip() for line in lines if "Last said" not in line] == [
        "# Digest · my café · 2026-09-21 to 2026-09-27",
        "",
        "5 conversations, 7 turns, 2 files, 2 commits, $7.50 + unpriced",
        "",
        "- Mon 09-21 ████████░░░░░░░░ 1 turn · $1.25",
        "- Tue 09-22 ████████░░░░░░░░ 1 turn · $1.25",
        "- Wed 09-23 ████████░░░░░░░░ 1 turn · $1.25",
        "- Thu 09-24 ████████████████ 2 turns · $2.50",
        "- Fri 09-25 ████████░░░░░░░░ 1 turn · no price",
        "- Sat 09-26 ░░░░░░░░░░░░░░░░",
        "- Sun 09-27 ████████░░░░░░░░ 1 turn · $1.25",
        "",
        "## Left unfinished",
        "- ✗ Ask · failed · 1 turn, no price",
        "- ✗ \\[x\\](y) Rewrite · stopped · 1 turn, $1.25",
        "- ✗ Speed it up · tests failed · 2 turns, $2.50",
        "",
        "## Conversations",
        "- → Begin · continued · 1 turn, $1.25",
        "- ✓ Fix the cents · 2 turns, 2 files, 2 commits, $2.50",
        "  - Changed `cart.py`, `tax.txt`",
        "  - Committed Test it, and 1 earlier",
        "",
        "## Tokens and cost",
        "- claude-code · claude-opus-4-5 · 600k in, 6.0M cached, 60k out · $7.50",
        "- codex · my-own · 100k in, 1.0M cached, 10k out · no price",
        "",
        "_Costs are estimates at list prices, not your bill._",
        "_To price my-own, add it under `[prices]` in apx-ls.toml._",
    ]
    lensed = {lens["range"]["start"]["line"] for lens in server.ask("codeLens", uri)}
    assert lensed == {2, 13, 15, 17}

    def follow(text):
        at = next(at for at, line in enumerate(lines) if text in line)
        return at, text_of(server, server.ask("definition", uri, position=position(at, 3)))

    row, conversation = follow("Speed it up")
    assert conversation.startswith("# Speed it up")
    assert follow("cart.py")[1].startswith("# Fix the cents")
    assert follow("Thu 09-24")[1].startswith("# Digest · my café · 2026-09-24\n\n2 conversations")
    titles = [action["title"] for action in server.actions(uri, (row, 0))]
    assert titles == ["Open conversation", "Resume conversation"]


def test_a_busy_week_says_what_it_leaves_out_and_leads_to_it(sandbox, server):
    busy = [turn(f"s{n}", 21 + n % 7, f"Task {n}", trace=[wrote("a")] * n) for n in range(40)]
    sandbox.log(*busy, *(turn(f"x{n}", 22, f"Halt {n}", status="cancelled") for n in range(9)))
    uri = server.command("apx.digest", **WEEK)["uri"]
    text = text_of(server, {"uri": uri})
    assert text.count("\n") < 50 and "Task 39" in text and "Task 25" not in text
    assert "_And 3 more unfinished conversations._" in text
    assert "left out: 26 conversations, 26 turns, 1 file, $32.50._" in text
    whole = text_of(server, server.apply(server.ask("codeLens", uri)[-1]))
    assert (whole.count("- ✓ Task"), whole.count("- ✗ Halt")) == (40, 9)
    assert "The last was on 2026-09-27." in sandbox.run("digest", "--since", "2026-09-29").stdout


def test_all_projects_are_named_with_those_never_captured(sandbox):
    other, unseen = sandbox.folder / "other", sandbox.folder / "unseen"
    for folder in (other, unseen):
        (folder / ".git").mkdir(parents=True)
    now = {"ts": clock.stamp(clock.now() - 1000)}
    sandbox.log(turn("same", 21, "Here") | now)
    sandbox.log(turn("same", 21, "There") | now, cwd=other)
    sandbox.run("note", "-t", "Theirs", "Keep it.", cwd=other)
    claude = Claude(sandbox, cwd=unseen)
    write(claude.path, claude.turn("Hello", "Hi."))
    text = sandbox.run("digest", "--scope", "all").stdout
    for row in ("✓ Here · my café", "✓ There · other", "Theirs · other", f"{unseen} · claude-code"):
        assert row in text
    assert "apx-ls capture --all" in text
    own = sandbox.run("digest").stdout
    assert "Here" in own and "other" not in own and "unseen" not in own
