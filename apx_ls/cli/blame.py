"""`blame`."""

import re
from pathlib import Path

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_result, say
from apx_ls.cli.terminal import run_command


@click.command(cls=Subcommand, of="apx.fileHistory", without=["path", "line"])
@click.argument("place", metavar="PATH[:LINE]")
def blame(place: str, limit: int | None, project: str | None, as_json: bool) -> None:
    """Show the turns that touched a file, or the one that wrote a line."""
    numbered = re.fullmatch(r"(.+):(\d{1,9})", place)
    path, line = (numbered[1], int(numbered[2])) if numbered else (place, None)
    path = path if project else str(Path(path).absolute())
    result = run_command("apx.fileHistory", project, path=path, line=line, limit=limit)
    print_result(result, "messages", as_json)
    if as_json and not result.data["messages"]:
        say(result.data["explanation"], err=True)
