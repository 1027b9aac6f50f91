"""Our entries go into settings files as users save them, and come out leaving the same bytes."""

import tomllib
from copy import deepcopy
from pathlib import Path

import pytest

from apx_ls.capture.hooks import HOOKS, Entry, Launch
from apx_ls.setup import entries, jsonc

COMMAND = "'/é x/apx-ls' hook gemini session-start 2>/dev/null || true"
GROUP = {"hooks": [{"type": "command", "command": COMMAND}]}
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
    "empty already": '{"mcpServers": {}, "hooks": {"SessionStart": []}}',
    "closed on the line": '{ "a": 1,\n  "b": 2 }\n',
}
TOML_FILES = {
    "empty": "",
    "inline": 'mcp_servers = {b = {command = "b"}}\n',
    "followed": '[mcp_servers.b]\ncommand = "b"\n\n# Trusted\n[projects.a]\nday = 2026-01-02\n',
    "comments": '# mine\nmodel = "x"\n\n[mcp_servers.b] # theirs\ncommand = "b"\n# last\n',
}
SAVED = {
    "plain": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


def with_entry(text, entry, created=None):
    return entries.with_entry(text, entry, set() if created is None else created)


def without_entry(text, entry, created=None):
    return entries.without_entry(text, entry, created or set())


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", JSON_FILES)
def test_json_gains_our_entries_and_loses_nothing(name, saved):
    text = SAVED[saved](JSON_FILES[name])
    created = set()
    wired = with_entry(with_entry(text, HOOK, created), MCP, created)
    expected = deepcopy(jsonc.loads(text))
    expected.setdefault("hooks", {}).setdefault("SessionStart", []).append(GROUP)
    expected.setdefault("mcpServers", {})["apx-ls"] = SERVER
    assert jsonc.loads(wired) == expected
    assert wired.count("\r\n") == (wired.count("\n") if "\r" in text else 0)
    assert with_entry(with_entry(wired, HOOK), MCP) == wired
    assert without_entry(without_entry(wired, HOOK, created), MCP, created) == text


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
    ours = '\n[mcp_servers.apx-ls]\ncommand = "/apx-ls"\nargs = ["mcp"]\n'
    ours += '\n[mcp_servers.apx-ls.env]\nAPX_HOME = "b"\n'
    assert without_entry(f"a = 1\n{ours}{after}", TABLE) == f"a = 1\n{after}"


def test_a_moved_installation_is_followed_and_the_users_additions_stay():
    old = '{"mcpServers": {"apx-ls": {"command": "/old/apx-ls", "args": ["mcp"], "trust": true}}}'
    assert jsonc.loads(with_entry(old, MCP)) == {"mcpServers": {"apx-ls": SERVER | {"trust": True}}}
    old = '[mcp_servers.apx-ls]\ncommand = "/old/apx-ls" # Mine\nargs = ["mcp"]\nday = 2026-01-02\n'
    assert with_entry(old, TABLE).startswith(old.replace("/old/", "/é x/"))


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("program", [["C:/O'Neil é/apx-ls.exe"], ["/py", "-P", "-m", "apx_ls"]])
def test_every_entry_that_setup_writes_is_known_again(inside, program, windows):
    for hook in HOOKS.values():
        for entry in hook.parts(hook, Launch(program, "/my home", windows)):
            if isinstance(entry, Entry):
                wired = with_entry("", entry)
                assert "apx" not in without_entry(wired, entry), wired


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ('{"mcpServers": {"apx": {"command": "apx-ls", "args": ["mcp"]}}}', MCP),
        ('{"mcpServers": {"apx-ls": {"command": "/b/apx-ls", "args": ["mcp", "-x"]}}}', MCP),
        ('{"hooks": {"SessionStart": [{"hooks": [{"command": "apx-ls brief"}]}]}}', HOOK),
        ('{"hooks": {"SessionStart": [{"command": "/b/my-apx-ls brief --hook gemini"}]}}', HOOK),
        ('{"hooks": {"SessionStart": [{"command": "/a; /b/apx-ls brief --hook gemini"}]}}', HOOK),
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
        ("mcp_servers = 1", TABLE, "mcp_servers"),
        ('{"mcpServers": {"a": {}},\n"mcpServers": {}}', MCP, "twice, at lines 1 and 2"),
    ],
)
def test_a_file_that_cannot_take_an_entry_says_why(text, entry, cause):
    with pytest.raises(ValueError, match=cause):
        with_entry(text, entry)
