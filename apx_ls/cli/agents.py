"""`exec`, `run`, `send` and `compact`: the subcommands that talk to a model or an agent."""

import io
import signal
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from apx_ls.agents.caller import Request
from apx_ls.apc.agents import find_agent
from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, print_lines, say
from apx_ls.cli.terminal import Terminal, open_call
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS, MAX_ARGUMENT_BYTES
from apx_ls.errors import Cancelled
from apx_ls.views.escape import one_line, shown_lines, visible
from apx_ls.views.steps import step_line

prompt_argument = click.argument("words", metavar="[PROMPT]…", nargs=-1)
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class _Streaming(Terminal):
    """Prints the reply as it comes, if a person is watching."""

    def __init__(self, live: bool) -> None:
        super().__init__()
        self.printed = ""
        self._live = live
        self._in_line = False

    def draft(self, text: str) -> None:
        if self._live and text.startswith(self.printed):
            click.echo(visible(text[len(self.printed) :]), nl=False)
            self.printed, self._in_line = text, True

    def progress(self, text: str, fraction: float | None = None) -> None:
        if self._live:
            self.end_line()
            click.secho(one_line(text), dim=True, err=True)

    def ask(self, question: str, options: list[str]) -> str | None:
        self.end_line()
        if isinstance(question, Request) and question.detail not in question and _is_watched():
            for line in shown_lines(question.detail):
                colour = _DIFF_COLOURS.get(line[:1]) if question.language == "diff" else None
                click.secho(f"    {line}", fg=colour, err=True)
            question = question.subject
        return super().ask(question, options)

    def end_line(self) -> None:
        if self._in_line:
            click.echo()
        self._in_line = False


@click.command(cls=Subcommand, of="apx.exec")
@prompt_argument
def exec(words: tuple[str, ...], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Ask a model one quick question. Without PROMPT, it is read from standard input."""
    call = open_call(project)
    _converse(call, "apx.exec", as_json, arguments | _question(call, words, arguments["agent"]))


@click.command(cls=Subcommand, of="apx.run")
@prompt_argument
def run(words: tuple[str, ...], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Run a coding agent on a task. Without PROMPT, it is read from standard input."""
    call = open_call(project)
    _converse(call, "apx.run", as_json, arguments | _question(call, words, arguments["agent"]))


@click.command(cls=Subcommand, of="apx.send")
@click.argument("words", metavar="[MESSAGE]…", nargs=-1)
@click.option("--deliver", is_flag=True, hidden=True, expose_value=False)  # APX's; we always do.
def send(words: tuple[str, ...], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Write from one agent to another: a project agent, or a runtime such as codex."""
    arguments["body"] = _text(words)
    _converse(open_call(project), "apx.send", as_json, arguments)


@click.command(cls=Subcommand, of="apx.compact")
@click.argument("conversation", required=False)
def compact(conversation: str | None, project: str | None, as_json: bool, **arguments: Any) -> None:
    """Summarise the older speech of a session or a thread. The originals stay."""
    arguments["session"] = arguments["session"] or conversation
    _converse(open_call(project), "apx.compact", as_json, arguments)


def _is_watched() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _text(words: tuple[str, ...]) -> str:
    if words == ("-",) or not (words or sys.stdin.isatty()):
        data = sys.stdin.buffer.read(MAX_ARGUMENT_BYTES + 1)
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip("\n")
    return " ".join(words)


def _question(call: Call, words: tuple[str, ...], agent: str | None) -> dict[str, str]:
    """APX also takes the agent before a quoted prompt: `exec reviewer "Is this safe?"`."""
    if len(words) == 2 and not agent and find_agent(call.project, words[0]):
        return {"agent": words[0], "prompt": _text(words[1:])}
    return {"prompt": _text(words)}


def _converse(call: Call, command: str, as_json: bool, arguments: dict[str, Any]) -> None:
    call.frontend = frontend = _Streaming(live=sys.stdout.isatty() and not as_json)
    if sys.stdin.isatty():
        # A question can be left open on its thread, and Python aborts at exit over a locked buffer.
        sys.stdin = io.TextIOWrapper(io.FileIO(sys.stdin.fileno(), closefd=False), "utf-8")
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: frontend.cancelled.set())
    try:
        result = COMMANDS[command].run(call, arguments).data
    except Cancelled:
        frontend.end_line()
        say("apx-ls: Cancelled.", err=True)
        sys.exit(130)
    finally:
        frontend.end_line()
    reply = result["message"]
    if as_json:
        print_json([result])
        return
    if not frontend.printed.rstrip().endswith(reply["body"]):
        say(reply["body"])
    if reply["trace"]:
        with redirect_stdout(sys.stderr):  # Standard output is the reply alone.
            print_lines([f"- {step_line(step)}" for step in reply["trace"]])
    if command in ("apx.exec", "apx.run"):
        say(f"Continue with --session {reply['session']}", err=True)
