"""The subcommands that need no code of their own: the table names them."""

from typing import Any

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_answer
from apx_ls.cli.terminal import run_command
from apx_ls.commands.table import COMMANDS

PLAIN = {command.cli: name for name, command in COMMANDS.items() if command.cli}


def __getattr__(subcommand: str) -> Subcommand:
    if subcommand not in PLAIN:
        raise AttributeError(subcommand)
    name = PLAIN[subcommand]

    def run(project: str | None, as_json: bool, **arguments: Any) -> None:
        print_answer(run_command(name, project, **arguments), COMMANDS[name].rows, as_json)

    return Subcommand(subcommand, of=name, callback=run)
