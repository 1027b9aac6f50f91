"""`apx-ls export`."""

from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import run_command


@click.command(cls=Subcommand, of="apx.export")
def export(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Export a conversation with secrets masked, and print the file's path."""
    written = run_command("apx.export", project, **arguments).data
    if as_json:
        print_json([written])
    else:
        say(written["path"])
