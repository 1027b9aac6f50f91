"""`apx-ls forget`."""

import sys
from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_report
from apx_ls.cli.terminal import run_command
from apx_ls.errors import BadArgument

_MOST_BYTES = 1024 * 1024


@click.command(cls=Subcommand, of="apx.forget", without=["text"])
@click.option("--text", is_flag=True, help="One text, read from stdin, wherever it occurs.")
def forget(project: str | None, as_json: bool, text: bool, **arguments: Any) -> None:
    """Remove a message, a conversation or a secret for good."""
    if text and arguments["message"]:
        raise BadArgument("text", "is read from stdin, since shells keep their command lines")
    given = _read_text() if text else None
    print_report(run_command("apx.forget", project, text=given, **arguments), as_json)


def _read_text() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("The text to forget (not shown)", hide_input=True, err=True))
    return sys.stdin.buffer.read(_MOST_BYTES).decode("utf-8-sig", "replace")
