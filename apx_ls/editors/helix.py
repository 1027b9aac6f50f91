"""The lines that Helix's languages.toml lacks. They are printed, never written."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from apx_ls.editors.program import server_command
from apx_ls.errors import ApxError, BadArgument

NAME = "apx-ls"
MARKDOWN_SERVERS = ["marksman", "markdown-oxide"]


def languages_file() -> Path:
    usual = os.environ["APPDATA"] if sys.platform == "win32" else Path.home() / ".config"
    return Path(os.environ.get("XDG_CONFIG_HOME") or usual) / "helix" / "languages.toml"


def configuration(languages: list[str]) -> str:
    """What to append for the server to serve Markdown, which views are, and `languages`."""
    own = _read(languages_file())
    command, *arguments = server_command()
    tables = []
    if NAME not in own.get("language-server", {}):
        tables.append(
            f"[language-server.{NAME}]\n"
            f"command = {toml_value(command)}\nargs = {toml_value(arguments)}\n"
        )
    for language in dict.fromkeys(["markdown", *languages]):
        # Helix replaces a language's list of servers, so the present ones are repeated.
        servers = _own_servers(own, language)
        servers = _usual_servers(language) if servers is None else servers
        if NAME not in [each.get("name") if isinstance(each, dict) else each for each in servers]:
            listed = toml_value([*servers, NAME])
            tables.append(
                f"[[language]]\nname = {toml_value(language)}\nlanguage-servers = {listed}\n"
            )
    return "".join(f"\n{table}" for table in tables)


def _read(path: Path) -> dict[str, Any]:
    try:
        own = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        if type(own.get("language", [])) is not list:
            raise ValueError("each language goes under [[language]]")
        if type(own.get("language-server", {})) is not dict:
            raise ValueError("each server goes under [language-server.NAME]")
    except ValueError as error:
        raise ApxError(f"{path} cannot be read: {error}. Fix it, and run this again.") from None
    return own


def _own_servers(own: dict[str, Any], language: str) -> list[Any] | None:
    lists = [
        table["language-servers"]
        for table in own.get("language", [])
        if isinstance(table, dict) and table.get("name") == language and "language-servers" in table
    ]
    return list(lists[-1]) if lists else None


def _usual_servers(language: str) -> list[str]:
    program = shutil.which("hx") or shutil.which("helix")
    if program is None:
        if language == "markdown":
            return MARKDOWN_SERVERS
        raise ApxError(f"Helix is not on PATH, and only it knows the servers for {language}.")
    # From the home folder, so that no repository's .helix/languages.toml has a say.
    health = subprocess.run(
        [program, "--health", language], cwd=Path.home(), capture_output=True, encoding="utf-8"
    )
    text = re.sub(r"\x1b\[[\d;]*m", "", health.stdout)
    if "Configured language server" not in text:
        raise BadArgument("language", f"Helix knows no {language!r}; see `hx --health languages`")
    section = text.partition("Configured debug adapter")[0]
    return re.findall(r"^\s+[✓✘] ([^\s:]+):", section, re.MULTILINE)


def toml_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {toml_value(item)}' for key, item in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)
