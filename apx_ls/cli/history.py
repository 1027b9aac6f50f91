"""`apx-ls history`."""

from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, print_lines
from apx_ls.cli.terminal import run_command
from apx_ls.views.escape import indented, shown_lines


@click.command(cls=Subcommand, of="apx.history")
def history(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a thread's speech, as TO sees it."""
    turns = run_command("apx.history", project, **arguments).data["history"]
    if as_json:
        print_json(turns)
        return
    for turn in turns:
        print_lines([f"## {turn['role']}", "", *indented(shown_lines(turn["content"])), ""])
