"""`exec` against a scripted endpoint: the answer, and every way of not getting one."""

import json
import signal
import subprocess
from contextlib import suppress

import pytest

from support.client import ResponseError, path_of
from support.openai_endpoint import KEY, MODEL, Cut, Hold, Status
from support.sandbox import APX_LS, eventually


def begin(server, **arguments):
    return server.start(
        "workspace/executeCommand", {"command": "apx.exec", "arguments": [arguments]}
    )


def live_view(server):
    return path_of(server.wait_for("window/showDocument")["uri"])


def test_a_reply_streams_into_a_view_and_the_conversation_continues(sandbox, model, server):
    model.script(Hold("Totals are ", "in cents."), "Yes, always.")
    selection = {"text": "x = ```", "path": str(sandbox.project / "cart.py"), "line": 3}
    asked = begin(server, prompt="What unit?", selection=selection)
    eventually(lambda: "Totals are" in live_view(server).read_text(encoding="utf-8"))
    prompt = "What unit?\n\nFrom cart.py, line 3:\n````\nx = ```\n````"
    assert [row["body"] for row in sandbox.rows()] == [prompt]

    model.release()
    first = asked.result(60)
    reply = first["message"]
    assert (reply["channel"], reply["body"], reply["trace"]) == ("exec", "Totals are in cents.", [])
    assert reply["meta"]["usage"] == {"input_tokens": 12, "output_tokens": 5}
    assert path_of(first["uri"]).read_text(encoding="utf-8").count("Totals are in cents.") == 1
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"

    second = server.command("apx.exec", prompt="Sure?", session=first["session"], model="other")
    assert second["session"] == first["session"]
    assert [request["model"] for request in model.requests] == [MODEL, "other"]
    assert model.requests[1]["messages"] == [
        {"role": "user", "content": prompt},
        {"role": "assistant", "content": "Totals are in cents."},
        {"role": "user", "content": "Sure?"},
    ]


def test_every_failure_is_explained_and_logged(sandbox, model, server):
    def fails(words, body=None):
        with pytest.raises(ResponseError, match=words) as refusal:
            server.command("apx.exec", prompt=f"Asked for {words}", session="s")
        prompt, reply = server.command("apx.tail", view=False)["messages"][-2:]
        assert refusal.value.code == -32803
        assert (prompt["body"], reply["meta"]["status"]) == (f"Asked for {words}", "failed")
        assert reply["meta"]["failure_reason"] == refusal.value.message
        assert reply["body"] == (body or f"did not answer: {refusal.value.message}")

    model.script(Status(401, f"Incorrect API key: {KEY}"), Status(429), Status(404), Status(503))
    fails("401: Incorrect API key.*Set OPENAI_API_KEY")
    fails("429.*rate limit")
    fails(f"404.*{MODEL}")
    fails("503.*later")
    model.script(" ", Cut("Half an ans"), Hold("Slow"))
    fails("empty answer")
    fails("cut short", body="Half an ans")
    sandbox.settings("[model]\ntimeout_seconds = 1")
    fails("Timed out.*timeout_seconds", body="Slow")
    sandbox.settings("")
    model.close()
    fails("could not be reached")

    view = server.command("apx.chat", session="s")["uri"]
    text = path_of(view).read_text(encoding="utf-8")
    assert "_Failed: The answer from 127.0.0.1" in text and "Try again._" in text
    assert "under [model]" in text and "\\[" not in text
    saved = [
        each["command"]["arguments"][0].get("message") for each in server.ask("codeLens", view)
    ]
    silent = {each["id"] for each in sandbox.tail() if each["body"].startswith("did not")}
    assert any(saved) and silent.isdisjoint(saved)
    with pytest.raises(ResponseError, match=r"empty|nothing"):
        server.command("apx.saveNote", message=min(silent))

    assert KEY not in json.dumps(sandbox.rows())
    history = model.requests[-1]["messages"]
    assert [message["role"] for message in history] == ["user", "assistant", "user"]
    assert not any("did not answer" in message["content"] for message in history)


def test_a_question_that_is_tried_again_is_put_once_and_no_half_answer_passes_for_whole(
    sandbox, model, server
):
    model.script(Status(503), Cut("Half of why"), "Because.", Cut("Half of how"), "Now.")
    for prompt in ("Why?", "Why?", "Why?", "How?", "When?"):
        with suppress(ResponseError):
            server.command("apx.exec", prompt=prompt, session="s")
    said = [[each["content"] for each in request["messages"]] for request in model.requests]
    assert said[:3] == [["Why?"]] * 3
    half = "Half of how\n\n[This turn failed before the answer was complete.]"
    assert said[4] == ["Why?", "Because.", "How?", half, "When?"]


def test_cancelling_keeps_what_had_come(sandbox, model, server):
    model.script(Hold("The shop began"))
    asked = begin(server, prompt="Write a history.")
    eventually(lambda: "The shop began" in live_view(server).read_text(encoding="utf-8"))
    server.notify("$/cancelRequest", {"id": asked.id})
    (reply,) = eventually(lambda: sandbox.rows()[1:])
    assert (reply["body"], reply["meta"]["status"]) == ("The shop began", "cancelled")


def test_any_process_can_stop_a_turn_and_a_plugins_turn_always_ends(sandbox, model, start_server):
    def attended(server, session):
        (prompt,) = server.command("apx.log", prompt="Why?", session=session, key=session)["ids"]
        given = {"command": "apx.attend", "arguments": [prompt]}
        waiting = server.start("workspace/executeCommand", given)
        eventually(lambda: list(sandbox.apx_home.rglob(f"pending/{prompt}")))
        return waiting

    def ends():
        replies = [each for each in sandbox.tail() if each["type"] == "agent"]
        return {each["session"]: each["meta"].get("status", "ok") for each in replies}

    server, leaving = start_server(), start_server()
    model.script(Hold())
    asked = begin(server, prompt="Silent?", session="silent")
    eventually(lambda: model.requests)
    told, answered = attended(server, "told"), attended(server, "answered")
    attended(leaving, "left")

    view = leaving.command("apx.chat", session="silent")["uri"]
    lenses = leaving.request("textDocument/codeLens", {"textDocument": {"uri": view}})
    (stop,) = (lens for lens in lenses if lens["command"]["title"] == "Stop")
    assert leaving.apply(stop)["turns"] == 1
    assert ends() == {"silent": "cancelled"}
    with pytest.raises(ResponseError, match="Cancelled"):
        asked.result(60)

    assert sandbox.run("cancel", "--session", "told").stdout == "Stopped 1 turn.\n"
    assert told.result(60) == {"stop": True}
    server.command("apx.log", reply="Because.", key="answered")
    server.notify("$/cancelRequest", {"id": answered.id})
    assert answered.result(60) == {"stop": False}
    leaving.close()
    assert ends() == {"silent": "cancelled", "answered": "ok", "left": "cancelled"}
    assert sandbox.run("cancel").stdout == "No turn is running.\n"


def test_the_next_server_logs_the_outcome_for_one_that_died(sandbox, model, start_server):
    model.script(Hold(), Hold("", "Alive."))
    doomed, living = start_server(), start_server()
    begin(doomed, prompt="First?", session="dies")
    eventually(lambda: model.requests)
    asked = begin(living, prompt="Second?", session="lives")
    eventually(lambda: model.requests[1:])
    doomed.process.kill()
    doomed.process.wait()

    start_server()
    (failure,) = eventually(lambda: sandbox.rows()[2:])
    assert failure["body"] == "did not answer: apx-ls was stopped before the answer came"
    assert (failure["meta"]["session_id"], failure["meta"]["failed"]) == ("dies", True)
    model.release()
    assert asked.result(60)["message"]["body"] == "Alive."
    assert len(sandbox.rows()) == 4


def test_the_cli_prints_only_the_reply_and_logs_an_interrupt(sandbox, model, put):
    put(".apc/agents/reviewer.md", "---\nmodel: ollama:llama3.2:1b\n---\nBe brief.")
    model.script("Fine.\x1b[2J", Hold())
    done = sandbox.run("exec", "reviewer", "-", stdin="\ufeffIs it\r\nfine?\r\n")
    assert done.stdout == "Fine.␛[2J\n"
    assert model.requests[0]["model"] == "llama3.2:1b"
    assert [(m["author"], m["body"]) for m in sandbox.tail()] == [
        ("user", "Is it\nfine?"),
        ("reviewer", "Fine.\x1b[2J"),
    ]

    process = subprocess.Popen([APX_LS, "exec", "More?"], cwd=sandbox.project, env=sandbox.env)
    eventually(lambda: model.requests[1:])
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert sandbox.rows()[-1]["meta"]["status"] == "cancelled"


def test_the_settings_name_the_endpoint_and_the_keys_variable(sandbox, model):
    sandbox.env |= {
        "OPENAI_BASE_URL": "http://127.0.0.1:99999",
        "WORK_LLM": "key-from-another-variable",
    }
    assert "to an address such as" in sandbox.run("exec", "Hello", check=False).stderr
    sandbox.settings(f'[model]\nname = "m"\nbase_url = "{model.url}/v1"\napi_key_env = "WORK_LLM"')
    model.script("Your key is key-from-another-variable.")
    assert sandbox.run("exec", "Hello").stdout == "Your key is [$WORK_LLM].\n"
    assert model.headers[0]["authorization"] == "Bearer key-from-another-variable"


def test_with_nothing_set_up_each_command_says_what_to_set(sandbox, put, server):
    put(".apc/agents/reviewer.md", "Review.")
    for command, arguments, words in [
        ("exec", {"prompt": "Hi"}, "`apx-ls settings`.*OPENAI_MODEL and OPENAI_API_KEY"),
        ("run", {"prompt": "Hi"}, "gemini.* on PATH.*`apx-ls settings`"),
        ("run", {"prompt": "Hi", "runtime": "codex"}, "`codex-acp` on PATH"),
        ("send", {"from": "a", "to": "reviewer", "body": "Hi"}, "OPENAI_MODEL.*on PATH"),
        ("exec", {"prompt": " \n"}, "^prompt: is empty"),
        ("exec", {"prompt": "Hi", "agent": "../x"}, "^agent: .* use reviewer"),
        ("run", {"prompt": "Hi", "runtime": "/bin/sh"}, "^runtime: .* is not known"),
        ("send", {"from": "a", "to": "nobody", "body": "Hi"}, "^to: .* use reviewer, claude-code"),
        ("send", {"from": "reviewer", "to": "Reviewer", "body": "Hi"}, "^to: is the sender"),
        ("compact", {"session": "none"}, "^session: .* no speech"),
    ]:
        with pytest.raises(ResponseError, match=words):
            server.command(f"apx.{command}", **arguments)
    assert sandbox.rows() == []

    file = sandbox.apx_home / "apx-ls.toml"
    assert sandbox.run("settings").stdout == f"{file}\n"
    example = file.read_bytes()
    file.write_bytes(b"[capture]\r\nenabled = false")
    for _ in range(2):
        assert server.command("apx.settings")["line"] == 3
    wanted = b"[capture]\nenabled = false\n\n" + example
    assert file.read_bytes() == wanted.replace(b"\n", b"\r\n")
    assert sandbox.run("messages", "tail").stderr == ""
