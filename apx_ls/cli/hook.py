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
from pathlib import Path
from typing import Any, NamedTuple

from apx_ls.capture.hooks import HOOKS, SESSION_START, TURN_END, Hook
from apx_ls.cli.parser import PROJECT, Option, subcommand
from apx_ls.cli.printing import print_json, write
from apx_ls.views.escape import visible


class Event(NamedTuple):
    folders: list[str]
    """Where the agent works, the likeliest first."""
    fields: dict[str, Any]
    """As the agent sent them."""


def _session_start(event: Event) -> str:
    from apx_ls.apc.brief import brief_text
    from apx_ls.apc.project import find_root
    from apx_ls.capture.refresh import start_daily_capture

    start_daily_capture()
    roots = (find_root(folder) or folder.resolve() for folder in map(Path, event.folders))
    return visible(next(filter(None, map(brief_text, roots)), ""))


def _turn_end(event: Event) -> str:
    from apx_ls.capture.refresh import start_program

    transcript = event.fields.get("transcript_path") or event.fields.get("transcriptPath") or ""
    start_program("turn_end", str(time.time_ns() // 1_000_000), str(transcript), *event.folders)
    return ""


HANDLERS: dict[str, Callable[[Event], str]] = {SESSION_START: _session_start, TURN_END: _turn_end}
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
            print(HOOKS[agent].answer(name, text), flush=True)
    except Exception as error:
        print(f"apx-ls hook: {error!a}", file=sys.stderr)


def _event(hook: Hook) -> Event:
    sent = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    fields = json.loads(sent.decode("utf-8-sig", "replace").strip() or "{}")
    # Cursor starts hooks in its own folder, and writes C:\a as /c:/a.
    named = fields.get("workspace_roots", [fields.get("cwd") or os.getcwd()])
    named = [re.sub(r"^/(?=[A-Za-z]:/)", "", folder) for folder in named]
    folders = [*named, os.environ.get(hook.project_variable, "")]
    return Event([*filter(os.path.isdir, dict.fromkeys(folders))], fields)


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
        from apx_ls.apc.brief import brief_text
        from apx_ls.apc.project import find_root

        text = brief_text(find_root(Path.cwd()) or Path.cwd().resolve())
    if text := visible(text):
        write(HOOKS[hook].answer(SESSION_START, text) if hook else text)
