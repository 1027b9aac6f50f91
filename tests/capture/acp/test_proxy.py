"""The proxy is transparent, and logs the real Gemini CLI once beside the watcher."""

import json
import random
import signal
import subprocess
import sys

import pytest

from support.gemini import Gemini, Hold, read, shell
from support.sandbox import APX_LS, eventually

ECHO = """if True:
    import shutil, sys
    shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
    sys.stderr.buffer.write(b"said \\xff" + repr(sys.argv[1:]).encode())
    sys.exit(7)
"""


def test_bytes_arguments_stderr_and_status_pass_unchanged(sandbox, proxy):
    frames = [
        b'{ "method" : "unknown/kind",\t"params": [1.0, "\\ud83d"] }\r\n\n',
        b'{"method": "session/update", "params": {"update": "%s"}}\n' % (b"x" * 5_000_000),
        b'[{"id": {}, "result": 1}, 7]\n{"method": ["a"], "id": 1, "params": {}}\n',
        b"[" * 5000 + b"\n",
        random.Random(1).randbytes(100_000),
        b'\n{"no": "newline"',
    ]
    process = proxy(sys.executable, "-c", ECHO, "--help", "--", "a b")
    stdout, stderr = process.communicate(b"".join(frames), timeout=60)
    assert stdout == b"".join(frames)
    assert (stderr, process.returncode) == (b"said \xff['--help', '--', 'a b']", 7)
    assert sandbox.rows() == []


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGPIPE", "SIGKILL"])
def test_a_signal_reaches_the_agent_and_its_open_turn_is_logged(name, sandbox, proxy):
    process = proxy("cat")
    for frame in (
        {
            "id": 1,
            "method": "session/load",
            "params": {"sessionId": "s", "cwd": str(sandbox.project)},
        },
        {"id": 2, "method": "session/prompt", "params": prompt("s", "Hello")},
    ):
        process.stdin.write(json.dumps(frame).encode() + b"\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline()) == frame
    process.send_signal(getattr(signal, name))
    assert (process.wait(30), process.stderr.read()) == (-getattr(signal, name), b"")
    assert [row["body"] for row in sandbox.rows()] == [
        "Hello",
        "did not answer: the agent stopped before it finished",
    ]


def test_a_missing_agent_is_named(sandbox):
    done = sandbox.run("acp", "--", "no-such-agent", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "no-such-agent is not a program on PATH" in done.stderr


def prompt(session, text):
    return {"sessionId": session, "prompt": [{"type": "text", "text": text}]}


class Editor:
    def __init__(self, process):
        self.process, self.count = process, 0

    def send(self, **frame):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params, cancel_at=None):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        for line in self.process.stdout:
            frame = json.loads(line)
            is_asking = frame.get("method") == "session/request_permission"
            if cancel_at and cancel_at.encode() in line:
                self.send(method="session/cancel", params={"sessionId": params["sessionId"]})
                if is_asking:
                    self.send(id=frame["id"], result={"outcome": {"outcome": "cancelled"}})
            elif is_asking:
                choice = "cancel" if b"rm -r" in line else "proceed_once"
                self.send(
                    id=frame["id"], result={"outcome": {"outcome": "selected", "optionId": choice}}
                )
            elif "method" not in frame:
                return frame["result"]
        raise AssertionError(self.process.stderr.read())


def test_gemini_through_the_proxy_with_the_watcher_on(sandbox, proxy):
    (sandbox.project / "cart.py").write_text("TOTAL = 19\n", encoding="utf-8")
    sandbox.settings("[capture]\nquiet_seconds = 0.3")
    place = {"cwd": str(sandbox.project), "mcpServers": []}
    watch = [APX_LS, "capture", "--watch", "--json", "--attached"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        Gemini(sandbox) as gemini,
        subprocess.Popen(watch, cwd=sandbox.project, env=sandbox.env, **pipes) as watcher,
    ):
        watcher.stdout.readline()
        gemini.script(read("cart.py", say="Opening it."), "It is 19.")
        gemini.script(shell("sleep 1; exit 3"), shell("rm -r gone"), "It fails.")
        gemini.script(Hold("Once upon"), "Going on.", "Going on.", "After a restart.")

        editor = Editor(proxy("gemini", "--acp"))
        editor.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        session = editor.request("session/new", place)["sessionId"]
        for text in ("The total?", "Check it.", "A story?", "continue", "continue"):
            editor.request("session/prompt", prompt(session, text), cancel_at="Once upon")
        editor.process.communicate(timeout=60)

        editor = Editor(proxy("gemini", "--acp"))
        editor.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        editor.request("session/load", place | {"sessionId": session})
        editor.request("session/prompt", prompt(session, "continue"))
        editor.process.communicate(timeout=60)

        def seen_by_both():
            prompts = [message for message in sandbox.tail() if message["type"] == "user"]
            return sum("twins" in message["meta"] for message in prompts) >= 6

        eventually(seen_by_both)
        eventually(lambda: "exit_code" in sandbox.tail()[3]["trace"][0]["result"])

    assert sandbox.json("capture")[-1]["turns"] == 0
    messages = sandbox.tail()
    assert [message["body"] for message in messages] == [
        *("The total?", "It is 19.", "Check it.", "It fails.", "A story?", "Once upon"),
        *("continue", "Going on.", "continue", "Going on.", "continue", "After a restart."),
    ]
    assert {(m["channel"], m["session"]) for m in messages} == {("runtime", session)}
    (reading,) = messages[1]["trace"]
    assert (reading["tool"], reading["reads"]) == ("read_file", ["cart.py"])
    assert "TOTAL = 19" in json.dumps(reading["result"])
    assert [(s["command"], s["status"], s["permission"]) for s in messages[3]["trace"]] == [
        ("sleep 1; exit 3", "failed", "allow_once"),
        ("rm -r gone", "denied", "reject_once"),
    ]
    statuses = [message["meta"].get("status", "ok") for message in messages[1::2]]
    assert statuses == ["ok", "ok", "cancelled", "ok", "ok", "ok"]


def test_geminis_cancelled_turns_have_their_commands_and_outcomes_at_once(sandbox, proxy):
    with Gemini(sandbox) as gemini:
        gemini.script(shell("ls nothing-here"), Hold("Once upon"))
        gemini.script(shell("ls nor-here"), [shell("touch one"), shell("touch two")])
        editor = Editor(proxy("gemini", "--acp"))
        editor.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        place = {"cwd": str(sandbox.project), "mcpServers": []}
        session = editor.request("session/new", place)["sessionId"]
        for moment in ("Once upon", "touch one"):
            editor.request("session/prompt", prompt(session, "Look."), cancel_at=moment)
        eventually(lambda: sandbox.run("tail").stdout.count("exit 2 ls: cannot access") == 2)
        shown = sandbox.run("tail").stdout
        editor.process.communicate(timeout=60)
    assert shown.count("Cancelled.") == 2 and "touch two — denied" in shown
    assert "policy" not in shown and "rewind" not in shown
