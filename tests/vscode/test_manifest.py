"""The extension's manifest, held against the command table, its own sources and its page."""

import json
import re

import pytest

from apx_ls import __version__
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import ApxError
from apx_ls.setup import vscode
from support.peers import ROOT

CLIENT = ROOT / "client-vscode"
MANIFEST = json.loads((CLIENT / "package.json").read_text("utf-8"))
PALETTE = {entry["command"]: entry for entry in MANIFEST["contributes"]["commands"]}
SOURCES = "".join(path.read_text("utf-8") for path in (CLIENT / "src").glob("*.ts"))
FEED_A_PROMPT = {"apx.channels", "apx.agents", "apx.context", "apx.attend"}


def test_every_command_is_in_the_palette():
    wanted = {name.replace("apx.", "apx.ui.") for name in COMMANDS.keys() - FEED_A_PROMPT}
    assert wanted - PALETTE.keys() == set()
    assert {entry["category"] for entry in PALETTE.values()} == {"APX"}


def test_the_client_types_only_the_servers_commands():
    assert set(re.findall(r'^  "(apx\.\w+)":', SOURCES, re.MULTILINE)) <= COMMANDS.keys()


def test_menus_name_only_declared_commands():
    named = set(re.findall(r"apx\.ui\.\w+", json.dumps(MANIFEST["contributes"]) + SOURCES))
    assert named - PALETTE.keys() == set()


def test_the_page_lists_every_command_and_setting():
    page = (ROOT / "docs" / "vscode.md").read_text("utf-8")
    titles = [entry["title"].rstrip("…") for entry in PALETTE.values()]
    settings = MANIFEST["contributes"]["configuration"]["properties"]
    assert [name for name in (*titles, *settings) if name not in page] == []


def test_the_extension_has_the_servers_version():
    assert MANIFEST["version"] == __version__


def test_setup_without_an_editor_says_how_to_get_one_on_path(inside, monkeypatch):
    monkeypatch.setenv("PATH", str(inside.home))
    with pytest.raises(ApxError, match="Install 'code' command in PATH"):
        vscode.plan(remove=False)


def test_building_without_npm_says_what_to_install(inside, monkeypatch):
    monkeypatch.setenv("PATH", str(inside.home))
    with pytest.raises(ApxError, match="needs npm"):
        vscode.build({})
