"""`apx-ls setup AGENT`: the brief and the MCP server, in the user's own settings for that agent."""

import click

from apx_ls.capture.hooks import Hook
from apx_ls.errors import ApxError
from apx_ls.views.inert import visible

_COLOURS = {"+": "green", "-": "red"}


def command_for(title: str, hook: Hook) -> click.Command:
    @click.command(hook.name, help=f"Give {title} the brief and the MCP server.")
    @click.option("--remove", is_flag=True, help="Take them out again.")
    @click.option("-y", "--yes", is_flag=True, help="Make the change without asking.")
    def command(remove: bool, yes: bool) -> None:
        from apx_ls.editors.wiring.changes import planned

        changes = planned(hook, remove)
        if not changes:
            click.echo(f"{title} has nothing to remove." if remove else f"{title} is set up.")
            return
        for change in changes:
            for line in [*change.diff(), ""]:
                click.secho(visible(line), fg=_COLOURS.get(line[:1]))
        if not (yes or _agrees()):
            raise ApxError("Nothing was changed. To make the change without asking, add --yes.")
        # Worked out again, since a running agent may have written its file meanwhile.
        for change in planned(hook, remove):
            change.write()
        done = f"{title} gets the project's notes from its next conversation on. {hook.advice}"
        click.echo(f"Removed from {title}'s settings." if remove else done.strip())

    return command


def _agrees() -> bool:
    try:
        return click.confirm("Make this change?", err=True)
    except click.Abort:
        click.echo(err=True)
        return False
