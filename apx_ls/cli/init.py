"""`apx-ls init`."""

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_report
from apx_ls.cli.terminal import run_command


@click.command(cls=Subcommand, of="apx.init")
@click.option("-y", "--yes", is_flag=True, help="Accept every offer.")
def init(yes: bool, project: str | None, as_json: bool, **answers: bool | None) -> None:
    if yes:
        answers = {offer: answer is not False for offer, answer in answers.items()}
    print_report(run_command("apx.init", project, **answers), as_json)
