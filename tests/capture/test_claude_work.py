"""What later answers need of Claude Code's work: patches, subagents' edits, tokens and titles."""

from capture.reading import bodies, capture, command, messages
from capture.samples import START, Claude, append, write

from apx_ls.apc.project import open_project
from apx_ls.db.find import find
from apx_ls.db.query import Query
from apx_ls.log.project_log import Log
from apx_ls.log.steps import edit_kind
from apx_ls.log.usage import Usage
from support.agents import ClaudeCode
from support.scripted import Tool


def replies(sandbox):
    found = find(Log(open_project(sandbox.project)), Query())
    return [message for message in found if message.is_reply][::-1]


def delegation(c):
    """As older versions record a subagent: in its parent's rows, but for its last words."""
    edit = {"file_path": "tax.py", "old_string": "19", "new_string": "21"}
    rows = [c.user("Delegate"), c.calls("task", "Task", {"subagent_type": "fixer"})]
    inner = [
        c.user("Raise the tax"),
        c.calls("e", "Edit", edit, model="haiku"),
        c.result("e", "ok"),
    ]
    data = {"type": "agent_progress", "agentId": "a1", "prompt": "Raise the tax"}
    rows += [c.row("progress", parentToolUseID="task", data=data | {"message": m}) for m in inner]
    report = {"content": [{"type": "text", "text": "Raised."}]}
    return [*rows, c.result("task", "Raised.", toolUseResult=report), c.says("Done.")], inner


def test_an_inline_subagents_edits_reach_the_log(inside):
    c = Claude(inside)
    write(c.path, delegation(c)[0])
    capture(inside)
    assert bodies(inside) == ["Delegate", "Raise the tax", "Raised.", "Done."]
    worker = replies(inside)[0]
    assert (worker.author, worker.origin.parent_session) == ("fixer", "s1")
    assert worker.trace[0]["edits"] == [{"path": "tax.py", "old": "19", "new": "21"}]
    assert worker.spends == [("haiku", 0, Usage(input=1, cached=9, output=5))]


def test_a_subagent_that_is_first_read_after_its_conversation_was_forgotten_stays_out(inside):
    c = Claude(inside)
    rows = delegation(c)[0]
    write(c.path, [row for row in rows if row["type"] != "progress"])
    capture(inside)
    assert bodies(inside) == ["Delegate", "Done."]
    inside.run("forget", "--session", "s1", "--yes")
    write(c.path, rows)
    assert (capture(inside), bodies(inside)) == (0, ["", ""])


def test_a_subagent_with_its_own_file_too_is_logged_once_also_when_that_is_deleted(inside):
    c = Claude(inside)
    rows, inner = delegation(c)
    own = [row | {"isSidechain": True, "agentId": "a1"} for row in (*inner, c.says("Raised."))]
    file = write(c.path.with_suffix("") / "subagents" / "agent-a1.jsonl", own)
    for _ in range(2):
        write(c.path, rows)
        capture(inside)
        assert bodies(inside, channel="subagent") == ["Raise the tax", "Raised."]
        file.unlink(missing_ok=True)


def test_the_real_programs_patches_are_kept_as_the_files_whole_lines(inside, put):
    put("a.go", "func a() {\n\tx := 1\n\treturn x\n}\n")
    put("b.txt", "mine\nold\n")
    with ClaudeCode(inside) as agent:
        whole = [("b.txt", "mine\nnew\n"), ("c.txt", "made\n")]
        agent.script(
            *(agent.read(name) for name in ("a.go", "b.txt")),
            agent.edit("a.go", "1", "2"),
            *(
                Tool("Write", {"file_path": str(inside.project / name), "content": content})
                for name, content in whole
            ),
            "Done.",
        )
        agent.ask("Change them")
    capture(inside)
    steps = replies(inside)[0].trace[2:]
    assert [edit_kind(step, step["edits"][0]) for step in steps] == ["replace", "write", "create"]
    start = {"old_start": 1, "new_start": 1}
    lines = [" func a() {", "-\tx := 1", "+\tx := 2", " \treturn x", " }"]
    assert [step.get("hunks") for step in steps] == [
        [{"path": "a.go", **start, "lines": lines}],
        [{"path": "b.txt", **start, "lines": [" mine", "-old", "+new"]}],
        None,
    ]


def test_tokens_are_split_by_model_and_each_response_counts_once(inside):
    c = Claude(inside)
    rows = [
        c.user("Go"),
        c.says("Looking.", None, response="m1"),
        c.calls("t", "Read", {}, response="m1"),
        c.result("t", "x"),
        c.says("Done.", model="haiku"),
    ]
    hour = {"cache_creation_input_tokens": 40, "cache_creation": {"ephemeral_1h_input_tokens": 30}}
    rows[-1]["message"]["usage"] |= hour
    write(c.path, rows + rows)
    write(c.path.with_name("fork.jsonl"), [row | {"sessionId": "fork"} for row in rows])
    capture(inside)
    (reply,) = replies(inside)
    assert reply.spends == [("opus", 0, Usage(1, 9, 0, 5)), ("haiku", 0, Usage(1, 9, 40, 5, 30))]
    assert messages(inside)[1]["meta"]["usage"]["input_tokens"] == 60


def test_a_title_is_the_users_else_the_models_else_a_summary_of_its_own_rows(inside):
    c = Claude(inside, start=START)
    rows = c.turn("Hello", "Hi.")
    titles = []
    for more in (
        [{"type": "summary", "summary": "Another's", "leafUuid": "elsewhere"}, *rows],
        [{"type": "summary", "summary": "A greeting", "leafUuid": rows[1]["uuid"]}],
        [*c.turn("More", "Yes."), {"type": "ai-title", "aiTitle": "Small talk"}],
        [{"type": "custom-title", "customTitle": "Mine"}, *c.turn("Again", "No.")],
        [{"type": "ai-title", "aiTitle": "Idle talk"}],
    ):
        append(c.path, more)
        capture(inside)
        titles += [each["title"] for each in command(inside, "apx.sessions")["sessions"]]
    assert titles == ["Hello", "A greeting", "Small talk", "Mine", "Mine"]
