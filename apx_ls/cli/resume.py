"""`apx-ls resume`: this terminal becomes the agent's."""

import os
import signal
import subprocess
import sys

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import run_command
from apx_ls.errors import ApxError


@click.command(cls=Subcommand, of="apx.resume")
@click.option(
    "--print", "only_print", is_flag=True, help="Show the command and brief; run nothing."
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
