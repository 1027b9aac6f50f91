"""The agents that live in editors, which rewrite a conversation whole."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from capture import samples
from capture.reading import bodies, capture, command, follower, messages, problems
from capture.samples import START, of_cursor, write
from capture.samples.of_editors import EDITORS, NEW, OLD, PROMPTS, store

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.last_capture import is_current
from support import peers
from support.repository import Repository

each = pytest.mark.parametrize("agent", EDITORS)
SAID = ["Fix the tax", "Fixed.", "Why?", "Rounding."]
TOKENS = {"continue": (40, 4), "cline-tasks": (40, 4), "roo": (40, 4), "cursor-editor": (0, 4)}
UNDATED = ("zed", "continue", "codecompanion")
NEXT_WEEK = START + 7 * clock.DAY


def blamed(sandbox, path, line):
    return command(sandbox, "apx.fileHistory", path=path, line=line)["messages"][0]["body"]


@each
def test_a_conversation_is_logged_and_blame_finds_its_prompt(inside, agent):
    repository = Repository(inside)
    repository.commit({"cart.py": f"a\n{OLD}\n"}, at=clock.stamp(START - clock.DAY))
    # Before the conversation was last saved, which is all that some formats date.
    repository.commit({"cart.py": f"a\n{NEW}\n"}, at=clock.stamp(START + 60_000))
    store(inside, agent)
    assert (capture(inside), bodies(inside), problems(inside)) == (2, SAID, [])
    reply = messages(inside)[1]
    meta, steps = reply["meta"], reply["trace"]
    assert (meta["interim"], meta.get("status")) == (["Editing."], None)
    assert meta.get("model") == (None if agent in ("zed", "codecompanion") else "m1")
    assert [(step["status"], step.get("command")) for step in steps] == [
        ("ok", None),
        ("failed", "make"),
        ("denied", "rm -r build"),
    ]
    usage = meta.get("usage")
    assert (usage and (usage["input_tokens"], usage["output_tokens"])) == TOKENS.get(agent)
    assert meta.get("approximate_time", False) == (agent in UNDATED)
    assert blamed(inside, "cart.py", 2) == "Fix the tax"


@each
def test_one_that_goes_on_next_week_keeps_its_order_and_what_was_forgotten(inside, agent):
    project = open_project(inside.project)
    store(inside, agent)
    capture(inside), capture(inside)
    assert is_current(project)
    command(inside, "apx.forget", message=messages(inside)[0]["id"], confirm=True)
    capture(inside)
    store(inside, agent, prompts=[*PROMPTS, "Why?"], saved=NEXT_WEEK)
    assert not is_current(project)
    assert capture(inside) == 1
    assert [body for body in bodies(inside) if body][-4:] == [*SAID[2:], "Why?", "Gladly."]
    assert not any(b"Fix the tax" in day.read_bytes() for day in inside.apx_home.rglob("*.jsonl"))
    if agent in UNDATED:
        assert messages(inside)[-1]["ts"] == clock.stamp(NEXT_WEEK)


@each
def test_damage_costs_only_the_damaged_record_and_is_reported(inside, agent):
    document, follow = EDITORS[agent][0](str(inside.project)), follower(inside)
    records = document.get("messages") or document["history"]
    records.insert(3, {"role": ["?"], "type": 7})
    store(inside, agent, document)
    follow()
    assert [body for body in bodies(inside) if body in SAID] == SAID
    assert len(problems(inside)) == 1
    store(inside, agent, json.dumps(document).encode()[:200], saved=START + 700_000)
    assert follow() == 0 and "not JSON" in problems(inside)[0]
    store(inside, agent, prompts=[*PROMPTS, "Thanks"], saved=START + 800_000)
    assert follow() == 1 and problems(inside) == []


@each
def test_another_projects_conversation_is_left_out(inside, agent):
    path = store(inside, agent, EDITORS[agent][0](str(inside.home)))
    if agent == "avante":
        write(path.with_name("metadata.json"), [{"project_root": str(inside.home)}])
    assert capture(inside) == 0


def test_a_view_says_that_a_time_is_approximate(sandbox):
    store(sandbox, "zed")
    assert "about 2026-03-01 23:59" in sandbox.run("tail").stdout


def test_a_turn_keeps_its_model_when_the_thread_changes_to_another(inside):
    store(inside, "zed", prompts=PROMPTS[:1])
    capture(inside)
    thread = EDITORS["zed"][0](str(inside.project)) | {"model": {"model": "m2"}}
    store(inside, "zed", thread, saved=NEXT_WEEK)
    capture(inside)
    assert [reply["meta"]["model"] for reply in messages(inside)[1::2]] == ["m1", "m2"]


def test_words_in_the_middle_of_a_task_stay_in_its_turn(inside):
    task = EDITORS["roo"][0](str(inside.project), PROMPTS[:1])
    task["messages"].append({"say": "user_feedback", "text": "Keep it", "ts": START + 4500})
    store(inside, "roo", task)
    assert (capture(inside), bodies(inside)) == (1, ["Fix the tax", "Keep it", "Fixed."])


@pytest.mark.parametrize("first", ["transcript", "database", "both"])
def test_cursors_transcript_and_database_are_one_record(inside, first):
    def transcript():
        calls = [of_cursor.call("Shell", command=str(number)) for number in range(4)]
        rows = [of_cursor.asks(PROMPTS[0], ""), of_cursor.row("assistant", *calls, "Fixed.")]
        for prompt, answer in (SAID[2:], ("Thanks", "Gladly.")):
            rows += [of_cursor.asks(prompt, ""), of_cursor.row("assistant", answer)]
        path = write(of_cursor.transcript_of(inside, "u1"), [*rows, of_cursor.ENDED])
        os.utime(path, (NEXT_WEEK / 1000,) * 2)

    writers = [transcript, lambda: store(inside, "cursor-editor")]
    for writer in writers[:: 1 if first == "transcript" else -1]:
        writer()
        if first != "both":
            capture(inside)
    capture(inside)
    assert bodies(inside) == [*SAID, "Thanks", "Gladly."]
    reply = messages(inside)[1]
    assert [step["status"] for step in reply["trace"]] == ["ok", "failed", "denied"]
    assert reply["meta"]["model"] == "m1"


def test_a_transcript_that_is_left_to_the_database_raises_no_warning(inside):
    store(inside, "cursor-editor")
    rows = [of_cursor.asks(PROMPTS[0]), of_cursor.row("assistant", "Fixed."), of_cursor.ENDED]
    write(of_cursor.transcript_of(inside, "u1"), rows)
    assert capture(inside) == 2
    assert command(inside, "apx.doctor")["problems"] == []


def test_cursor_2_lists_a_chat_in_its_windows_database_a_while_later(inside):
    chat = EDITORS["cursor-editor"][0](str(inside.project)) | {"workspaceIdentifier": None}
    path = store(inside, "cursor-editor", chat)
    assert capture(inside) == 0
    window = path.parents[1] / "workspaceStorage" / "w1"
    write(window / "workspace.json", [{"folder": inside.project.as_uri()}])
    with closing(sqlite3.connect(window / path.name)) as own:
        own.execute(
            "CREATE TABLE ItemTable AS SELECT 'composer.composerData' key, ? value",
            [json.dumps({"allComposers": [{"composerId": "u1"}]})],
        )
    os.utime(path)
    assert capture(inside) == 2


def test_a_cursor_window_on_a_workspace_file(inside):
    workspace = write(inside.home / "app.code-workspace", [{"folders": [{"path": "../my café"}]}])
    rows = [of_cursor.asks("One"), of_cursor.row("assistant", "1"), of_cursor.ENDED]
    write(of_cursor.transcript_of(inside, "u2", workspace), rows)
    window = {"workspaceIdentifier": {"configPath": {"path": workspace.as_posix()}}}
    store(inside, "cursor-editor", EDITORS["cursor-editor"][0](str(inside.project)) | window)
    assert capture(inside) == 3


@pytest.mark.parametrize(("agent", "journal"), [("zed", "delete"), ("cursor-editor", "wal")])
def test_a_database_is_read_while_locked_and_only_where_it_changed(inside, agent, journal):
    path = store(inside, agent)
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as editor:
        editor.executescript(f"PRAGMA journal_mode = {journal}; BEGIN EXCLUSIVE")
        assert capture(inside) == 2
        assert is_current(open_project(inside.project))
        editor.execute("COMMIT")
        # Damage that leaves a conversation's revision as it is shows whether it is read again.
        zed = "UPDATE threads SET data = zeroblob(length(data))"
        editor.execute(zed if agent == "zed" else "UPDATE cursorDiskKV SET value = '{'")
        assert not is_current(open_project(inside.project))
        assert capture(inside) == 0
        assert not any("u1" in line.rpartition("conversation")[2] for line in problems(inside))


def test_kilo_has_opencodes_tables(inside):
    with samples.opencode_database(inside) as database:
        samples.store_opencode(database, str(inside.project), samples.opencode_rows())
    data = inside.home / ".local" / "share"
    (data / "opencode").rename(data / "kilo")
    for file in (data / "kilo").iterdir():
        file.rename(file.with_name(file.name.replace("opencode", "kilo")))
    assert capture(inside) and {each["meta"]["runtime"] for each in messages(inside)} == {"kilo"}


def lay(sandbox, agent):
    def moved(value):
        if isinstance(value, bytes) and value.startswith(zstandard.FRAME_HEADER):
            text = zstandard.ZstdDecompressor().stream_reader(value).read().decode()
            return zstandard.compress(moved(text.replace('"shop/', '"my café/')).encode())
        if not isinstance(value, str):
            return value
        value = value.replace("file:///home/dev/shop", sandbox.project.as_uri())
        return value.replace("/home/dev/shop", sandbox.project.as_posix())

    shutil.copytree(peers.fixture(f"editors/{agent}/home"), sandbox.home, dirs_exist_ok=True)
    for path in filter(os.path.isfile, list(sandbox.home.rglob("*"))):
        path.chmod(0o600)
        if path.suffix == ".json":
            path.write_bytes(moved(path.read_text("utf-8")).encode())
            continue
        with closing(sqlite3.connect(path)) as database, database:
            database.create_function("moved", 1, moved)
            query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            for table, column in database.execute(query).fetchall():
                database.execute(f'UPDATE "{table}" SET "{column}" = moved("{column}")')


FIRST = ["Fix b.", "I changed b."]
BOTH = [*FIRST, "What was it?", "It was 2."]


@pytest.mark.parametrize(
    ("agent", "said", "outcomes"),
    [
        ("kilo", FIRST, "ok ok failed"),
        ("zed", BOTH, "ok failed ok"),
        ("avante", BOTH, "ok failed"),
        ("codecompanion", BOTH[:3], "ok ok failed"),
        ("continue", FIRST, "ok failed failed"),
    ],
)
def test_a_recording(inside, agent, said, outcomes):
    lay(inside, agent)
    inside.settings("[capture]\nquiet_seconds = 0.001")
    capture(inside)
    shutil.rmtree(open_project(inside.project).state / "capture")
    assert (capture(inside), problems(inside)) == (0, [])
    assert [body for body in bodies(inside) if body] == said
    assert " ".join(step["status"] for step in messages(inside)[1]["trace"]) == outcomes
    if agent != "continue":
        Repository(inside).write({"cart.py": "a = 1\nb = 5\n"})
        assert blamed(inside, "cart.py", 2) == "Fix b."


def test_the_recording_of_cursor(inside):
    lay(inside, "cursor")
    assert capture(inside) == 2
    shutil.rmtree(open_project(inside.project).state / "capture")
    assert (capture(inside), problems(inside)) == (0, [])
    _, first, prompt, second = messages(inside)
    spent = [(m["meta"]["model"], m["meta"]["usage"]["output_tokens"]) for m in (first, second)]
    assert spent == [("gpt-5", 5947), ("gpt-5", 1941)]
    edit = next(step for step in second["trace"] if step.get("edits"))["edits"][0]
    Repository(inside).write({edit["path"]: edit["new"]})
    assert blamed(inside, edit["path"], 4) == prompt["body"]


def fork(sandbox, agent, prompts):
    """Of the sample, as the agent makes one: the same messages, under a later and lesser name."""
    document = EDITORS[agent][0](str(sandbox.project), prompts)
    if agent == "cursor-editor":
        store(sandbox, agent, document | {"composerId": "a-2", "createdAt": NEXT_WEEK})
        return
    folder, place = (
        sandbox.home / ".continue/sessions",
        {"workspaceDirectory": str(sandbox.project)},
    )
    began = {"u-1": START, "a-2": NEXT_WEEK}
    listed = [{"sessionId": name, "dateCreated": str(at), **place} for name, at in began.items()]
    write(folder / "sessions.json", [listed])
    os.utime(write(folder / "a-2.json", [document]), (NEXT_WEEK / 1000 + 60,) * 2)


@pytest.mark.parametrize("agent", ["continue", "cursor-editor"])
@pytest.mark.parametrize("before", ["unread", "captured", "forgotten"])
def test_a_fork_adds_only_its_own_turns(inside, agent, before):
    store(inside, agent)
    if before != "unread":
        capture(inside)
    if before == "forgotten":
        command(inside, "apx.forget", session=messages(inside)[0]["session"], confirm=True)
    fork(inside, agent, [*PROMPTS, "Thanks"])
    capture(inside)
    said = [(each["body"], each["session"] == "a-2") for each in messages(inside) if each["body"]]
    kept = [(body, False) for body in SAID if before != "forgotten"]
    assert said == [*kept, ("Thanks", True), ("Gladly.", True)]


def test_chats_that_got_one_prompt_at_the_same_moment_are_no_forks(inside):
    for number in (1, 2):
        chat = EDITORS["cursor-editor"][0](str(inside.project), PROMPTS[:1])
        answer = {"type": 2, "text": f"Way {number}", "createdAt": clock.stamp(START + number * 99)}
        chat |= {"composerId": f"u{number}", "messages": [chat["messages"][0], answer]}
        store(inside, "cursor-editor", chat)
    assert capture(inside) == 2
