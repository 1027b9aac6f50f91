"""What `scripts/fuzz` has found, and a run of its targets on their seeds."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from capture import samples
from capture.acp.test_frames import ask, done, opening, say, update
from capture.reading import command, messages

from apx_ls.capture.acp.proxy import Piece, listen
from apx_ls.capture.catalog import AGENTS
from apx_ls.capture.hooks import Entry
from apx_ls.setup.entries import with_entry, without_entry
from apx_ls.steps.shell import statements
from support import peers
from support.rows import append, day_file, line, row

STAMP = "2026-09-21T09:00:00Z"


def test_every_fuzz_target_passes_its_seeds(sandbox):
    script = [sys.executable, peers.ROOT / "scripts" / "fuzz", "--replay", "--work", sandbox.folder]
    env = sandbox.env | {"APX_LS_FIXTURES": str(sandbox.folder)}  # Its own samples are enough.
    ran = subprocess.run(script, env=env, capture_output=True, encoding="utf-8", timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("inputs passed") == 31


@pytest.mark.parametrize(
    "body",
    [
        f"a\n\\### {STAMP}",
        f"a\n\\\\## b\n_{STAMP}_",
        "\\_decision_\nb",
        "a\n\\_decision_",
        "a\n_decision_\n\x1c",
    ],
)
def test_a_note_that_looks_escaped_reads_back_as_it_was_given(inside, body):
    command(inside, "apx.saveNote", body=body, allowSecrets=True)
    (note,) = command(inside, "apx.notes")["notes"]
    assert (note["body"], note["kind"]) == (body.strip(), None)


def test_conversations_that_end_together_keep_their_order_once_indexed(inside):
    append(inside, *(row(session_id=name) for name in "bca"))
    scanned = command(inside, "apx.sessions")
    inside.run("index")
    assert command(inside, "apx.sessions") == scanned
    assert [session["id"] for session in scanned["sessions"]] == ["a", "c", "b"]  # As written.


def searched(sandbox):
    """Every message of the builder's, which must be the same once it comes from the index."""
    scanned = command(sandbox, "apx.search", query="agent:builder")["messages"]
    sandbox.run("index")
    assert command(sandbox, "apx.search", query="agent:builder")["messages"] == scanned
    return scanned


def tool(name, ts=STAMP, **meta):
    return row("done", ts, "tool", tool=name, **meta)


@pytest.mark.parametrize(
    "rows",
    [
        [tool("a"), tool("b", agent="builder"), tool("c", agent="builder"), row(agent="builder")],
        [
            tool("a", "2026-09-21T23:59:59Z"),
            *(tool(name, "2026-09-22T00:00:01Z") for name in "bc"),
            row(ts="2026-09-22T00:00:02Z"),
        ],
        [*(tool(name, id="fzh000000001", turn="t") for name in "abc"), row()],
    ],
    ids=["some name no agent", "on both sides of midnight", "with one stated id"],
)
def test_a_reply_gets_all_of_its_tool_rows_in_order(inside, rows):
    append(inside, *rows)
    (reply,) = searched(inside)
    assert [step["id"] + step["tool"] for step in reply["trace"]] == ["1a", "2b", "3c"]


def test_only_a_system_row_amends(inside):
    named = {"id": "fzh000000001", "turn": "t"}
    append(inside, row("said", **named), row("other", **named, amends="x", replaces_body=True))
    assert [message["body"] for message in searched(inside)] == ["said"]


def test_a_time_that_no_calendar_holds_costs_only_its_row(inside):
    day_file(inside).write_bytes(line(row(ts="9999-12-31T23:59:59-23:59")) + line(row()))
    assert [session["messages"] for session in command(inside, "apx.sessions")["sessions"]] == [1]
    assert "ts is not between 1970 and 2999" in inside.run("doctor", check=False).stdout


def recorded(sandbox, *frames):
    """The log after a session with these frames."""
    sent = [*opening(sandbox.project), *frames]
    listen(
        "agent",
        (Piece(side == "agent", json.dumps(f).encode() + b"\n", 10**12) for side, f in sent),
    )
    return messages(sandbox)


@pytest.mark.parametrize("output", ["no rule", "café"])
def test_terminal_output_that_is_not_base64_is_kept_as_text(inside, output):
    shown = [{"type": "terminal", "terminalId": "t"}]
    ended = {"output": {"data": output}, "exitStatus": {"exitCode": 2}}
    _, reply = recorded(
        inside,
        ask(1, "Build"),
        update("tool_call", toolCallId="c", status="completed", content=shown),
        update("terminal_update", terminalId="t", **ended),
        done(1),
    )
    assert reply["trace"][0]["result"] == {"output": output, "exit_code": 2, "error": "exit 2"}


def test_a_session_id_that_is_given_twice_keeps_its_open_turn(inside):
    logged = recorded(inside, ask(1, "Hi"), *opening(inside.project)[2:], say("Hello"), done(1))
    assert [message["body"] for message in logged] == ["Hi", "Hello"]


def test_a_here_document_that_quotes_a_commit_message_is_written_as_it_stands():
    commit = 'git commit -m "$(cat <<\'E\'\nSay "it\nE\n)"\n'
    writing, committing = statements(f"cat > a.sh <<'END'\n{commit}END\n{commit}")
    assert (writing.given, committing.words) == (commit, ["git", "commit", "-m", 'Say "it'])


def test_our_heading_inside_a_toml_string_is_not_our_table():
    text = 'a = """\n[mcp.apx-ls]"""\n'
    entry = Entry(Path("a.toml"), ("mcp",), {"command": "/apx-ls", "args": ["mcp"]})
    assert without_entry(with_entry(text, entry, set()), entry, set()) == text


def test_a_negative_position_in_copilots_log_costs_only_its_record(inside):
    path, records = samples.copilot(inside)
    samples.write(path, [*records, {"kind": 2, "k": ["requests"], "i": -(10**6), "v": []}])
    source = AGENTS["copilot"](str(path))
    assert list(source.read(lambda folder: True))
    assert source.problems["a negative position"] == [len(records) + 1, 1]


@pytest.mark.parametrize("text", ["{,}", '{"mcp": { /* none */ , }}', '{"other": [\n,]}'])
def test_a_comma_after_nothing_is_refused_and_not_written_around(text):
    with pytest.raises(ValueError, match="Expecting"):
        with_entry(text, Entry(Path("a.json"), ("mcp",), {"command": "apx-ls"}), set())


@pytest.mark.parametrize("space", ["\u2028", "\x85", "\xa0"])
def test_a_comment_that_ends_in_an_unusual_space_stays_whole(space):
    entry = Entry(Path("a.json"), ("mcp",), {"command": "apx-ls"})
    assert f"// mine{space}\n" in with_entry(f"{{// mine{space}\n}}", entry, set())
