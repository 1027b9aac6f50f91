"""Real Helix, with no plugin: only what `apx-ls setup helix` prints."""

import os
import tomllib
from pathlib import Path

import pytest

from support.peers import program
from support.sandbox import eventually
from support.terminal import Terminal

OWN = """[[language]]
name = "markdown"
language-servers = [{ name = "my-speller", only-features = ["diagnostics"] }]"""


@pytest.fixture
def languages(sandbox):
    path = sandbox.home / ".config" / "helix" / "languages.toml"
    path.parent.mkdir(parents=True)
    return path


def test_tail_search_select_and_save(sandbox, languages):
    sandbox.load_apx_fixture()
    languages.write_text(sandbox.run("setup", "helix").stdout, encoding="utf-8")
    with Terminal(sandbox, program("hx"), "AGENTS.md") as helix:
        helix.see("AGENTS.md")
        helix.wait_for_server_in_helix()
        helix.enter(":lsp-workspace-command apx.tail")
        helix.see("handing over this task")
        helix.enter(':lsp-workspace-command apx.search "ignores discounts"')
        helix.see("2 hits.")
        helix.enter("/The total ignores")
        helix.type("x a")
        helix.see("Save as project note")
        helix.enter()
        eventually(lambda: "\n\nThe total ignores discounts:\n\n" in sandbox.notes_text())
        helix.see(".apc/notes/")
        helix.type("gd")
        helix.see("Read the cart module.", "Ça marche")


@pytest.mark.parametrize("saved", [OWN, OWN + "\n", "\ufeff" + OWN.replace("\n", "\r\n")])
def test_setup_keeps_the_users_servers_and_can_be_appended_twice(sandbox, languages, saved):
    sandbox.env["PATH"] += os.pathsep + str(Path(program("hx")).parent)
    languages.write_bytes(saved.encode())
    printed = sandbox.run("setup", "helix", "python").stdout
    assert languages.read_bytes() == saved.encode()
    markdown, python = tomllib.loads(printed)["language"]
    speller = {"name": "my-speller", "only-features": ["diagnostics"]}
    assert markdown["language-servers"] == [speller, "apx-ls"]
    assert {"pylsp", "apx-ls"} < set(python["language-servers"])

    languages.write_bytes((saved + printed).encode())
    again = sandbox.run("setup", "helix", "python")
    assert (again.stdout, "has all that is needed" in again.stderr) == ("", True)


def test_removing_leaves_the_file_as_it_was(sandbox, languages):
    own = '[language-server.mine]\ncommand = "mine"\n'
    languages.write_text(own)
    sandbox.run("setup", "helix", "--write", "--yes")
    sandbox.run("setup", "helix", "--remove", "--yes")
    assert languages.read_text() == own


def test_setup_explains_bad_input(sandbox, languages):
    sandbox.env["PATH"] += os.pathsep + str(Path(program("hx")).parent)
    assert "knows no 'pyton'" in sandbox.run("setup", "helix", "pyton", check=False).stderr
    for broken in ("[[language", "[language]\nname = 'markdown'", "language-server = 1"):
        languages.write_text(broken)
        done = sandbox.run("setup", "helix", check=False)
        assert (done.returncode, done.stdout) == (1, "")
        assert str(languages) in done.stderr
