"""A filter that is only a row in the table reaches every command and front end."""

import json

import pytest
from mcp import Client, StdioServerParameters

from support.neovim import Neovim
from support.sandbox import APX_LS

# Python imports this at start-up, in each of the product's processes.
SITECUSTOMIZE = """
from apx_ls.db.filters import FILTERS, Filter

FILTERS["ending"] = Filter("Its last word.", lambda m: m.body.split()[-1:], is_argument=True)
FILTERS["size"] = Filter(
    "Its length.", sql="? > 0", test=lambda m, n: len(m.body) == n, read=int, is_argument=True
)
FILTERS["is:loud"] = Filter("In capitals.", lambda m: [""] * m.body.isupper(), lambda _: [""])
"""
SAID = {"a": "Paint it red", "b": "Paint it green", "c": "PAINT IT BLACK NOW"}
ONLY_RED = {"ending": "red", "size": "12"}


@pytest.fixture(autouse=True)
def rows(sandbox):
    (sandbox.folder / "sitecustomize.py").write_text(SITECUSTOMIZE, encoding="utf-8")
    sandbox.env["PYTHONPATH"] = str(sandbox.folder)
    sandbox.settings("[capture]\nenabled = false\n")
    sandbox.log(*({"prompt": body, "session": name} for name, body in SAID.items()))


def quoted(answer):
    return [body for body in SAID.values() if body in json.dumps(answer)]


def test_every_command_obeys_it(server):
    for name in ("sessions", "digest", "search", "tail", "chat", "recall"):
        given = {"view": False} | ({"query": "paint"} if name in ("search", "recall") else {})
        assert quoted(server.command(f"apx.{name}", **given)) == [*SAID.values()], name
        for field, value in ONLY_RED.items():
            answer = server.command(f"apx.{name}", **given, **{field: value})
            assert quoted(answer) == [SAID["a"]], (name, field)
    assert {"ending:", "is:loud"} <= set(server.request("apx/filters", {})["terms"])


def test_the_terminal_has_a_flag_and_help_for_it(sandbox):
    for command in ("sessions", "digest", "messages tail", "messages search paint", "recall paint"):
        assert quoted(sandbox.json(*command.split(), "--ending", "red")) == [SAID["a"]], command
    assert quoted(sandbox.json("messages", "search", "is:loud")) == [SAID["c"]]
    assert "In capitals." in sandbox.run("messages", "search", "--help").stdout


async def test_mcp_describes_and_obeys_it(sandbox):
    server = StdioServerParameters(
        command=APX_LS, args=["mcp"], env=sandbox.env, cwd=sandbox.project
    )
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        for name in ("sessions", "digest", "search", "conversation", "recall"):
            assert (
                tools[name].input_schema["properties"]["ending"]["description"] == "Its last word."
            )
            given = {"query": "paint"} if name in ("search", "recall") else {}
            answer = await client.call_tool(name, given | {"ending": "red"})
            assert quoted(answer.content[0].text) == [SAID["a"]], name
        assert "is:loud In capitals." in tools["search"].description
        answer = await client.call_tool("search", {"query": "is:loud"})
        assert quoted(answer.content[0].text) == [SAID["c"]]


def test_neovim_completes_and_passes_it(sandbox):
    sandbox.run("setup", "nvim", "--yes")
    with Neovim(sandbox) as nvim:
        nvim.ex("Apx tail ending=red")
        assert quoted(nvim.see(SAID["a"])) == [SAID["a"]]
        complete = 'return vim.fn.getcompletion(..., "cmdline")'
        assert nvim.lua(complete, "Apx search end") == ["ending=", "ending:"]
        assert nvim.lua(complete, "Apx search is:l") == ["is:loud"]
