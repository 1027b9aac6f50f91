"""Each agent's hook events, and the entries that its settings need for hooks and MCP.

Every hook imports this, so it uses only the standard library.
"""

import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

SERVER = "apx-ls"
SESSION_START, TURN_END = "session-start", "turn-end"
PROMPT, AFTER_TOOL, COMPACTION = "prompt", "after-tool", "compaction"


class Launch(NamedTuple):
    """How an agent starts this installation."""

    program: list[str]
    apx_home: str | None
    """Passed on, since an agent's environment may lack it."""
    windows: bool


class Entry(NamedTuple):
    """Ours, in a user's file: the member `SERVER` of the object at `keys`, or a list's item."""

    file: Path
    keys: tuple[str, ...]
    value: dict[str, Any]
    listed: bool = False
    version: int | None = None
    """The `version` that the file must state."""


class OwnFile(NamedTuple):
    file: Path
    text: str
    signature: str
    """A file without this text is the user's."""


class Hook(NamedTuple):
    name: str
    """To `apx-ls setup` and `apx-ls hook`."""
    program: str
    folder: Callable[[], Path]
    """Of its settings."""
    events: dict[str, str]
    """Its own name for each of our events."""
    parts: Callable[["Hook", Launch], list[Entry | OwnFile]]
    context: Callable[[str, str], object]
    """What a hook prints, as JSON, for the agent's event, to put a text before the model."""
    project_variable: str = ""
    advice: str = ""
    summary_end: bytes = b""
    """Where no event tells of compaction: what ends the summary in its transcript."""

    def arguments(self, event: str, launch: Launch) -> list[str]:
        home = ["--home", launch.apx_home] if launch.apx_home else []
        return [*launch.program, "hook", self.name, event, *home]

    def answer(self, event: str, text: str) -> str:
        return json.dumps(self.context(self.events[event], text))


# The shell, not apx-ls, hides a failure: apx-ls may have been uninstalled.
def _posix(words: list[str]) -> str:
    return f"{shlex.join(words)} 2>/dev/null || true"


def _powershell(words: list[str], piped: bool = False) -> str:
    """`piped`: the agent puts it after a `|`, where `try` is a syntax error."""
    # PowerShell takes curly quotes for quotes too.
    quoted = ("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in words)
    call = f"& {' '.join(quoted)} 2>$null"
    return f"{call}; exit 0" if piped else f"try {{ {call} }} catch {{}}; exit 0"


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()


def _groups(
    hook: Hook,
    launch: Launch,
    file: Path,
    options: dict[str, dict[str, object]],
    matchers: dict[str, str],
) -> list[Entry | OwnFile]:
    """Hooks in Claude Code's format. `options` and `matchers` are by event."""
    entries: list[Entry | OwnFile] = []
    for event, name in hook.events.items():
        command = (_powershell if launch.windows else _posix)(hook.arguments(event, launch))
        hooks = [{"type": "command", "command": command, **options.get(event, {})}]
        matcher = {"matcher": matchers[event]} if event in matchers else {}
        entries.append(Entry(file, ("hooks", name), {**matcher, "hooks": hooks}, listed=True))
    return entries


def _server(launch: Launch, **more: object) -> dict[str, Any]:
    environment = {"env": {"APX_HOME": launch.apx_home}} if launch.apx_home else {}
    command, *arguments = launch.program
    return {**more, "command": command, "args": [*arguments, "mcp"], **environment}


def _claude_code(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    # On Windows it would choose between Git Bash and PowerShell.
    shell: dict[str, object] = {"shell": "powershell"} if launch.windows else {}
    options = dict.fromkeys(hook.events, shell)
    matchers = {AFTER_TOOL: "Read|Edit|Write|Bash|PowerShell"}
    state = _folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    return [
        *_groups(hook, launch, hook.folder() / "settings.json", options, matchers),
        Entry(state, ("mcpServers",), _server(launch, type="stdio")),
    ]


def _codex(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    # Its own limit is in bytes, which cuts a brief that is not in Latin letters.
    options: dict[str, dict[str, object]] = {
        event: {"additionalContextLimit": 0} for event in (SESSION_START, PROMPT, AFTER_TOOL)
    }
    # A resumed conversation has the brief already.
    matchers = {SESSION_START: "startup|clear|compact"}
    return [
        *_groups(hook, launch, hook.folder() / "hooks.json", options, matchers),
        Entry(hook.folder() / "config.toml", ("mcp_servers",), _server(launch)),
    ]


def _gemini(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    file = hook.folder() / "settings.json"
    matchers = {AFTER_TOOL: "read_file|replace|write_file|run_shell_command"}
    return [
        *_groups(hook, launch, file, {}, matchers),
        Entry(file, ("mcpServers",), _server(launch)),
    ]


def _copilot(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    file = hook.folder() / "hooks" / f"{SERVER}.json"
    entries: list[Entry | OwnFile] = []
    for event, name in hook.events.items():
        words = hook.arguments(event, launch)
        commands = {"type": "command", "bash": _posix(words), "powershell": _powershell(words)}
        entries.append(Entry(file, ("hooks", name), commands, listed=True, version=1))
    server = _server(launch, type="local", tools=["*"])
    return [*entries, Entry(hook.folder() / "mcp-config.json", ("mcpServers",), server)]


def _cursor(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    file = hook.folder() / "hooks.json"
    entries: list[Entry | OwnFile] = []
    for event, name in hook.events.items():
        words = hook.arguments(event, launch)
        command = _powershell(words, piped=True) if launch.windows else _posix(words)
        entries.append(Entry(file, ("hooks", name), {"command": command}, listed=True, version=1))
    server = _server(launch)
    server["args"] += ["--project", "${workspaceFolder}"]  # It starts servers in the home folder.
    return [*entries, Entry(hook.folder() / "mcp.json", ("mcpServers",), server)]


_OPENCODE_SIGNATURE = "`apx-ls setup opencode --remove` deletes this file."
_OPENCODE_PLUGIN = """\
import { execFile, spawn } from "node:child_process";

const briefs = new Map();
const run = ([program, ...words], cwd) =>
  new Promise((resolve) => {
    execFile(program, words, { cwd, timeout: 10000, windowsHide: true }, (failure, printed) => {
      resolve(failure ? "" : printed);
    }).stdin?.end();
  })
    .then(JSON.parse)
    .catch(() => "");
// Detached, since OpenCode ends its child processes when a run is over.
const start = ([program, ...words], cwd) =>
  spawn(program, words, { cwd, detached: true, stdio: "ignore", windowsHide: true })
    .on("error", () => {})
    .unref();

export default {
  id: "apx-ls",
  setup: async (ctx) => {
    const folder = ctx.location.directory;
    await ctx.session.hook("context", async ({ sessionID, system }) => {
      if (!briefs.has(sessionID)) briefs.set(sessionID, run(commands.context, folder));
      const text = await briefs.get(sessionID);
      if (text) system.push({ type: "text", text });
    });
    (async () => {
      for await (const { type } of ctx.event.subscribe()) {
        if (Object.hasOwn(commands, type)) start(commands[type], folder);
      }
    })().catch(() => {});
  },
};
"""


def _opencode(hook: Hook, launch: Launch) -> list[Entry | OwnFile]:
    folder = hook.folder()
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    environment = {"environment": {"APX_HOME": launch.apx_home}} if launch.apx_home else {}
    server = {"type": "local", "command": [*launch.program, "mcp"], **environment}
    commands = {name: hook.arguments(event, launch) for event, name in hook.events.items()}
    plugin = (
        f"// Gives the model the project's notes, and logs each turn.\n// {_OPENCODE_SIGNATURE}\n"
        f"const commands = {json.dumps(commands)};\n{_OPENCODE_PLUGIN}"
    )
    return [
        OwnFile(folder / "plugins" / f"{SERVER}.js", plugin, _OPENCODE_SIGNATURE),
        Entry(commented if commented.exists() else plain, ("mcp",), server),
    ]


def _nested(event: str, text: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _flat_and_nested(event: str, text: str) -> object:
    """VS Code's own agent runs Copilot's hooks too, and takes only the nested shape."""
    return {"additionalContext": text, **_nested(event[0].upper() + event[1:], text)}


# A session starts again after compaction.
_CLAUDE_EVENTS = {
    SESSION_START: "SessionStart",
    PROMPT: "UserPromptSubmit",
    AFTER_TOOL: "PostToolUse",
    TURN_END: "Stop",
}
CLAUDE_CODE = Hook(
    "claude-code",
    "claude",
    lambda: _folder("CLAUDE_CONFIG_DIR", ".claude"),
    _CLAUDE_EVENTS,
    _claude_code,
    _nested,
    project_variable="CLAUDE_PROJECT_DIR",
)
CODEX = Hook(
    "codex",
    "codex",
    lambda: _folder("CODEX_HOME", ".codex"),
    _CLAUDE_EVENTS,
    _codex,
    _nested,
    advice="Codex skips a new or changed hook until you trust it: start `codex`, and review it.",
)
GEMINI = Hook(
    "gemini",
    "gemini",
    lambda: _folder("GEMINI_CLI_HOME", "") / ".gemini",
    {
        SESSION_START: "SessionStart",
        PROMPT: "BeforeAgent",
        AFTER_TOOL: "AfterTool",
        TURN_END: "AfterAgent",
    },
    _gemini,
    _nested,
    summary_end=b"</state_snapshot>",
)
COPILOT = Hook(
    "copilot-cli",
    "copilot",
    lambda: _folder("COPILOT_HOME", ".copilot"),
    {
        SESSION_START: "sessionStart",
        PROMPT: "userPromptSubmitted",
        AFTER_TOOL: "postToolUse",
        COMPACTION: "preCompact",
        TURN_END: "agentStop",
    },
    _copilot,
    _flat_and_nested,
)
OPENCODE = Hook(
    "opencode",
    "opencode",
    lambda: _folder("OPENCODE_CONFIG_DIR", _folder("XDG_CONFIG_HOME", ".config") / "opencode"),
    {SESSION_START: "context", TURN_END: "session.execution.succeeded"},
    _opencode,
    lambda event, text: text,
    advice="The plugin needs OpenCode 2.",
)
CURSOR = Hook(
    "cursor",
    "cursor-agent",
    lambda: Path.home() / ".cursor",
    {
        SESSION_START: "sessionStart",
        AFTER_TOOL: "postToolUse",
        COMPACTION: "preCompact",
        TURN_END: "stop",
    },
    _cursor,
    lambda event, text: {"additional_context": text},
    project_variable="CURSOR_PROJECT_DIR",
)
HOOKS = {hook.name: hook for hook in (CLAUDE_CODE, CODEX, GEMINI, COPILOT, OPENCODE, CURSOR)}
