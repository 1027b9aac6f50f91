"""`apx-ls brief`. An agent waits for it, so the usual call imports no command and no log."""

from pathlib import Path

import click

from apx_ls.apc.brief import brief_text
from apx_ls.apc.project import find_root
from apx_ls.capture.hooks import HOOKS, SESSION_START
from apx_ls.views.escape import visible


@click.command()
@click.option("--hook", type=click.Choice(sorted(HOOKS)), help="Answer as this agent's hook must.")
@click.option("--project", metavar="P", help="The project's folder, or its name or number in APX.")
@click.option("--json", "as_json", is_flag=True, help="Print the text and its notes as an object.")
def brief(hook: str | None, project: str | None, as_json: bool) -> None:
    """Print the notes that stand, for an agent's first prompt."""
    if project or as_json:
        from apx_ls.cli.printing import print_json
        from apx_ls.cli.terminal import run_command

        answer = run_command("apx.brief", project).data
        if as_json:
            print_json([answer])
            return
        text = answer["text"]
    else:
        text = brief_text(find_root(Path.cwd()) or Path.cwd().resolve())
    if text := visible(text):
        click.echo(HOOKS[hook].answer(SESSION_START, text) if hook else text)
