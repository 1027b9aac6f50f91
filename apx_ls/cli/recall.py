"""`apx-ls recall`."""

from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.index import index_in_background
from apx_ls.cli.printing import print_answer, print_json
from apx_ls.cli.terminal import open_call
from apx_ls.commands.table import COMMANDS
from apx_ls.recall.vector_files import is_behind


@click.command(cls=Subcommand, of="apx.recall")
def recall(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the notes and earlier speech that bear on a question, best first."""
    call = open_call(project)
    result = COMMANDS["apx.recall"].run(call, arguments)
    if as_json:
        print_json([*result.data["notes"], *result.data["messages"]])
    else:
        print_answer(result, None, False)
    index_in_background(call, is_behind(call.log))
