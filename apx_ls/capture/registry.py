"""The coding agents that apx-ls knows: one record for each.

The readers were checked against these programs: Claude Code 2.1.358, Codex 0.177.3, Gemini CLI
0.72, Copilot CLI 1.0.102, OpenCode 2.2.5, Qwen Code 0.24.4, Kilo CLI 7.7.9, Zed 0.226.4 and
Continue CLI 1.5.47. And against recordings of Codex 0.172, OpenCode 1.19, Cline CLI 3.0, pi 1.10,
Aider 0.86, avante and CodeCompanion; and published files of Claude Code, Codex 0.118 to 0.147,
Gemini CLI, both Copilots, pi, Aider and Cursor (five transcripts, and one database of October
2025).

These follow only the agent's source or documentation, or other tools' notes: Cline 3's tasks, Roo
Code and Cursor's later fields; answers and refusals in Codex, Gemini CLI, Copilot CLI and OpenCode;
Codex's `.zst` archives; Gemini CLI's sandbox, subagents and `.json` files; and the extensions of
Cline 4, Kilo and Continue. The WSL lookup was tested on a simulated layout.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import field, frozen

from apx_ls.capture import hooks

if TYPE_CHECKING:
    from apx_ls.capture.readers.reader import Reader

# A session's id comes from the log, so it must not be able to pass for an option.
_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)


def runtime_named(text: str) -> str:
    """The log's name for what an agent or its program calls itself, such as `@acme/codex-acp`."""
    words = re.findall(r"\w+", text.lower().rpartition("/")[2])
    known = (_BY_FIRST_WORD[word] for word in words if word in _BY_FIRST_WORD)
    return next(known, "-".join(words)[:60])


@frozen
class KnownAgent:
    name: str
    """The runtime's name in the log and in the settings."""
    title: str
    aliases: tuple[str, ...] = ()
    """What APX calls it."""
    readers: tuple[str, ...] = ()
    """`module:Class` under `capture/readers`, for each kind of file that it keeps."""
    acp: tuple[tuple[str, ...], ...] = ()
    """The commands that start it as an ACP agent, in the order to look for them."""
    resume: tuple[str, ...] = ()
    """The command that reopens conversation `{session}` in a terminal."""
    resumes_anywhere: bool = False
    """Whether that command finds it from another folder than the one that it ran in."""
    take_over: tuple[str, ...] = ()
    """The command that starts it with `{prompt}`, and lets it read `{file}` in `{folder}`."""
    rough_times: bool = False
    """Whether its files leave the time of a prompt open by a minute or more."""
    hook: hooks.Hook | None = field(default=None, eq=False)
    """How it gets our hooks and the MCP server."""

    def load_readers(self) -> "list[type[Reader]]":
        places = (reader.split(":") for reader in self.readers)
        return [getattr(import_module(f"{__package__}.readers.{at}"), name) for at, name in places]

    def resume_command(self, session: str) -> list[str] | None:
        if not (self.resume and _PLAIN_ID.fullmatch(session)):
            return None
        return [word.format(session=session) for word in self.resume]

    def take_over_command(self, brief: Path) -> list[str]:
        prompt = f"Take over the conversation that is described in {brief} - read it first."
        fields = {"prompt": prompt, "file": brief, "folder": brief.parent}
        return [word.format(**fields) for word in self.take_over]


_ALL = (
    KnownAgent(
        "claude-code",
        "Claude Code",
        aliases=("claude",),
        readers=("claude:ClaudeCode",),
        acp=(("claude-agent-acp",), ("claude-code-acp",)),
        resume=("claude", "--resume", "{session}"),
        resumes_anywhere=True,
        # It attaches a file that is named so, where --add-dir would ask for trust.
        take_over=("claude", 'Take over the conversation that is described in @"{file}"'),
        hook=hooks.CLAUDE_CODE,
    ),
    KnownAgent(
        "codex",
        "Codex",
        readers=("codex:Codex",),
        acp=(("codex-acp",),),
        resume=("codex", "resume", "{session}"),
        resumes_anywhere=True,
        take_over=("codex", "{prompt}"),
        hook=hooks.CODEX,
    ),
    KnownAgent(
        "gemini",
        "Gemini CLI",
        aliases=("gemini-cli",),
        readers=("gemini:Gemini",),
        acp=(("gemini", "--acp"),),
        resume=("gemini", "--resume", "{session}"),
        take_over=("gemini", "-i", "{prompt}", "--include-directories", "{folder}"),
        hook=hooks.GEMINI,
    ),
    KnownAgent(
        "copilot",
        "GitHub Copilot",
        readers=("copilot:Copilot", "copilot_cli:CopilotCli"),
        acp=(("copilot", "--acp"),),
        resume=("copilot", "--resume={session}"),
        take_over=("copilot", "-i", "{prompt}", "--add-dir", "{folder}"),
        hook=hooks.COPILOT,
    ),
    KnownAgent(
        "opencode",
        "OpenCode",
        readers=("opencode:OpenCode",),
        acp=(("opencode", "acp"),),
        resume=("opencode", "--session", "{session}"),
        take_over=("opencode", "--prompt", "{prompt}"),
        hook=hooks.OPENCODE,
    ),
    KnownAgent(
        "qwen",
        "Qwen Code",
        aliases=("qwen-code",),
        readers=("qwen:Qwen",),
        acp=(("qwen", "--acp"),),
        resume=("qwen", "--resume", "{session}"),
        take_over=("qwen", "-i", "{prompt}", "--include-directories", "{folder}"),
    ),
    KnownAgent(
        "cursor",
        "Cursor",
        aliases=("cursor-agent",),
        readers=("cursor_editor:CursorEditor", "cursor:Cursor"),
        acp=(("cursor-agent", "acp"),),
        resume=("cursor-agent", "--resume", "{session}"),
        take_over=("cursor-agent", "{prompt}"),
        rough_times=True,
        hook=hooks.CURSOR,
    ),
    KnownAgent("goose", "Goose", acp=(("goose", "acp"),)),
    KnownAgent(
        "cline",
        "Cline",
        readers=("task_folders:ClineTasks", "cline:Cline"),
        resume=("cline", "--id", "{session}"),
    ),
    KnownAgent("roo", "Roo Code", readers=("task_folders:Roo",)),
    KnownAgent("kilo", "Kilo Code", readers=("opencode:Kilo",)),
    KnownAgent("zed", "Zed", readers=("zed:Zed",)),
    KnownAgent("continue", "Continue", readers=("continue_dev:Continue",), rough_times=True),
    KnownAgent("avante", "avante.nvim", readers=("avante:Avante",)),
    KnownAgent("codecompanion", "CodeCompanion", readers=("codecompanion:CodeCompanion",)),
    KnownAgent(
        "pi",
        "pi",
        readers=("pi:Pi",),
        resume=("pi", "--session", "{session}"),
        take_over=("pi", "{prompt}"),
    ),
    KnownAgent(
        "aider",
        "Aider",
        readers=("aider:Aider",),
        take_over=("aider", "--read", "{file}"),
        rough_times=True,
    ),
)
KNOWN = {agent.name: agent for agent in _ALL}


def known_as(name: str) -> KnownAgent | None:
    """By its name or an alias, in any case."""
    return next((each for each in _ALL if name.lower() in (each.name, *each.aliases)), None)


PRESETS = {name: [*map(list, agent.acp)] for name, agent in KNOWN.items() if agent.acp}
"""The commands to look for, in order."""
_BY_FIRST_WORD = {name.partition("-")[0]: name for name in KNOWN}
