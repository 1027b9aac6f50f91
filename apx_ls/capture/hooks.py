"""What each agent's own settings need, for it to get the brief and the MCP server."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

SERVER = "apx-ls"


class Launch(NamedTuple):
    """How an agent starts this installation."""

    brief: list[str]
    mcp: list[str]
    environment: dict[str, str]


class Entry(NamedTuple):
    """Ours, in a user's file: the member `SERVER` of the object at `keys`, or a list's item."""

    file: Path
    keys: tuple[str, ...]
    value: dict[str, Any]
    listed: bool = False


class OwnFile(NamedTuple):
    file: Path
    text: str


class Hook(NamedTuple):
    name: str
    """To `apx-ls setup` and `apx-ls brief --hook`."""
    parts: Callable[[Launch], list[Entry | OwnFile]]
    answer: Callable[[str], object]
    """What the hook prints, as JSON, to put a text before the model."""
    advice: str = ""


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def _session_start(file: Path, launch: Launch) -> Entry:
    hooks = [{"type": "command", "command": shlex.join(launch.brief)}]
    return Entry(file, ("hooks", "SessionStart"), {"hooks": hooks}, listed=True)


def _server(launch: Launch, **more: object) -> dict[str, Any]:
    environment = {"env": launch.environment} if launch.environment else {}
    return {**more, "command": launch.mcp[0], "args": launch.mcp[1:], **environment}


def _as_context(text: str) -> object:
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


def _claude_code(launch: Launch) -> list[Entry | OwnFile]:
    state = _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    return [
        _session_start(_folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json", launch),
        Entry(state, ("mcpServers",), _server(launch, type="stdio")),
    ]


def _codex(launch: Launch) -> list[Entry | OwnFile]:
    folder = _folder("CODEX_HOME", ".codex")
    return [
        _session_start(folder / "hooks.json", launch),
        Entry(folder / "config.toml", ("mcp_servers",), _server(launch)),
    ]


def _gemini(launch: Launch) -> list[Entry | OwnFile]:
    file = _folder("GEMINI_CLI_HOME", "") / ".gemini" / "settings.json"
    return [_session_start(file, launch), Entry(file, ("mcpServers",), _server(launch))]


def _copilot(launch: Launch) -> list[Entry | OwnFile]:
    folder = _folder("COPILOT_HOME", ".copilot")
    quoted = " ".join("'{}'".format(word.replace("'", "''")) for word in launch.brief)
    hook = {"type": "command", "bash": shlex.join(launch.brief), "powershell": f"& {quoted}"}
    hooks = json.dumps({"version": 1, "hooks": {"sessionStart": [hook]}}, indent=2)
    server = _server(launch, type="local", tools=["*"])
    return [
        OwnFile(folder / "hooks" / f"{SERVER}.json", f"{hooks}\n"),
        Entry(folder / "mcp-config.json", ("mcpServers",), server),
    ]


_OPENCODE_PLUGIN = """\
// Gives the model the project's notes. `apx-ls setup opencode --remove` deletes this file.
import { execFile } from "node:child_process";

const [program, ...words] = COMMAND;
const briefs = new Map();
const brief = (cwd) =>
  new Promise((resolve) => {
    execFile(program, words, { cwd, timeout: 10000 }, (failure, printed) => {
      resolve(failure || !printed ? "" : JSON.parse(printed));
    });
  });

export default {
  id: "apx-ls",
  setup: (ctx) =>
    ctx.session.hook("context", async ({ sessionID, system }) => {
      if (!briefs.has(sessionID)) briefs.set(sessionID, brief(ctx.location.directory));
      const text = await briefs.get(sessionID);
      if (text) system.push({ type: "text", text });
    }).then(() => {}),
};
"""


def _opencode(launch: Launch) -> list[Entry | OwnFile]:
    folder = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    environment = {"environment": launch.environment} if launch.environment else {}
    server = {"type": "local", "command": launch.mcp, **environment}
    plugin = _OPENCODE_PLUGIN.replace("COMMAND", json.dumps(launch.brief))
    return [
        OwnFile(folder / "plugins" / f"{SERVER}.js", plugin),
        Entry(commented if commented.exists() else plain, ("mcp",), server),
    ]


CLAUDE_CODE = Hook("claude-code", _claude_code, _as_context)
CODEX = Hook(
    "codex",
    _codex,
    _as_context,
    "Codex skips a new hook until you trust it: start `codex`, and review it when asked.",
)
GEMINI = Hook("gemini", _gemini, _as_context)
COPILOT = Hook("copilot-cli", _copilot, lambda text: {"additionalContext": text})
OPENCODE = Hook("opencode", _opencode, str, "The plugin needs OpenCode 2.")
