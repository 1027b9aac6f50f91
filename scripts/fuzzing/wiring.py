"""An agent's settings file: our entry goes in and out, and the user's settings stay."""

import tomllib
from pathlib import Path
from typing import Any

from apx_ls.capture.hooks import SERVER, Entry
from apx_ls.setup import jsonc
from apx_ls.setup.entries import Created, with_entry, without_entry
from fuzzing.stage import Stage

_SERVER = {"command": "/bin/apx-ls", "args": ["mcp"]}
_HOOK = {"hooks": [{"command": "/bin/apx-ls brief --hook codex"}]}
_ENTRIES = [
    Entry(Path("a.json"), ("mcp",), _SERVER),
    Entry(Path("a.json"), ("hooks", "Start"), _HOOK, listed=True),
    Entry(Path("a.toml"), ("mcp",), _SERVER),
]


def seeds(stage: Stage) -> list[bytes]:
    texts = [
        '\ufeff{\r\n\t// a, "b"\r\n\t"mcp": {"x": {},}, /* } */\r\n\t"url": "a//b",\r\n}',
        '{ /**/ "hooks": {"Start": [{"hooks": [{"command": "x/apx-ls brief"}]}, 1]} // c\n}\n',
        '{\n  "mcp": {\n    "apx-ls": {"command": "old"} // c\n  },\n  "hooks": {"Start": [\n]}\n}',
        '# c\nm = "m"\n\n[mcp.apx-ls]\ncommand = "old"\n[mcp.apx-ls.env]\nA = 1\n# c\n[mcp.x]\n',
        'a = """\n[mcp.apx-ls]\n"""\nb = [\n[1]]\r\nmcp = { x = 1 }',
    ]
    return [text.encode() for text in texts]


def check(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")
    for entry in _ENTRIES:
        created: Created = set()
        try:
            before, wired = _read(text, entry), with_entry(text, entry, created)
            bare = without_entry(text, entry, set())
        except (ValueError, RecursionError):
            continue
        assert "apx-ls" in wired or "apx_ls" in wired, "not added"
        assert with_entry(wired, entry, set()) == wired, "added twice"
        unwired = without_entry(wired, entry, created)
        users = {repr(_users(_read(each, entry))) for each in (wired, bare, unwired)}
        assert users == {repr(_users(before))}, "other settings changed"


def _read(text: str, entry: Entry) -> Any:
    is_toml = entry.file.suffix == ".toml"
    return tomllib.loads(text.removeprefix("\ufeff")) if is_toml else jsonc.loads(text)


def _users(value: Any) -> Any:
    """Without our entries, and without what is then empty."""
    if isinstance(value, list):
        return [item for item in value if "brief" not in repr(item) and "mcp" not in repr(item)]
    if not isinstance(value, dict):
        return value
    members = ((key, _users(item)) for key, item in sorted(value.items()) if key != SERVER)
    return {key: item for key, item in members if item not in ({}, [], None)}
