"""`apx-ls recall`."""

from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, print_lines, say
from apx_ls.cli.terminal import run_command
from apx_ls.views.inert import indented, one_line, shown_lines


@click.command(cls=Subcommand, of="apx.recall")
def recall(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the notes and earlier speech that bear on a question, best first."""
    found = run_command("apx.recall", project, **arguments).data
    if as_json:
        print_json([*found["notes"], *found["messages"]])
        return
    entries = [(f"Note {note['title']} · {note['ts'][:10]}", note) for note in found["notes"]]
    entries += [
        (f"{said['author']} · {said['ts'][:10]} · {said['channel']} · {said['id']}", said)
        for said in found["messages"]
    ]
    for title, entry in entries:
        click.secho(one_line(title, 200), bold=True)
        print_lines(["", *indented(shown_lines(entry["body"])), ""])
    if not entries:
        say("Nothing in the notes or the log bears on that.", err=True)
