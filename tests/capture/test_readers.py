"""Each agent's format in, the whole conversation out."""

import hashlib
import json
import os
from textwrap import dedent

import pytest
import zstandard
from capture import samples
from capture.reading import bodies, capture, follower, messages, problems, transcript
from capture.samples import START, Claude, lines, write
from capture.samples.of_opencode import opencode2_rows, store_opencode2

from apx_ls import clock

EXPECTED = {
    "claude-code": """
        user: Fix the café total
          (Looking.)
          - ok Read cart.py
          - failed Bash pytest
          - ok Edit cart.py 'a'>'b'
        claude-code [opus, 30+15]: Fixed.
        user: /review cart
          - denied Write notes.md ''>'n'
        claude-code [cancelled, opus, 10+5]:
        user: continue
        claude-code [failed]: did not answer: API Error: 529
        user: continue
          - ok Grep
        claude-code [opus, 10+5]:
        user: and the docs
          (First try.)
        claude-code [opus, 20+10]: Started the build.
        claude-code [opus, 10+5]: The build passed.
    """,
    "codex": r"""
        user: Fix it
          (Patching.)
          - ok apply_patch src/cart.py 'a\n'>'b\n'
          - failed shell make test
        codex [gpt, 10+5]: Patched, but tests fail.
        user: Again
        codex [failed, gpt]: did not answer: Usage limit
    """,
    "codex-scripts": r"""
        user: Fix it
        user: Up, to cents
          (Patching.)
          - failed apply_patch cart.py 'a\n'>'b\n'
          - ok apply_patch cart.py new.py 'x\n'>'y\n' ''>'n\n'
          - failed exec_command make
          - failed mcp__db__get
          - failed exec
          - ok request_user_input
        codex [gpt, 10+5]: Fixed.
        codex [gpt]: The goal is met.
        user: Test
          - failed exec_command pytest
          - failed write_stdin
        codex [cancelled, gpt]:
    """,
    "copilot-cli": """
        user: Fix it
        user: and the docs
        user: Up: always
        user: Not yet
          (Editing.)
          (Round how?)
          - ok edit cart.py 'a'>'b'
          - failed bash make
          - ok ask_user
          - denied bash git push
        copilot [gpt, 100+10]: Fixed.
        user: Delegate
        copilot: Read the cart
          - ok task
        copilot [gpt, 0+5]: Waiting.
          - ok view cart.py
        explore [gpt, 0+5]: It sums.
        copilot [gpt, 30+5]: It is back.
        user: Again
        copilot [cancelled]:
        user: Once more
        copilot [failed]: did not answer: Quota
    """,
    "cursor": """
        user: Fix it
          (Editing.)
          - ok StrReplace cart.py 'a'>'b'
          - ok Write n.py ''>'n'
          - ok Shell make
        cursor: Fixed.
        cursor: It built.
        user: Fix it
        cursor [failed]: did not answer: Quota
    """,
    "pi": """
        user: Fix it
          (Editing.)
          - ok edit cart.py 'a'>'b'
          - failed bash make
        pi [m, 30+15]: Fixed.
        user: /skill:tax for books
        pi [cancelled, m, 10+5]: It beg
        pi [m, 10+5]: It built.
    """,
    "opencode2": """
        user: Fix it
        user: Up
        user: Not yet
          (Working.)
          - ok edit cart.py 'a'>'b'
          - failed execute
          - failed invalid
          - failed bash sleep 999
          - ok question
          - denied shell git push
        opencode [big, 20+10]: Fixed.
        opencode [big, 10+5]: It built.
        user: Again
        opencode [cancelled]:
        user: Once more
        opencode [failed]: did not answer: Overloaded
    """,
    "copilot": """
        user: Fix it
        copilot: Read the cart
          - ok read_file cart.py
        subagent: It sums.
          (Looking.)
          - ok runSubagent
          - failed run_in_terminal npm test
          - ok replace_string_in_file cart.py 'a'>'b'
        copilot [gpt, 0+5]: Fixed `cart.py`.
        user: Test
          - denied run_in_terminal npm test
        copilot [cancelled, gpt]:
        user: Test it
        copilot [failed, gpt]: did not answer: Rate limit
    """,
    "gemini": """
        user: Test @a.py
          (Running.)
          - failed run_shell_command pytest
        gemini [flash, 20+10]: It fails.
        user: Test @a.py
        gemini [failed]: did not answer: Quota exceeded
        user: Never mind
        gemini [cancelled]:
    """,
    "qwen": """
        user: Fix it
          (Editing.)
          - ok edit cart.py 'a'>'b'
        qwen [q, 20+10]: Fixed.
        user: Explain
        qwen [cancelled]: It beg
        user: Stop
        qwen [q, 10+5]: Stopped.
    """,
    "opencode": r"""
        user: Fix it
          (Working.)
          - failed bash make
          - ok apply_patch cart.py 'a\n'>'b\n'
        opencode [big, 30+15]: Fixed.
        user: Deploy
          - denied bash
        opencode [cancelled, big, 10+5]:
        user: Again
        opencode [failed, big, 10+5]: did not answer: Overloaded
    """,
}
SAVED_AS = {
    "clean": lambda data: data,
    "bom, crlf, no final newline": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")[:-2],
}


def expected(agent):
    return dedent(EXPECTED[agent]).strip()


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("agent", samples.LINE_FORMATS)
def test_a_conversation(inside, agent, saved):
    path, records = samples.LINE_FORMATS[agent](inside)
    write(path, SAVED_AS[saved](lines(records)))
    capture(inside)
    assert transcript(inside) == expected(agent)
    (runtime,) = {message["meta"]["runtime"] for message in messages(inside)}
    assert runtime == agent.removesuffix("-cli").removesuffix("-scripts")
    assert problems(inside) == []


def test_opencode_as_it_writes_and_when_it_has_closed(inside):
    follow = follower(inside)
    with samples.opencode_database(inside) as database:
        samples.store_opencode(database, inside.folder, samples.opencode_rows(), "elsewhere")
        for name, message, parts, time in samples.opencode_rows():
            begun = message | {"time": {"created": time}}
            for row in ([name, begun, []], [name, begun, parts[:1]], [name, message, parts]):
                samples.store_opencode(database, inside.project, [[*row, time]])
                follow()
        assert transcript(inside) == expected("opencode")
        samples.store_opencode(database, inside.project, samples.opencode_rows(), "fork")
    folder = inside.home / ".local" / "share" / "opencode"
    assert capture(inside) == 0
    assert transcript(inside) == expected("opencode")
    assert os.listdir(folder) == ["opencode.db"]


def test_opencode_2_as_it_writes_and_a_fork(inside):
    follow, rows = follower(inside), opencode2_rows()
    with samples.opencode_database(inside) as database:
        for written in range(len(rows) + 1):
            store_opencode2(database, inside.project, rows[:written])
            follow()
        store_opencode2(database, inside.project, rows, "fork")
    assert capture(inside) == 0
    assert transcript(inside) == expected("opencode2")
    assert (messages(inside)[-1]["meta"]["title"], problems(inside)) == ("Tax", [])


@pytest.mark.parametrize(("skip", "left"), [("copilot", set()), ("copilot-cli", {"p1"})])
def test_skipping_copilot_skips_both_of_its_readers(inside, skip, left):
    inside.settings(f'[capture]\nskip = ["{skip}"]')
    write(*samples.copilot(inside))
    write(*samples.copilot_cli(inside))
    capture(inside)
    assert {message["session"] for message in messages(inside, channel="runtime")} == left


def test_geminis_sandbox_folder_and_what_a_person_says_while_it_works(inside):
    path, records = samples.gemini(inside)

    def call(name, output, **args):
        result = [{"functionResponse": {"response": {"output": output}}}]
        return {"id": name, "name": name, "args": args, "status": "success", "result": result}

    calls = [
        call("ask_user", '{"answers": {"0": "Up"}}', questions=[{"question": "Round how?"}]),
        call("exit_plan_mode", "Plan rejected. User feedback: Shorter\n\nThe plan is stored at: x"),
    ]
    hint = "User steering update:\n<user_input>\nand the docs\n</user_input>\nClassify it."
    working = [records[4] | {"toolCalls": calls}, records[7] | {"content": [{"text": hint}]}]
    write(path, [*records[:3], *working, records[8], {"$set": {"summary": "Rounding"}}])
    (inside.home / ".cache").mkdir()
    (inside.home / ".gemini").rename(inside.home / ".cache" / ".gemini")
    capture(inside)
    assert bodies(inside) == ["Test @a.py", "Up", "Shorter", "and the docs", "It fails."]
    assert messages(inside)[-1]["meta"]["title"] == "Rounding"


def test_copilots_auto_model_and_tokens_that_are_only_the_last_calls(inside):
    path, _ = samples.copilot(inside)
    requests = [
        {"message": {"text": "Go"}, "modelId": "copilot/auto", "completionTokens": 9}
        | {"result": {"metadata": about | {"resolvedModel": "real", "promptTokens": 70}}}
        for about in ({"toolCallRounds": [{}]}, {"toolCallRounds": [{}, {}]})
    ]
    write(path, [{"kind": 0, "v": {"creationDate": START, "requests": requests}}])
    capture(inside)
    assert transcript(inside).split("\n")[1::2] == ["copilot [real, 70+9]:", "copilot [real, 0+9]:"]


def test_copilot_chats_title_and_answers(inside):
    path, records = samples.copilot(inside)
    asked = {
        "kind": "questionCarousel",
        "resolveId": "v9",
        "questions": [{"id": "q", "title": "?"}],
    }
    answered = asked | {"data": {"q": {"selectedValues": ["Up"], "freeformValue": "to cents"}}}
    shown = {"kind": 2, "k": ["requests", 0, "response"], "v": [asked, answered]}
    write(path, [*records[:2], shown, records[6], {"kind": 1, "k": ["customTitle"], "v": "Tax"}])
    capture(inside)
    assert bodies(inside) == ["Fix it", "Up, to cents", ""]
    assert messages(inside)[-1]["meta"]["title"] == "Tax"


def test_a_step_keeps_its_arguments_result_and_time(inside):
    write(*samples.claude(inside))
    capture(inside)
    prompt, reply = messages(inside)[:2]
    assert (prompt["ts"], reply["ts"]) == ("2026-03-01T23:59:53.000Z", "2026-03-02T00:00:01.000Z")
    assert (prompt["channel"], prompt["session"]) == ("runtime", "s1")
    assert reply["trace"][1] == {
        "id": "t2",
        "tool": "Bash",
        "args": {"command": "pytest"},
        "result": {"output": "Exit code 1\n1 failed", "exit_code": 1, "error": "exit 1"},
        "status": "failed",
        "command": "pytest",
        "time": 1772409596000,
    }


def test_claudes_subagents_in_their_own_files_and_inline(inside):
    c = Claude(inside)
    side = {"isSidechain": True}
    one, two = c.user("Task one", **side), c.user("Task two", **side)
    answers = [
        c.says("Two.", parentUuid=two["uuid"], **side),
        c.says("One.", parentUuid=one["uuid"], **side),
    ]
    write(c.path, [one, two, *answers])
    folder = c.path.with_suffix("") / "subagents"
    own = {"agentId": "a1", **side}
    steps = [c.calls("t", "Read", {"file_path": "a.py"}, **own), c.result("t", "x", **own)]
    write(folder / "agent-a1.jsonl", [c.user("Task three", **own), *steps, c.says("Three.", **own)])
    write(folder / "agent-a1.meta.json", [{"agentType": "Explore"}])
    idle = {"agentId": "a2", **side}
    write(c.path.with_name("agent-a2.jsonl"), [c.user("Warmup", **idle), c.says("Ready.", **idle)])
    assert capture(inside) == 3
    by_session = {}
    for message in messages(inside, channel="subagent"):
        assert message["meta"]["parent_session"] == "s1"
        by_session.setdefault(message["session"], []).append((message["author"], message["body"]))
    assert list(by_session.values()) == [
        [("claude-code", "Task one"), ("subagent", "One.")],
        [("claude-code", "Task two"), ("subagent", "Two.")],
        [("claude-code", "Task three"), ("Explore", "Three.")],
    ]
    assert messages(inside)[-1]["trace"][0]["reads"] == ["a.py"]


def test_a_turn_without_an_end_mark_waits_for_quiet(inside):
    inside.settings("[capture]\nquiet_seconds = 3000")
    c = Claude(inside, start=clock.now() - 5000)
    write(c.path, [c.user("Hello"), c.says("Hi.", stop=None)], old=False)
    capture(inside)
    assert bodies(inside) == ["Hello"]
    samples.append(c.path, [c.row("system", subtype="turn_duration")])
    capture(inside)
    assert bodies(inside) == ["Hello", "Hi."]


def test_a_turn_left_in_a_tool_call_is_cancelled_only_once_its_file_is_old(inside):
    c = Claude(inside)
    rows = [c.user("Build"), c.calls("t", "Bash", {"command": "make"})]
    write(c.path, rows, old=False)
    capture(inside)
    assert transcript(inside) == "user: Build"
    write(c.path, rows)
    capture(inside)
    assert transcript(inside).endswith("- failed Bash make\nclaude-code [cancelled, opus, 10+5]:")
    samples.append(c.path, [c.result("t", "done"), c.says("Built.")])
    capture(inside)
    assert transcript(inside) == "user: Build\n  - ok Bash make\nclaude-code [opus, 20+10]: Built."


def test_codexs_compressed_archive_and_a_fork_with_new_stamps(inside):
    path, records = samples.codex(inside)
    archived = inside.home / ".codex" / "archived_sessions" / f"{path.name}.zst"
    write(archived, zstandard.compress(lines(records)))
    fork, copied = samples.codex(inside, "019c0000-0004-7000", forked_from_id="019c0000-0001-7000")
    own = json.loads(json.dumps(copied[-3:]).replace("0003", "0005").replace("Again", "Forked"))
    later = [record | {"timestamp": "2026-04-01T10:00:00Z"} for record in copied + own]
    write(fork, later)
    assert capture(inside) == 3
    assert transcript(inside).startswith(expected("codex") + "\nuser: Forked")


def test_geminis_older_document_in_a_folder_named_by_hash(inside):
    _, records = samples.gemini(inside)
    hashed = hashlib.sha256(os.fsencode(inside.project)).hexdigest()
    document = {"sessionId": "old", "messages": [records[2], records[6], records[8]]}
    chats = inside.home / ".gemini" / "tmp" / hashed / "chats"
    write(chats / "session-0.json", json.dumps(document, indent=2).encode())
    capture(inside)
    assert bodies(inside, session="old") == ["Test @a.py", "It fails."]


@pytest.mark.parametrize(
    "user",
    [
        ".config/Code - Insiders/User",
        "Library/Application Support/Code/User",
        "AppData/Roaming/Code/User",
        ".vscode-server/data/User",
    ],
)
def test_copilots_places_and_a_log_without_its_snapshot(inside, user):
    path, records = samples.copilot(inside, user)
    write(path, records[1:])
    capture(inside)
    assert transcript(inside) == expected("copilot")


def test_copilots_older_document_in_a_workspace_of_several_folders(inside):
    path, _ = samples.copilot(inside)
    workspace = inside.folder / "all.code-workspace"
    folders = (
        f'// mine\n{{"folders": [\n// {{"path": "old"}},\n{{"path": "{inside.project.name}"}},]}}'
    )
    workspace.write_text(folders, encoding="utf-8")
    write(path.parents[1] / "workspace.json", [{"workspace": workspace.as_uri()}])
    requests = [
        {
            "message": {"text": "One"},
            "response": [{"value": "1"}],
            "result": {"timings": {"totalElapsed": 9000}},
        },
        {"message": {"text": "@apx logs this itself"}, "agent": {"id": "apx.participant"}},
        {"message": {"text": "Two"}, "response": [{"value": "2"}], "isCanceled": True},
    ]
    write(
        path.with_suffix(".json"),
        json.dumps({"creationDate": START, "requests": requests}, indent=2).encode(),
    )
    capture(inside)
    assert transcript(inside) == "user: One\ncopilot: 1\nuser: Two\ncopilot [cancelled]: 2"


@pytest.mark.parametrize(
    ("agent", "variable", "folder", "inner"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude", ""),
        ("codex", "CODEX_HOME", ".codex", ""),
        ("copilot", "XDG_CONFIG_HOME", ".config", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini", ".gemini"),
        ("copilot-cli", "COPILOT_HOME", ".copilot", ""),
        ("cursor", "CURSOR_DATA_DIR", ".cursor", ""),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent", ""),
        ("qwen", "QWEN_HOME", ".qwen", ""),
    ],
)
def test_an_agents_own_home_variable(inside, agent, variable, folder, inner):
    write(*samples.LINE_FORMATS[agent](inside))
    elsewhere = inside.folder / "other [home]"
    (elsewhere / inner).parent.mkdir(exist_ok=True)
    (inside.home / folder).rename(elsewhere / inner)
    assert capture(inside) == 0
    os.environ[variable] = str(elsewhere)
    capture(inside)
    assert transcript(inside) == expected(agent)


@pytest.mark.parametrize("listed", [True, False])
def test_answers_to_qwens_questions_are_the_persons(inside, listed):
    path, rows = samples.LINE_FORMATS["qwen"](inside)
    asked = {"questions": [{"header": "Unit", "question": "Which unit?"}]}
    rows[1]["message"]["parts"][-1]["functionCall"] |= {"name": "ask_user_question", "args": asked}
    text = "User has provided the following answers:\n\n**Unit**: Cents,\nalways"
    rows[2]["message"]["parts"][0]["functionResponse"]["response"]["output"] = text
    answers = [{"question": "Which unit?", "answer": "Cents,\nalways"}]
    rows[2]["toolCallResult"] = {"resultDisplay": {"answers": answers} if listed else text}
    write(path, rows)
    capture(inside)
    (said,) = (each for each in messages(inside) if each["meta"].get("asked"))
    assert (said["type"], said["body"]) == ("user", "Cents,\nalways")
    assert said["meta"]["asked"] == "Which unit?"


def test_tokens_that_copilot_cli_counts_at_exit_are_marked_as_the_whole_runs(inside):
    write(*samples.LINE_FORMATS["copilot-cli"](inside))
    capture(inside)
    usages = [each["meta"]["usage"] for each in messages(inside) if "usage" in each["meta"]]
    marks = {(usage["input_tokens"] > 0, "whole_run" in usage) for usage in usages}
    assert marks == {(True, True), (False, False)}
