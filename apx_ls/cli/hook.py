"""What an agent's hooks run: `apx-ls hook AGENT EVENT [--home APX_HOME]`, and `apx-ls brief`.

The agent waits, so each handler imports only what it needs. A new event is a row in `HANDLERS`,
and one in the agents' `events` in `capture/hooks.py`.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls.apc.project import find_root
from apx_ls.capture.hooks import (
    AFTER_TOOL,
    COMPACTION,
    HOOKS,
    PROMPT,
    SESSION_START,
    TURN_END,
    Hook,
)
from apx_ls.cli.parser import PROJECT, Option, subcommand
from apx_ls.cli.printing import print_json, write
from apx_ls.home.private import mapped
from apx_ls.home.processes import start_detached
from apx_ls.views.escape import visible


class Event(NamedTuple):
    folders: list[str]
    """Where the agent works, the likeliest first."""
    fields: dict[str, Any]
    """As the agent sent them."""
    hook: Hook

    @property
    def conversation(self) -> str:
        """Names a model's context: a subagent has its own, and so has each summary."""
        names = ("session_id", "sessionId", "conversation_id")
        session = next(filter(None, map(self.fields.get, names)), "")
        summary = b""
        if self.hook.summary_end:
            with suppress(OSError), mapped(self.fields.get("transcript_path") or "") as text:
                end = max(text.rfind(self.hook.summary_end), 0)
                summary = text[max(end - 200, 0) : end]
        return f"{session} {self.fields.get('agent_id') or ''} {summary.hex()}".strip()

    @property
    def root(self) -> Path:
        """Of the first folder that has notes, if any has."""
        roots = [find_root(folder) or folder.resolve() for folder in map(Path, self.folders)]
        return next((root for root in roots if os.path.lexists(root / ".apc/notes")), roots[0])


def _session_start(event: Event) -> str:
    from apx_ls.apc.brief import brief_of, cached_entries
    from apx_ls.apc.reminders import Given
    from apx_ls.capture.last_conversation import last_conversation
    from apx_ls.capture.refresh import start_daily_capture
    from apx_ls.home import cache

    start_daily_capture()
    root, source, given = event.root, event.fields.get("source"), Given(event.conversation)
    # By now the last conversation is this one, and an agent drops a brief only if it is the same.
    goes_on, kept = source in ("resume", "compact"), given.folder / "ending"
    ending = (cache.read(kept) or "") if goes_on else last_conversation(root)
    brief = brief_of(root, cached_entries(root), ending, thorough=False)
    if source != "resume":
        given.clear()
    if event.conversation and brief.text:
        cache.write(kept, ending)
        for note_id in brief.ids:
            given.claim(note_id)
    return brief.text


def _prompt(event: Event) -> str:
    from apx_ls.apc.brief import cached_entries
    from apx_ls.apc.reminders import Given, for_prompt

    root, prompt = event.root, str(event.fields.get("prompt", ""))
    return for_prompt(root, cached_entries(root), Given(event.conversation), prompt)


def _after_tool(event: Event) -> str:
    from apx_ls.apc.brief import cached_entries
    from apx_ls.apc.reminders import Given, at_files

    root, tool = event.root, event.fields.get("tool_input") or event.fields.get("toolArgs")
    if isinstance(tool, str) and tool.startswith("{"):
        tool = json.loads(tool)
    folder = event.fields.get("cwd") or str(root)
    return at_files(root, cached_entries(root), Given(event.conversation), tool, folder)


def _compaction(event: Event) -> str:
    from apx_ls.apc.reminders import Given

    Given(event.conversation).clear()
    return ""


def _turn_end(event: Event) -> str:
    transcript = event.fields.get("transcript_path") or event.fields.get("transcriptPath") or ""
    now = str(time.time_ns() // 1_000_000)
    start_detached("apx_ls.capture.turn_end", now, str(transcript), *event.folders)
    return ""


HANDLERS: dict[str, Callable[[Event], str]] = {
    SESSION_START: _session_start,
    PROMPT: _prompt,
    AFTER_TOOL: _after_tool,
    COMPACTION: _compaction,
    TURN_END: _turn_end,
}
"""Each returns the text to put before the model, if any."""


def run_hook(arguments: list[str]) -> None:
    """Never fails, since to an agent an exit status can mean "block this"."""
    try:
        agent, name, *options = [*arguments, "", ""]
        if agent not in HOOKS or name not in HANDLERS:
            print(f"Usage: apx-ls hook {'|'.join(HOOKS)} {'|'.join(HANDLERS)}", file=sys.stderr)
            return
        if options[:1] == ["--home"] and not os.environ.get("APX_HOME"):
            os.environ["APX_HOME"] = options[1]
        if text := HANDLERS[name](_event(HOOKS[agent])):
            print(HOOKS[agent].answer(name, visible(text)), flush=True)
    except Exception as error:
        print(f"apx-ls hook: {error!a}", file=sys.stderr)


def _event(hook: Hook) -> Event:
    sent = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    fields = json.loads(sent.decode("utf-8-sig", "replace").strip() or "{}")
    # Cursor starts hooks in its own folder, and writes C:\a as /c:/a.
    named = fields.get("workspace_roots", [fields.get("cwd") or os.getcwd()])
    named = [re.sub(r"^/(?=[A-Za-z]:/)", "", folder) for folder in named]
    folders = [*named, os.environ.get(hook.project_variable, "")]
    return Event([*filter(os.path.isdir, dict.fromkeys(folders))], fields, hook)


@subcommand(
    Option("hook", "--hook", "Answer as this agent's hook must.", "AGENT", choices=sorted(HOOKS)),
    PROJECT,
    Option("as_json", "--json", "Print the text and its notes as an object."),
)
def brief(hook: str | None, project: str | None, as_json: bool) -> None:
    """Print the notes that stand, for an agent's first prompt."""
    if project or as_json:
        from apx_ls.cli.terminal import run_command

        answer = run_command("apx.brief", project).data
        if as_json:
            print_json([answer])
            return
        text = answer["text"]
    else:
        from apx_ls.apc.brief import brief_of, cached_entries
        from apx_ls.capture.last_conversation import last_conversation

        root = find_root(Path.cwd()) or Path.cwd().resolve()
        text = brief_of(root, cached_entries(root), last_conversation(root), not hook).text
    if text := visible(text):
        write(HOOKS[hook].answer(SESSION_START, text) if hook else text)
