"""`apx-ls capture`: log what coding agents did, from their own session files."""

from contextlib import suppress
from typing import Any

import click

from apx_ls.cli.attached import end_with_parent
from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import open_call, run_command
from apx_ls.views.inert import counted


@click.command(cls=Subcommand, of="apx.capture")
@click.option("--watch", is_flag=True, help="Go on, and log each turn as it happens.")
@click.option("--attached", is_flag=True, hidden=True)
def capture(
    watch: bool, agent: str | None, attached: bool, project: str | None, as_json: bool
) -> None:
    """Log this project's conversations from the agents' own session files."""

    def report(event: dict[str, Any]) -> None:
        if as_json:
            print_json([event])
        elif "turns" in event:
            say(counted(event["turns"], "new turn"))
        elif "notice" in event:
            say(event["notice"], err=True)

    if not watch:
        report(run_command("apx.capture", project, agent=agent).data)
        return
    from apx_ls.capture.catalog import chosen
    from apx_ls.capture.watching import Watcher

    call = open_call(project)
    if attached:
        end_with_parent()
    else:
        chosen(call.settings, agent)
    if attached and not call.project.capturable:
        report({"turns": 0})
        return
    with suppress(KeyboardInterrupt):
        Watcher(call.project, agent, report).run(automatic=attached)
