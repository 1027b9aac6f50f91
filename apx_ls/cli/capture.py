"""`apx-ls capture`: log what coding agents did, from their own session files."""

import sys
from contextlib import suppress
from typing import Any

import click

from apx_ls.cli.attached import end_with_parent
from apx_ls.cli.flags import Subcommand
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import Terminal, open_call, show_status
from apx_ls.commands.table import COMMANDS
from apx_ls.views.escape import counted


class _ShowsProgress(Terminal):
    def __init__(self, aloud: bool) -> None:
        """`aloud`: into a pipe or a file too."""
        super().__init__()
        self._aloud = aloud

    def progress(self, text: str, fraction: float | None = None) -> None:
        if sys.stderr.isatty():
            show_status(text)
        elif text and self._aloud:
            say(text, err=True)


@click.command(cls=Subcommand, of="apx.capture")
@click.option("--watch", is_flag=True, help="Go on, and log each turn as it happens.")
@click.option("--attached", is_flag=True, hidden=True)
def capture(
    watch: bool,
    agent: str | None,
    attached: bool,
    project: str | None,
    as_json: bool,
    all: bool | None = None,
) -> None:
    """Log this project's conversations from the agents' own session files."""

    def report(event: dict[str, Any]) -> None:
        if as_json:
            print_json([event])
        elif "report" in event:
            say("\n".join(event["report"]))
        elif "turns" in event:
            say(counted(event["turns"], "new turn"))
        elif "notice" in event:
            say(event["notice"], err=True)

    if not watch:
        call = open_call(project, _ShowsProgress(aloud=bool(all)))
        answer = COMMANDS["apx.capture"].run(call, {"agent": agent, "all": all}).data
        call.frontend.progress("")
        report(answer)
        for warning in answer.get("warnings", ()):
            say(warning, err=True)
        return
    if all:
        raise click.UsageError("--watch follows one project. Run --all by itself.")
    from apx_ls.capture.catalog import chosen
    from apx_ls.capture.file_watcher import Watcher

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
