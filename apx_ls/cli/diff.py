"""`diff`."""

import os
from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import run_command
from apx_ls.views.blame import NOTHING
from apx_ls.views.escape import visible

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(cls=Subcommand, of="apx.diff")
def diff(project: str | None, as_json: bool, path: str | None, **arguments: Any) -> None:
    """Show what a turn or a conversation changed."""
    path = os.path.abspath(path) if path and not project else path
    data = run_command("apx.diff", project, path=path, **arguments).data
    if as_json:
        return print_json([data])
    # Only the patch goes to standard output, so that `git apply` can take it.
    for file in data["files"]:
        lines = visible(file["patch"]).removesuffix("\n").split("\n")
        styled = [click.style(line, bold=True) for line in lines[:2]]
        styled += [click.style(line, fg=_COLOURS.get(line[0])) for line in lines[2:]]
        click.echo("\n".join(styled), color=False if os.environ.get("NO_COLOR") else None)
    notices = [f"{file['path']}: {remark}" for file in data["files"] for remark in file["remarks"]]
    notices += [f"Incomplete: {gap}." for gap in data["incomplete"]]
    for notice in [NOTHING] * (not data["files"]) + notices:
        say(notice, err=True)
    return None
