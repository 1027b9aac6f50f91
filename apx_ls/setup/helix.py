"""Our server in Helix's languages.toml: the lines that it lacks, and the plan that edits it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from apx_ls.capture.readers.reader import home
from apx_ls.errors import ApxError, BadArgument
from apx_ls.setup import toml
from apx_ls.setup.changes import Plan, server_command
from apx_ls.setup.entries import runs_our_program

NAME = "apx-ls"
_MARKDOWN_SERVERS = ["marksman", "markdown-oxide"]
ADVICE = "In Helix, in a Markdown file:  :lsp-workspace-command apx.tail"
_SERVERS, _LISTED = "language-server", "language-servers"


def program() -> str | None:
    return shutil.which("hx") or shutil.which("helix")


def languages_file() -> Path:
    usual = (
        home("APPDATA", "AppData/Roaming") if sys.platform == "win32" else Path.home() / ".config"
    )
    return Path(os.environ.get("XDG_CONFIG_HOME") or usual) / "helix" / "languages.toml"


def configuration(languages: Sequence[str]) -> str:
    """What to append for the server to serve Markdown, which views are, and `languages`."""
    path = languages_file()
    try:
        old = path.read_text("utf-8-sig") if path.exists() else ""
        new = _with_server(old, languages)
    except ValueError as error:
        raise ApxError(f"{path} cannot be read: {error}. Fix it, and run this again.") from None
    if not new.startswith(old):
        raise ApxError(
            f"{path} has inline tables, which appended lines would break. "
            "To have it edited, run this with --write."
        )
    return new.removeprefix(old)


def plan(languages: Sequence[str], remove: bool) -> Plan:
    def edit(text: str | None) -> str | None:
        return text and _without_server(text) if remove else _with_server(text or "", languages)

    return Plan("Helix", {languages_file(): edit}, advice=ADVICE)


def _with_server(text: str, languages: Sequence[str]) -> str:
    own = _settings(text)
    command, *arguments = server_command()
    server = {"command": command, "args": arguments}
    if _SERVERS not in own:
        text = toml.put(text, [_SERVERS], {NAME: server})
    elif NAME not in own[_SERVERS]:
        text = toml.put(text, [_SERVERS, NAME], server)
    for language in dict.fromkeys(["markdown", *languages]):
        tables = _settings(text).get("language")
        # Helix replaces a language's list of servers, so the present ones are repeated.
        lists = _own_servers(tables or [], language)
        servers = lists[-1] if lists else _usual_servers(language)
        if NAME not in [each.get("name") if isinstance(each, dict) else each for each in servers]:
            table = {"name": language, _LISTED: [*servers, NAME]}
            if tables is None:
                text = toml.put(text, ["language"], [table])
            else:
                text = toml.put(text, ["language", len(tables)], table)
    return text


def _without_server(text: str) -> str:
    own = _settings(text)
    server = own.get(_SERVERS, {}).get(NAME)
    arguments = server.get("args") if isinstance(server, dict) else None
    if type(arguments) is not list or not runs_our_program(
        [server.get("command"), *arguments[:-1]]
    ):
        return text
    tables = own.get("language", [])
    for at, table in reversed([*enumerate(tables)]):
        if isinstance(table, dict) and NAME in (listed := table.get(_LISTED, ())):
            # The shape that `_with_server` writes. Any other table is the user's.
            whole = table.keys() == {"name", _LISTED} and listed[-1] == NAME
            if earlier := _own_servers(tables[:at], table.get("name")):
                whole = whole and listed[:-1] == earlier[-1]
            elif whole:
                whole = listed[:-1] == _built_in_servers(str(table["name"]))
            item = [at] if whole else [at, _LISTED, listed.index(NAME)]
            # `language = []` would make an error of the next `[[language]]`.
            is_last = whole and len(_settings(text)["language"]) == 1
            text = toml.removed(text, ["language"] if is_last else ["language", *item])
    return toml.removed(text, [_SERVERS, NAME])


def _settings(text: str) -> dict[str, Any]:
    own: dict[str, Any] = toml.loads(text)
    if type(own.get("language", [])) is not list:
        raise ValueError("each language goes under [[language]]")
    if type(own.get(_SERVERS, {})) is not dict:
        raise ValueError("each server goes under [language-server.NAME]")
    for table in own.get("language", []):
        if isinstance(table, dict) and type(table.get(_LISTED, [])) is not list:
            raise ValueError(f"{_LISTED} must be a list")
    return own


def _own_servers(tables: list[Any], language: object) -> list[list[Any]]:
    return [
        table[_LISTED]
        for table in tables
        if isinstance(table, dict) and table.get("name") == language and _LISTED in table
    ]


def _built_in_servers(language: str) -> list[str] | None:
    """What Helix would use without the user's file, if it tells."""
    with TemporaryDirectory() as empty, suppress(ApxError):
        return _usual_servers(language, XDG_CONFIG_HOME=empty)
    return None


def _usual_servers(language: str, **variables: str) -> list[str]:
    helix = program()
    if helix is None:
        if language == "markdown":
            return _MARKDOWN_SERVERS
        raise ApxError(f"Helix is not on PATH, and only it knows the servers for {language}.")
    # From the home folder, so that no repository's .helix/languages.toml has a say.
    health = subprocess.run(
        [helix, "--health", language],
        cwd=Path.home(),
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    text = re.sub(r"\x1b\[[\d;]*m", "", health.stdout)
    if "Configured language server" not in text:
        raise BadArgument("language", f"Helix knows no {language!r}; see `hx --health languages`")
    section = text.partition("Configured debug adapter")[0]
    return re.findall(r"^\s+[✓✘] ([^\s:]+):", section, re.MULTILINE)
