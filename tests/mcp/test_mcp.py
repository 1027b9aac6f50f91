"""`apx-ls mcp`, through the official client."""

import json
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters

from apx_ls.mcp.answers import MAX_ANSWER, SHORT_ANSWER
from support.gemini import Gemini, write
from support.repository import Repository
from support.sandbox import APX_LS
from support.secrets import GITHUB_TOKEN, PASSWORD


class Agent:
    def __init__(self, client):
        self.client = client

    async def text(self, tool, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error == fails, result.content[0].text
        return result.content[0].text

    async def ask(self, tool, **arguments):
        return json.loads(await self.text(tool, **arguments))

    async def bodies(self, tool, **arguments):
        return [message["body"] for message in (await self.ask(tool, **arguments))["messages"]]


@asynccontextmanager
async def connected(sandbox, **options):
    server = StdioServerParameters(
        command=APX_LS, args=["mcp"], env=sandbox.env, cwd=sandbox.project
    )
    async with Client(server, **options) as client:
        yield Agent(client)


def snapshot(sandbox):
    disposable = ("mask-cache", "index")  # Any reader may load the database.
    files = (path for path in sandbox.folder.rglob("*") if path.parent.name not in disposable)
    return {path: path.read_bytes() for path in files if path.is_file()}


async def test_every_tool_gives_masked_speech_and_writes_nothing(sandbox):
    step = {
        "tool": "write_file",
        "args": {"path": "cart.py", "content": "RATE = 0.21\n", "password": PASSWORD},
        "result": f"LINT DUMP {GITHUB_TOKEN}",
    }
    prompt = f"{'Set the tax rate. ' * 4}Key {GITHUB_TOKEN}"  # A session's title ends inside it.
    turn = {"prompt": prompt, "reply": "The tax rate is 21%.", "runtime": "codex", "session": "s1"}
    reply = sandbox.log(turn | {"trace": [step]})[0]["ids"][1]
    sandbox.run("note", "--allow-secrets", "-t", "Tax", f"In `cart.py`; see {GITHUB_TOKEN}")
    (sandbox.project / "cart.py").write_text("\nRATE = 0.21\n")
    said = [prompt.replace(GITHUB_TOKEN, "[redacted GitHub token]"), "The tax rate is 21%."]
    Repository(sandbox).commit({})
    sandbox.run("capture")
    before = snapshot(sandbox)
    async with connected(sandbox) as agent:
        calls = {
            "recall": {"query": "what is the tax rate?"},
            "search": {"query": "tax"},
            "sessions": {},
            "digest": {},
            "conversation": {"around": reply},
            "file_history": {"path": "cart.py", "line": 2, "full": True},
            "lines": {"path": "cart.py"},
            "commit": {"revision": "HEAD"},
            "diff": {"message": reply},
            "notes": {},
            "brief": {},
            "actions": {"message": reply},
        }
        tools = (await agent.client.list_tools()).tools
        assert [tool.name for tool in tools] == list(calls)
        assert all(tool.annotations.read_only_hint for tool in tools)
        for name, arguments in calls.items():
            text = await agent.text(name, **arguments)
            assert GITHUB_TOKEN[:12] not in text and PASSWORD not in text
            assert ("LINT DUMP" in text) == (name == "actions")
            if name == "recall":  # One message stands for its turn.
                assert json.loads(text)["messages"][0]["body"] in said
            if name in ("search", "conversation", "file_history"):
                assert sorted(each["body"] for each in json.loads(text)["messages"]) == said
        (note,) = (await agent.ask("notes", query="tax"))["notes"]
        assert note["body"] == "In `cart.py`; see [redacted GitHub token]"
        assert (note["path"][:11], note["line"]) == (".apc/notes/", 2)
        assert [each["id"] for each in (await agent.ask("sessions"))["sessions"]] == ["s1"]
        assert "LINT DUMP" not in await agent.text("search", query="in:tools lint")
    assert snapshot(sandbox) == before


async def test_a_title_hides_a_secret_that_only_the_part_cut_off_gives_away(sandbox):
    step = {"tool": "write_file", "args": {"path": "db.py", "content": "POOL_SIZE = 21\n"}}
    prompt = f"Why is {PASSWORD} refused? {'Look closely. ' * 9}postgres://app:{PASSWORD}@db/shop"
    turn = {"prompt": prompt, "reply": "Fixed.", "session": "s1", "trace": [step]}
    sandbox.log(turn, *[turn | {"prompt": "Go on.", "trace": []}] * 4)
    (sandbox.project / "db.py").write_text("POOL_SIZE = 21\n")
    calls = {"sessions": {}, "digest": {}, "lines": {"path": "db.py"}, "diff": {"session": "s1"}}
    async with connected(sandbox) as agent:
        for name, arguments in calls.items():
            text = await agent.text(name, **arguments)
            assert "Why is [redacted password" in text and PASSWORD not in text


async def test_a_right_guess_at_a_secret_is_answered_like_a_wrong_one(sandbox):
    args = {"path": f"keys/{GITHUB_TOKEN}", "password": PASSWORD}
    turn = {"prompt": f"Why is {PASSWORD} refused?", "reply": "Fixed.", "session": "s1"}
    sandbox.log(turn | {"trace": [{"tool": "read_file", "args": args}]})
    sandbox.run("note", "--allow-secrets", "-t", "Key", f"See {GITHUB_TOKEN}")
    async with connected(sandbox) as agent:

        async def answers(password, token):
            patterns = (f"is {password}", f"redacted|{password}", f"is \ufffc|{password}")
            asked = (password, f"in:tools {token[:12]}", f"file:{token}")
            return [
                *[await agent.ask("search", query=each) for each in asked],
                *[await agent.ask("search", query=each, regex=True) for each in patterns],
                *[await agent.ask("recall", query=each) for each in (password, token)],
                await agent.ask("notes", query=token[:12]),
            ]

        wrong = await answers("qqqzzz", "ghp_qqqzzzqqq")
        assert await answers(PASSWORD[:6], GITHUB_TOKEN) == wrong
        for query in ("why refused", "in:tools keys"):
            assert (await agent.ask("search", query=query))["total"] == 1


async def test_it_is_confined_to_the_project(sandbox):
    other = sandbox.folder / "other"
    (other / ".git").mkdir(parents=True)
    sandbox.settings('[context]\nglobal_channels = ["telegram"]\n')
    sandbox.log({"reply": "refund here"})
    hidden = sandbox.log({"reply": "refund in private", "channel": "telegram"})[0]["ids"]
    hidden += sandbox.log({"reply": "refund elsewhere"}, cwd=other)[0]["ids"]
    async with connected(sandbox, mode="legacy") as agent:
        for tool in ("search", "recall"):
            assert await agent.bodies(tool, query="refund") == ["refund here"]
            assert await agent.bodies(tool, query="refund", channel="telegram") == []
        assert (await agent.ask("sessions", channel="telegram"))["sessions"] == []
        digest = await agent.ask("digest")
        assert [each["name"] for each in digest["projects"]] == ["my café"]
        assert (digest["totals"]["turns"], digest["uncaptured"]) == (1, [])
        assert (await agent.text("digest", fails=True, scope="all")).startswith("scope: ")
        for message in hidden:
            assert "no message" in await agent.text("conversation", fails=True, around=message)
            assert "no message" in await agent.text("actions", fails=True, message=message)
        for name, value in (("scope", "all"), ("project", str(other)), ("limit", 51), ("query", 5)):
            assert (await agent.text("search", fails=True, **{name: value})).startswith(f"{name}: ")
        assert "inside" in await agent.text("file_history", fails=True, path="../other/x", line=1)
        with pytest.raises(MCPError, match="no tool") as refusal:
            await agent.text("apx.log", reply="x")
        assert refusal.value.code == -32602


async def test_answers_are_bounded_and_keep_the_match(sandbox):
    long = f"{'filler ' * 3000}the needle {'filler ' * 3000}"
    steps = [
        {"tool": "shell", "args": {"command": f"step {n}"}, "result": "x" * 999} for n in range(400)
    ]
    logged = sandbox.log(
        *({"reply": f"{n} {long}"} for n in range(51)), {"reply": "", "trace": steps}
    )
    async with connected(sandbox) as agent:
        text = await agent.text("search", query="needle", limit=50)
        assert len(text) <= MAX_ANSWER
        assert text.count("the needle") == 50
        (rest,) = await agent.bodies("search", query="needle", cursor=json.loads(text)["next"])
        assert "characters cut" in rest
        text = await agent.text("actions", message=logged[-1]["ids"][0])
        assert len(text) <= MAX_ANSWER
        assert json.loads(text)["message"]["trace"][0]["args"] == {"command": "step 0"}


async def test_a_default_answer_is_short_and_varied_and_leads_to_the_rest(sandbox):
    filler = "Filler. " * 500
    turns = [{"reply": f"{filler}needle {n}. {filler}", "session": f"s{n // 4}"} for n in range(20)]
    steps = [{"tool": "shell", "args": {}, "result": filler}] * 100
    (reply,) = sandbox.log(*turns, {"reply": "Ran.", "trace": steps, "session": "s0"})[-1]["ids"]

    texts = [f"constant_number_{n} = {n}\n" for n in range(40)]
    (sandbox.project / "many.py").write_text("".join(texts))
    edits = [{"tool": "Edit", "edits": [{"path": "many.py", "new": text}]} for text in texts]
    sandbox.log(*({"prompt": filler, "reply": "Added.", "trace": [edit]} for edit in edits))

    async def short(tool, **arguments):
        text = await agent.text(tool, **arguments)
        assert len(text) <= SHORT_ANSWER and "Call again with" in json.loads(text)["more"]
        return json.loads(text)

    async with connected(sandbox) as agent:
        for tool in ("recall", "search"):
            found = await short(tool, query="needle")
            sessions = [each["session"] for each in found["messages"]]
            assert len(sessions) == 6 and max(map(sessions.count, sessions)) == 2
            assert all("needle" in each["body"] for each in found["messages"])
        rest = await agent.ask("search", query="needle", cursor=found["next"], limit=50)
        assert len({each["id"] for each in found["messages"] + rest["messages"]}) == 20
        assert found["total"] == 20
        assert (await short("conversation", around=reply))["total"] == 5
        authors = await short("lines", path="many.py")
        assert [line["message"] for line in authors["lines"]] == list(authors["turns"]) != []
        cut = await short("actions", message=reply)
        assert len(cut["message"]["trace"]) + cut["left_out"]["trace"] == 100
        assert (
            len((await agent.ask("actions", message=reply, full=True))["message"]["trace"]) == 100
        )


async def test_it_finds_a_turn_captured_from_the_real_gemini(sandbox):
    target = sandbox.project / "vat.py"
    with Gemini(sandbox) as gemini:
        gemini.script(write(target, "VAT_RATE = 0.21\n"), "I added the VAT rate.")
        subprocess.run(
            [gemini.program, "--yolo", "--prompt", "Add the Dutch VAT rate"],
            cwd=sandbox.project,
            env=sandbox.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=120,
        )
    sandbox.settings("[capture]\nquiet_seconds = 0.01\n")
    sandbox.run("capture")
    target.write_text(f"# Moved down by a person.\n{target.read_text()}")
    turn = ["Add the Dutch VAT rate", "I added the VAT rate."]
    async with connected(sandbox) as agent:
        assert await agent.bodies("file_history", path="vat.py", line=2, full=True) == turn
        assert await agent.bodies("search", query="vat") == turn[::-1]
