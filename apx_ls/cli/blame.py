"""`blame`."""

import os
import re

import click

from apx_ls.blame.git_history import names_commit
from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_answer, say
from apx_ls.cli.terminal import open_call
from apx_ls.commands.table import COMMANDS

_NUMBERED = re.compile(r"(.+):(\d{1,9})(?:[-,](\d{1,9}))?")


@click.command(cls=Subcommand, of="apx.fileHistory", without=["path", "line"])
@click.argument("place", metavar="[PATH[:LINE[-LINE]]]", required=False)
@click.option("--lines", "each_line", is_flag=True, help="Who wrote each line of the file.")
@click.option("--commit", metavar="REV", help="What made a commit, or a range such as main..HEAD.")
def blame(
    place: str | None,
    limit: int | None,
    project: str | None,
    as_json: bool,
    each_line: bool = False,
    commit: str | None = None,
) -> None:
    """Show the turns behind a file, a line or a commit."""
    if bool(place) == bool(commit) or (commit and each_line):
        raise click.UsageError("Give either a PATH or --commit REV.")
    call = open_call(project)
    numbered = _NUMBERED.fullmatch(place or "")
    path = os.path.join(call.project.root if project else os.getcwd(), place or "")
    start = end = None
    if numbered and not os.path.lexists(path):
        path = path[: numbered.end(1) - len(numbered[0])]
        start, end = int(numbered[2]), int(numbered[3] or numbered[2])
    is_path = numbered or each_line or os.path.lexists(path)
    if commit or (place and not is_path and names_commit(call.project.root, place)):
        print_answer(COMMANDS["apx.commit"].run(call, {"revision": commit or place}), None, as_json)
    elif each_line or (numbered and numbered[3]):
        asked = {"path": path, "start": start, "end": end}
        print_answer(COMMANDS["apx.lines"].run(call, asked), "lines", as_json)
    else:
        asked = {"path": path, "line": start, "limit": limit}
        result = COMMANDS["apx.fileHistory"].run(call, asked)
        print_answer(result, "messages", as_json)
        if as_json and not result.data["messages"]:
            say(result.data["explanation"], err=True)
