"""`run` through the real Gemini CLI."""

import json
import os
import signal
import sys

import psutil
import pytest

from support.client import ResponseError, path_of
from support.gemini import Status, edit, shell, write
from support.sandbox import APX_LS, eventually
from support.terminal import Terminal

# One process leaves its parent and its session at once, as a daemon does; none takes a hint.
LINGERING = "trap '' TERM HUP; (setsid sleep 600 & echo $! $$ > p); mv p sleepers; sleep 600"


def begin(server, **arguments):
    return server.start(
        "workspace/executeCommand", {"command": "apx.run", "arguments": [arguments]}
    )


def choosing(*titles):
    remaining = iter(titles)
    return lambda params: {"title": title} if (title := next(remaining)) else None


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def in_a_long_command(sandbox, gemini, server):
    """The request, and the ids of the agent and of what its command has started."""
    gemini.script(shell("sh linger.sh", say="Waiting."))
    (sandbox.project / "linger.sh").write_text(LINGERING, encoding="utf-8")
    server.answers["window/showMessageRequest"] = choosing("Allow")
    asked = begin(server, prompt="Wait.")
    file = sandbox.project / "sleepers"
    sleepers = eventually(lambda: file.exists() and file.read_text(encoding="utf-8"), 60)
    return asked, [*gemini.pids(), *map(int, sleepers.split())]


def test_a_turn_with_permissions_is_logged_once_and_continued(sandbox, gemini, put, server):
    cart = put("cart.py", "a = 1\nb = 2\nc = 3\n")
    put("AGENTS.md", "Prices are in cents.")
    gemini.script(shell("echo [a](b)", say="Looking."), edit("cart.py", "b = 2", "b = 5"))
    gemini.script(shell("touch never.txt"), "I changed b.", "It was 2.")
    server.answers["window/showMessageRequest"] = choosing("Reject", "Allow for this turn", None)

    first = server.command("apx.run", prompt="Fix b.")
    reply = first["message"]
    assert (reply["channel"], reply["author"], reply["body"]) == (
        "runtime",
        "gemini",
        "I changed b.",
    )
    assert reply["meta"]["interim"] == ["Looking."]
    assert [(s["tool"], s["status"], s["permission"]) for s in reply["trace"]] == [
        ("run_shell_command", "denied", "reject_once"),
        ("replace", "ok", "allow_always"),
        ("run_shell_command", "denied", "unanswered"),
    ]
    assert reply["trace"][1]["edits"] == [{"path": "cart.py", "old": "b = 2\n", "new": "b = 5\n"}]
    assert "b = 5" in cart.read_text() and not (sandbox.project / "never.txt").exists()
    question = server.sent("window/showMessageRequest")[0]
    assert question["message"] == "gemini asks to run: echo [a] (b)"
    assert [a["title"] for a in question["actions"]] == [
        "Allow",
        "Reject",
        "Allow for this turn",
    ]
    assert all(map(is_gone, gemini.pids()))

    second = server.command("apx.run", prompt="What was b?", session=first["session"])
    assert second["session"] == first["session"]
    seen = json.dumps(gemini.requests[-1]["contents"])
    assert [seen.count(text) for text in ("Fix b.", "I changed b.", "in cents")] == [1, 1, 1]

    assert server.command("apx.capture")["turns"] == 0
    messages = sandbox.tail()
    assert [m["body"] for m in messages] == ["Fix b.", "I changed b.", "What was b?", "It was 2."]
    assert {m["session"] for m in messages} == {first["session"]}
    assert [each["id"] for each in server.command("apx.sessions")["sessions"]] == [first["session"]]
    assert [step["status"] for step in messages[1]["trace"]] == ["denied", "ok", "denied"]
    assert messages[1]["trace"][1]["args"]["old_string"] == "b = 2"


def test_a_request_is_shown_whole_and_waits_until_its_turn_ends(sandbox, gemini, put, server):
    def shown(text):
        view = path_of(server.wait_for("window/showDocument")["uri"])
        eventually(lambda: text in view.read_text(encoding="utf-8"), 90)
        return view

    def request(number):
        return eventually(lambda: server.sent("window/showMessageRequest")[number:])[0]["apx"]

    put("cart.py", "a = 1\nb = 2\n")
    sandbox.settings("[capture]\nquiet_seconds = 0.001")
    command = "touch one\ntouch " + "long" * 600
    failing = shell("ls nothing-here", say="Edited.")  # It needs no permission.
    gemini.script(edit("cart.py", "b = 2", "b = 5"), failing, [shell(command), shell("touch two")])
    gemini.script(*[Status(429, "Resource has been exhausted")] * 10)
    server.answers["window/showMessageRequest"] = choosing("Later", "Later")
    asked = begin(server, prompt="Fix b.")
    view = shown("    ```diff\n    @@ -1,2 +1,2 @@\n     a = 1\n    -b = 2\n    +b = 5\n    ```")
    server.command("apx.capture")  # The agent's file is quiet, and its turn is not over.
    assert [message["body"] for message in sandbox.tail()] == ["Fix b."]
    lenses = {each["command"]["title"]: each for each in server.ask("codeLens", view.as_uri())}
    assert lenses.keys() >= {"Allow", "Reject", "Allow for this turn", "Stop"}
    server.apply(lenses["Allow"])

    shown(command.replace("\n", "\n    "))
    server.open(view.as_uri())
    server.notify("textDocument/didClose", {"textDocument": {"uri": view.as_uri()}})
    server.command("apx.decide", request=request(1)["request"])
    eventually(lambda: server.sent("window/showDocument")[1:])
    view = shown("_Waiting for your answer._")
    assert server.command("apx.cancel", session=request(1)["session"])["turns"] == 1
    with pytest.raises(ResponseError, match="Cancelled"):
        asked.result(60)
    shown("denied: the turn ended before you answered")
    shown("`ls nothing-here` — exit 2 `ls: cannot access")
    shown("`touch two` — denied: the turn ended before you answered")
    text = view.read_text(encoding="utf-8")
    assert text.index("you allowed it +1 −1") < text.index("Edited.")
    with pytest.raises(ResponseError, match="That request is over"):
        server.command("apx.decide", request=request(1)["request"], option="Allow")
    assert not (sandbox.project / "one").exists()

    asked = begin(server, prompt="Go on.", session=request(1)["session"])
    shown("_gemini has met a rate limit or a quota, and is trying again…_")


def test_a_conversation_that_the_agent_has_lost_goes_on_from_the_log(sandbox, gemini, model):
    said = [("Plant a tree.", "Yes."), ("Where?", "Here."), ("Name it.", "Juniper.")]
    old = {"runtime": "gemini", "session": "old"}
    sandbox.log(*(old | {"prompt": prompt, "reply": reply} for prompt, reply in said))
    model.script("They talked.")
    sandbox.run("compact", "old")
    # Behind the proxy, which must not log the turn a second time.
    proxied = json.dumps([APX_LS, "acp", "--", "gemini", "--acp"])
    sandbox.settings(f"[runtimes.gemini]\ncommand = {proxied}\n[capture]\nquiet_seconds = 0.001")
    gemini.script(write("name.txt", "Juniper"), "I may not write.")
    (result,) = sandbox.json("run", "--session", "old", "Write that down.")
    assert result["session"] == "old"
    assert result["message"]["trace"][0]["permission"] == "unanswered"
    assert not (sandbox.project / "name.txt").exists()
    sent = json.dumps(gemini.requests[0]["contents"])
    assert "You answered:\\n> Juniper." in sent and "They talked." in sent
    assert "opened this conversation\\n\\n> Plant a tree." in sent
    sandbox.run("capture")
    assert [m["session"] for m in sandbox.tail() if m["type"] != "compact"] == ["old"] * 8


def test_a_person_at_a_terminal_is_asked_and_can_interrupt(sandbox, gemini):
    gemini.script(write("a.txt", "A", say="Writing it."), write("b.txt", "B"))
    script = '"$0" run "Write both."; echo status $?'
    with Terminal(sandbox, "sh", "-c", script, APX_LS) as terminal:
        terminal.see("Writing it.", "+A", "gemini asks to change a.txt", "Choose", seconds=60)
        terminal.enter("1")
        eventually(lambda: terminal.screen().count("Choose") == 2)
        psutil.Process(gemini.pids()[0]).parents()[1].send_signal(signal.SIGINT)
        terminal.see("apx-ls: Cancelled.", "status 130")
    reply = sandbox.tail()[-1]
    assert reply["meta"]["status"] == "cancelled"
    assert [step["status"] for step in reply["trace"]] == ["ok", "denied"]
    assert [file.name for file in sandbox.project.glob("*.txt")] == ["a.txt"]


def test_cancelling_stops_the_agent_and_its_command(sandbox, gemini, server):
    asked, pids = in_a_long_command(sandbox, gemini, server)
    server.notify("$/cancelRequest", {"id": asked.id})
    eventually(lambda: all(map(is_gone, pids)))
    _, reply = eventually(lambda: (messages := sandbox.tail())[1:] and messages)
    assert (reply["meta"]["status"], reply["meta"]["interim"]) == ("cancelled", ["Waiting."])
    for _ in ("from the wire", "with the agent's file"):
        (step,) = sandbox.tail()[1]["trace"]
        assert (step["command"], step["status"]) == ("sh linger.sh", "failed")
        assert step["result"]["error"] == "stopped before it ended"
        sandbox.run("capture")


def test_no_child_outlives_a_killed_server(sandbox, gemini, start_server):
    server = start_server()
    _, pids = in_a_long_command(sandbox, gemini, server)
    pids += [child.pid for child in psutil.Process(server.process.pid).children(recursive=True)]
    server.process.kill()
    eventually(lambda: all(map(is_gone, pids)))

    server = start_server()
    eventually(lambda: sandbox.tail()[1:])
    server.command("apx.capture")
    prompt, reply = sandbox.tail()
    assert (reply["session"], reply["meta"]["status"]) == (prompt["session"], "failed")
    assert reply["meta"]["failure_reason"] == "apx-ls was stopped before the answer came"


def test_an_agent_that_crashes_leaves_a_failure_and_no_command(sandbox, gemini, server):
    asked, pids = in_a_long_command(sandbox, gemini, server)
    os.kill(pids[0], signal.SIGKILL)
    with pytest.raises(ResponseError, match="gemini exited with status 137 before it answered"):
        asked.result(60)
    assert all(map(is_gone, pids))
    reply = sandbox.tail()[-1]
    assert reply["meta"]["status"] == "failed"
    assert reply["trace"][0]["result"] == {"error": "did not finish"}


def test_an_agent_that_needs_a_login_says_so(sandbox, gemini):
    del sandbox.env["GEMINI_API_KEY"]
    done = sandbox.run("run", "--runtime", "gemini-cli", "Hello", check=False)
    assert done.returncode == 1 and "gemini needs a login" in done.stderr
    prompt, reply = sandbox.tail()
    assert prompt["body"] == "Hello" and "needs a login" in reply["meta"]["failure_reason"]


def test_agents_of_the_users_own_that_fail(sandbox, start_server):
    sandbox.env["ACME_TOKEN"] = "a-token-of-ours"
    server = start_server()
    answering = """if True:
        import json, sys, time
        for line in sys.stdin:
            request = json.loads(line)
            if request["method"] == "session/prompt":
                %s
            result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
            print("a log line")
            print(json.dumps({"id": request["id"], "result": result}), flush=True)
    """
    retrying = "print('Failed with status 429. Retrying.', file=sys.stderr); time.sleep(600)"
    for program, timeout, words in [
        ("import os; exit('bad: ' + os.environ['ACME_TOKEN'])", 60, r"status 1.*\[\$ACME_TOKEN\]"),
        ("import time; time.sleep(600)", 1, "Timed out: acme sent nothing for 1 s"),
        (answering % "time.sleep(600)", 2, "Timed out: acme sent nothing for 2 s"),
        (answering % retrying, 2, "acme was stopped, as its model kept refusing it with 429"),
        (answering % "pass", 60, "acme gave an empty answer"),
    ]:
        sandbox.settings(
            f"[runtimes.acme]\ncommand = {json.dumps([sys.executable, '-c', program])}"
        )
        with pytest.raises(ResponseError, match=words) as refusal:
            server.command("apx.run", prompt="Hello", timeout=timeout)
        prompt, reply = server.command("apx.tail", view=False)["messages"][-2:]
        assert (prompt["body"], reply["meta"]["failure_reason"]) == ("Hello", refusal.value.message)
    children = psutil.Process(server.process.pid).children(recursive=True)
    assert not [child for child in children if "-c" in child.cmdline()]


def test_runs_that_end_while_the_agent_starts_are_conversations_of_their_own(sandbox, server):
    sandbox.settings('[runtimes.acme]\ncommand = ["sleep", "600"]')
    with pytest.raises(ResponseError, match="Timed out") as failure:
        server.command("apx.run", prompt="Check the tests", timeout=0.1)
    asked = begin(server, prompt="Delete the tests folder")
    eventually(lambda: sandbox.rows()[2:])
    server.notify("$/cancelRequest", {"id": asked.id})
    eventually(lambda: sandbox.rows()[3:])
    session = failure.value.data["session"]
    messages = server.command("apx.tail", view=False)["messages"]
    assert [each["session"] == session for each in messages] == [True, True, False, False]
    assert messages[2]["session"] == messages[3]["session"]
    again = server.command("apx.context", prompt="Check the tests", session=session)
    assert (again["system"], again["history"]) == ("", [])


def test_a_server_that_exits_ends_an_agent_that_does_not_read(sandbox, server):
    deaf = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    command = [sys.executable, "-c", deaf]
    sandbox.settings(f"[runtimes.acme]\ncommand = {json.dumps(command)}")
    begin(server, prompt="Hello")
    file = sandbox.project / "pid"
    pid = int(eventually(lambda: file.exists() and file.read_text(encoding="utf-8")))
    assert [row["body"] for row in sandbox.rows()] == ["Hello"]
    server.close()
    eventually(lambda: is_gone(pid))
    assert [row["meta"].get("status") for row in sandbox.rows()] == [None, "cancelled"]
