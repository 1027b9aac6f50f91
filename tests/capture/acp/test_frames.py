"""What the recordings lack, as frames written from the protocol's schema."""

import base64
import json


def opening(cwd, version=1, session="s"):
    about = {"agentInfo" if version == 1 else "info": {"name": "@acme/Big Agent"}}
    return [
        ("editor", {"id": "i", "method": "initialize", "params": {"protocolVersion": 2}}),
        ("agent", {"id": "i", "result": {"protocolVersion": version, **about}}),
        ("editor", {"id": "n", "method": "session/new", "params": {"cwd": str(cwd)}}),
        ("agent", {"id": "n", "result": {"sessionId": session}}),
    ]


def text(words):
    return {"type": "text", "text": words}


def ask(number, *blocks, session="s"):
    params = {"sessionId": session, "prompt": [text(b) if type(b) is str else b for b in blocks]}
    return "editor", {"id": number, "method": "session/prompt", "params": params}


def update(kind, session="s", /, **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    return "agent", {"method": "session/update", "params": params}


def say(words, session="s", **fields):
    return update("agent_message_chunk", session, content=text(words), **fields)


def done(number, reason="end_turn"):
    return "agent", {"id": number, "result": {"stopReason": reason}}


def bodies(sandbox, **options):
    return [message["body"] for message in sandbox.tail(**options)]


def test_attachments_and_thoughts_are_not_speech(sandbox, play):
    file = {"type": "resource", "resource": {"uri": "file:///a/my%20cart.py", "text": "CONTENT"}}
    link = {"type": "resource_link", "uri": "file:///a/b.py", "name": "b.py"}
    image = {"type": "image", "data": "CONTENT", "mimeType": "image/png"}
    frames = [ask(1, "Compare ", file, "with", link, ".", image)]
    frames += [update("agent_thought_chunk", content=text("CONTENT")), update("from_the_future")]
    assert play([*opening(sandbox.project), *frames, say("Half \ud83d"), done(1)]) == ""
    assert bodies(sandbox) == ["Compare @my cart.py with @b.py. [image]", "Half \ufffd"]
    assert sandbox.tail()[1]["author"] == "big-agent"
    assert "CONTENT" not in json.dumps(sandbox.rows())


def test_failures_and_a_cancellation_that_is_answered_with_an_error(sandbox, play):
    error = {"code": -32603, "message": "Internal error", "data": {"details": "quota spent"}}
    cancel = "editor", {"method": "session/cancel", "params": {"sessionId": "s"}}
    play(
        [
            *opening(sandbox.project),
            *(ask(1, "One"), ("agent", {"id": 1, "error": error})),
            *(ask(2, "Two"), say("So far"), cancel, ("agent", {"id": 2, "error": error})),
            *(ask(3, "Three"), say("Long"), done(3, "max_tokens")),
        ]
    )
    replies = sandbox.tail()[1::2]
    assert [(r["body"], r["meta"]["status"], r["meta"].get("failure_reason")) for r in replies] == [
        ("did not answer: Internal error: quota spent", "failed", "Internal error: quota spent"),
        ("So far", "cancelled", None),
        ("Long", "failed", "the model reached its token limit"),
    ]


def test_sessions_go_to_their_own_projects_and_queued_prompts_keep_their_replies(sandbox, play):
    other = sandbox.folder / "other"
    (other / ".git").mkdir(parents=True)
    (sandbox.project / "src").mkdir()
    read = {"toolCallId": "c", "kind": "read", "locations": [{"path": "a.py"}]}
    play(
        [
            *opening(sandbox.project / "src"),
            *opening(other, session="t")[2:],
            *(ask(1, "First"), ask(2, "Elsewhere", session="t"), ask(3, "Queued")),
            *(
                update("tool_call_update", toolCallId="c", status="completed"),
                update("tool_call", **read),
            ),
            *(say("To "), say("There", "t"), say("first"), done(2), done(1)),
            *(say("To queued"), done(3)),
        ]
    )
    assert bodies(sandbox) == ["First", "Queued", "To first", "To queued"]
    assert sandbox.tail()[2]["trace"][0]["reads"] == ["src/a.py"]
    assert bodies(sandbox, cwd=other) == ["Elsewhere", "There"]


def test_a_command_in_the_editors_terminal_has_its_output(sandbox, play):
    call = {"toolCallId": "c", "kind": "execute", "rawInput": {"command": ["make", "all of it"]}}
    asking = {"sessionId": "s", "terminalId": "t"}
    play(
        [
            *opening(sandbox.project),
            ask(1, "Build"),
            update("tool_call", **call, content=[{"type": "terminal", "terminalId": "t"}]),
            # The agent's request has the same id as the editor's prompt.
            ("agent", {"id": 1, "method": "terminal/output", "params": asking}),
            ("editor", {"id": 1, "result": {"output": "no rule", "exitStatus": {"exitCode": 2}}}),
            update("tool_call_update", toolCallId="c", status="completed", content=[]),
            *(say("It fails."), done(1)),
        ]
    )
    (step,) = sandbox.tail()[1]["trace"]
    assert (step["command"], step["status"]) == ("make 'all of it'", "failed")
    assert step["result"] == {"output": "no rule", "exit_code": 2, "error": "exit 2"}


def test_version_2_patches_terminals_and_permissions(sandbox, play):
    root = sandbox.project
    patch = (
        "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n"
        "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
        "diff --git a/data.py b/data.py\n--- /dev/null\n+++ b/data.py\n@@ -0,0 +1 @@\n+new\n"
    )
    changes = [{"operation": "add", "path": f"{root}/data.py"}, {"path": f"{root}/a.py"}]
    diff = {"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": patch}}
    question = {
        "sessionId": "s",
        "title": "Push?",
        "subject": {"type": "command", "command": "git push", "cwd": str(root)},
        "options": [{"optionId": "no", "name": "No", "kind": "reject_always"}],
    }
    halves = [base64.b64encode(part).decode() for part in (b"caf\xc3", b"\xa9")]
    shown = [{"type": "terminal", "terminalId": "t"}]
    play(
        [
            *opening(root, version=2),
            *(ask(1, "Edit"), update("state_update", state="idle")),
            ("agent", {"id": 1, "result": {"messageId": "u"}}),
            update("state_update", state="running"),
            update("tool_call_update", toolCallId="e", name="patch", status="completed"),
            update("tool_call_content_chunk", toolCallId="e", content=diff),
            *(update("terminal_output_chunk", terminalId="t", data=half) for half in halves),
            update("tool_call_update", toolCallId="x", status="completed", content=shown),
            ("agent", {"id": 0, "method": "session/request_permission", "params": question}),
            ("editor", {"id": 0, "result": {"outcome": {"outcome": "selected", "optionId": "no"}}}),
            say("A draft", messageId="m"),
            update("agent_message", messageId="m", content=[text("Edited.")]),
            update("state_update", state="idle"),
        ]
    )
    assert bodies(sandbox) == ["Edit", "Edited."]
    edit, command, push = sandbox.tail()[1]["trace"]
    assert edit["writes"] == ["data.py", "a.py"]
    assert edit["edits"] == [
        {"path": "a.py", "old": "two\n", "new": "2\n"},
        {"path": "data.py", "old": "", "new": "new\n"},
    ]
    assert command["result"] == {"output": "café"}
    assert (push["command"], push["status"]) == ("git push", "denied")


def test_a_failure_to_log_is_said_once_and_the_conversation_goes_on(sandbox, play):
    sandbox.apx_home.write_text("a file", encoding="utf-8")
    turns = [frame for n in (1, 2) for frame in (ask(n, "Hi"), say("Hello"), done(n))]
    (complaint,) = play([*opening(sandbox.project), *turns]).splitlines()
    assert complaint.startswith("apx-ls: something was not logged") and ".apx" in complaint


def test_broken_settings_stop_no_logging(sandbox, play):
    sandbox.settings("not toml")
    play([*opening(sandbox.project), ask(1, "Hi"), say("Hello"), done(1)])
    assert [row["body"] for row in sandbox.rows()] == ["Hi", "Hello"]


def test_the_home_folder_and_a_project_that_declined_are_not_logged(sandbox, play):
    (sandbox.project / ".apc").mkdir()
    (sandbox.project / ".apc/project.json").write_text('{"apx": "declined"}', encoding="utf-8")
    for folder in (sandbox.home, sandbox.project):
        assert play([*opening(folder), ask(1, "Hi"), say("Hello"), done(1)]) == ""
    assert sandbox.rows() == []


def test_cached_tokens_are_counted_whether_or_not_the_input_includes_them(sandbox, play):
    frames = opening(sandbox.project)
    for number, sent in enumerate((100, 10)):
        usage = {"inputTokens": sent, "cachedReadTokens": 90, "outputTokens": 5, "totalTokens": 105}
        ended = {"id": number, "result": {"stopReason": "end_turn", "usage": usage}}
        frames += [ask(number, "Go"), say("Done."), ("agent", ended)]
    play(frames)
    counted = {"input_tokens": 100, "cache_read_tokens": 90, "output_tokens": 5}
    assert [reply["meta"]["usage"] for reply in sandbox.tail()[1::2]] == [counted, counted]
