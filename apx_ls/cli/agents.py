"""The subcommands that talk to a model or an agent: exec, run, send, resume and the like."""

import io
import os
import signal
import subprocess
import sys
from typing import Any

from apx_ls.agents.caller import Request
from apx_ls.apc.agents import find_agent
from apx_ls.cli.parser import Option, subcommand
from apx_ls.cli.printing import DIFF_COLOURS, print_json, print_lines, say, write
from apx_ls.cli.terminal import Terminal, is_watched, open_call, plain, run_command
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS, MAX_ARGUMENT_BYTES
from apx_ls.errors import ApxError, Cancelled
from apx_ls.views.escape import indented, one_line, shown_lines, visible
from apx_ls.views.steps import step_line

_PROMPT = Option("words", metavar="[PROMPT]…")

cancel = plain("apx.cancel")


class _Streaming(Terminal):
    """Prints the reply as it comes, if a person is watching."""

    def __init__(self, live: bool) -> None:
        super().__init__()
        self.printed = ""
        self._live = live
        self._in_line = False

    def draft(self, text: str) -> None:
        if self._live and text.startswith(self.printed):
            write(visible(text[len(self.printed) :]), end="")
            self.printed, self._in_line = text, True

    def progress(self, text: str, fraction: float | None = None) -> None:
        if self._live:
            self.end_line()
            say(one_line(text), err=True, style="dim")

    def ask(self, question: str, options: list[str]) -> str | None:
        self.end_line()
        if isinstance(question, Request) and question.detail not in question and is_watched():
            for line in shown_lines(question.detail):
                colour = DIFF_COLOURS.get(line[:1]) if question.language == "diff" else None
                say(f"    {line}", err=True, style=colour)
            question = question.subject
        return super().ask(question, options)

    def end_line(self) -> None:
        if self._in_line:
            write("")
        self._in_line = False


@subcommand(_PROMPT, of="apx.exec")
def exec(words: list[str], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Ask a model one quick question. Without PROMPT, it is read from standard input."""
    call = open_call(project)
    _converse(call, "apx.exec", as_json, arguments | _question(call, words, arguments["agent"]))


@subcommand(_PROMPT, of="apx.run")
def run(words: list[str], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Run a coding agent on a task. Without PROMPT, it is read from standard input."""
    call = open_call(project)
    _converse(call, "apx.run", as_json, arguments | _question(call, words, arguments["agent"]))


@subcommand(Option("words", metavar="[MESSAGE]…"), Option("deliver", "--deliver"), of="apx.send")
def send(words: list[str], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Write from one agent to another: a project agent, or a runtime such as codex."""
    del arguments["deliver"]  # APX has this flag, and we always deliver.
    arguments["body"] = _text(words)
    _converse(open_call(project), "apx.send", as_json, arguments)


@subcommand(Option("conversation", metavar="[CONVERSATION]"), of="apx.compact")
def compact(conversation: str | None, project: str | None, as_json: bool, **arguments: Any) -> None:
    """Summarise the older speech of a session or a thread. The originals stay."""
    arguments["session"] = arguments["session"] or conversation
    _converse(open_call(project), "apx.compact", as_json, arguments)


def _text(words: list[str]) -> str:
    if words == ["-"] or not (words or sys.stdin.isatty()):
        data = sys.stdin.buffer.read(MAX_ARGUMENT_BYTES + 1)
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip("\n")
    return " ".join(words)


def _question(call: Call, words: list[str], agent: str | None) -> dict[str, str]:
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
        # Standard output is the reply alone.
        print_lines([f"- {step_line(step)}" for step in reply["trace"]], err=True)
    if command in ("apx.exec", "apx.run"):
        say(f"Continue with --session {reply['session']}", err=True)


@subcommand(of="apx.history")
def history(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a thread's speech, as TO sees it."""
    turns = run_command("apx.history", project, **arguments).data["history"]
    if as_json:
        print_json(turns)
        return
    for turn in turns:
        print_lines([f"## {turn['role']}", "", *indented(shown_lines(turn["content"])), ""])


@subcommand(
    Option("only_print", "--print", "Show the command and brief; run nothing."), of="apx.resume"
)
def resume(
    project: str | None, as_json: bool, only_print: bool, session: str, runtime: str | None
) -> None:
    """Pick a conversation up again, in its own agent or another."""
    answer = run_command("apx.resume", project, session=session, runtime=runtime).data
    if as_json:
        print_json([answer])
        return
    if only_print:
        say("\n\n".join(filter(None, ["\n".join(answer["report"]), answer["brief"]])).rstrip())
        return
    if answer["command"] is None:
        raise ApxError(f"{answer['report'][0]} Name one with --with.")
    if answer["program"] is None:
        raise ApxError(f"`{answer['command'][0]}` is not on PATH. Install it, or use --with AGENT.")
    say(answer["report"][0], err=True)
    command = [answer["program"], *answer["command"][1:]]
    os.chdir(answer["folder"])
    os.environ["PWD"] = answer["folder"]  # Some agents believe it over their working folder.
    if os.name == "nt":  # Its exec returns to the shell at once.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(command[0], command)
