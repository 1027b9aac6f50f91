"""Our entries go into settings files as users save them, and come out leaving the same bytes."""

import tomllib
from pathlib import Path

import pytest

from apx_ls.capture.hooks import Entry
from apx_ls.editors.wiring import jsonc
from apx_ls.editors.wiring.entries import with_entry, without_entry

GROUP = {"hooks": [{"type": "command", "command": "'/é x/apx-ls' brief --hook gemini"}]}
SERVER = {"command": "/é x/apx-ls", "args": ["mcp"], "env": {"APX_HOME": "/h"}}
HOOK = Entry(Path("s.json"), ("hooks", "SessionStart"), GROUP, listed=True)
MCP = Entry(Path("s.json"), ("mcpServers",), SERVER)
TABLE = Entry(Path("c.toml"), ("mcp_servers",), SERVER)

JSON_FILES = {
    "empty": "{}\n",
    "one line": '{"a":1.50,"url":"http://x/*y*/,]","mcpServers":{"b":{}}}',
    "tabs": '{\n\t"hooks": {\n\t\t"Stop": []\n\t}\n}\n',
    "comments": '// mine\n{\n  /* "hooks": { */\n  "a": 1 // one, "two"\n  // last\n}\n',
    "only a comment": "{\n  // nothing yet\n}\n",
    "last commas": '{\n  "mcpServers": {\n    "b": {}, \n  },\n}\n',
    "their hook": '{\n    "hooks": {\n        "SessionStart": [\n            {"hooks": []}\n'
    "        ]\n    }\n}",
    "closed on the line": '{ "a": 1,\n  "b": 2 }\n',
}
TOML_FILES = {
    "empty": "",
    "comments": '# mine\nmodel = "x"\n\n[mcp_servers.b] # theirs\ncommand = "b"\n# last\n',
}
SAVED = {
    "plain": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", JSON_FILES)
def test_json_gains_our_entries_and_loses_nothing(name, saved):
    text = SAVED[saved](JSON_FILES[name])
    wired = with_entry(with_entry(text, HOOK), MCP)
    expected = jsonc.loads(text)
    expected.setdefault("hooks", {}).setdefault("SessionStart", []).append(GROUP)
    expected.setdefault("mcpServers", {})["apx-ls"] = SERVER
    assert jsonc.loads(wired) == expected
    assert wired.count("\r\n") == (wired.count("\n") if "\r" in text else 0)
    assert with_entry(with_entry(wired, HOOK), MCP) == wired
    assert without_entry(without_entry(wired, HOOK), MCP) == text


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", TOML_FILES)
def test_toml_gains_a_table_and_loses_nothing(name, saved):
    text = SAVED[saved](TOML_FILES[name])
    wired = with_entry(text, TABLE)
    assert tomllib.loads(wired.lstrip("\ufeff"))["mcp_servers"]["apx-ls"] == SERVER
    assert with_entry(wired, TABLE) == wired
    assert without_entry(wired, TABLE) == text


def test_what_was_written_after_our_table_stays():
    after = '\n# Trusted\n[projects."/a"]\ntrust = true\n'
    ours = '\n[mcp_servers.apx-ls]\ncommand = "x"\n\n[mcp_servers.apx-ls.env]\nA = "b"\n'
    assert without_entry(f"a = 1\n{ours}{after}", TABLE) == f"a = 1\n{after}"


def test_a_moved_installation_is_followed_and_the_users_additions_stay():
    old = '{"mcpServers": {"apx-ls": {"command": "/old/apx-ls", "trust": true}}}'
    assert jsonc.loads(with_entry(old, MCP)) == {"mcpServers": {"apx-ls": SERVER | {"trust": True}}}


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ('{"mcpServers": {"apx": {"command": "apx-ls", "args": ["mcp"]}}}', MCP),
        ('{"hooks": {"SessionStart": [{"hooks": [{"command": "apx-ls brief"}, {}]}]}}', HOOK),
    ],
)
def test_what_the_user_wired_by_hand_is_neither_doubled_nor_removed(text, entry):
    assert with_entry(text, entry) == without_entry(text, entry) == text


@pytest.mark.parametrize(
    ("text", "entry", "cause"),
    [
        ('{\n// c\n"a": }', MCP, "line 3"),
        ("[]", MCP, "not an object"),
        ('{"hooks": {"SessionStart": {}}}', HOOK, "not a list"),
        ("mcp_servers = {}", TABLE, "mcp_servers"),
    ],
)
def test_a_file_that_cannot_take_an_entry_says_why(text, entry, cause):
    with pytest.raises(ValueError, match=cause):
        with_entry(text, entry)
