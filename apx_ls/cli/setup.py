"""`apx-ls setup`: wiring editors and coding agents to this installation, and undoing that."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from apx_ls.capture.hooks import Hook
from apx_ls.capture.registry import KNOWN
from apx_ls.cli.meaning import meaning
from apx_ls.errors import ApxError
from apx_ls.setup import agents, helix, neovim, vscode
from apx_ls.setup.changes import Plan, apply
from apx_ls.views.escape import visible

_COLOURS = {"+": "green", "-": "red"}
_AGENTS = {agent.title: agent.hook for agent in KNOWN.values() if agent.hook}


def _options(command: Callable[..., Any]) -> Callable[..., Any]:
    remove = click.option("--remove", is_flag=True, help="Undo what setup did.")
    yes = click.option("-y", "--yes", is_flag=True, help="Make the changes without asking.")
    return remove(yes(command))


@click.group(invoke_without_command=True)
@_options
@click.pass_context
def setup(context: click.Context, remove: bool, yes: bool) -> None:
    """Wire editors and coding agents to this installation, or set up meaning.

    With no command: every editor and agent that is found, after one question.
    """
    if name := context.invoked_subcommand:
        if remove or yes:
            raise click.UsageError(f"Put the options after `{name}`.")
        return
    plans = [
        agents.plan(title, hook, remove)
        for title, hook in _AGENTS.items()
        if remove or agents.is_installed(hook)
    ]
    if remove or shutil.which("nvim"):
        plans.append(neovim.plan(None, remove))
    if remove or helix.program():
        plans.append(helix.plan([], remove))
    if vscode.editors():
        plans.append(vscode.plan(remove))
    if not plans:
        raise ApxError("No editor or agent was found. `apx-ls setup --help` lists them by name.")
    _carry_out(plans, remove, yes)


def _add_agent(title: str, hook: Hook) -> None:
    @setup.command(hook.name, help=f"Give {title} the brief and the MCP server, and log its turns.")
    @_options
    def command(remove: bool, yes: bool) -> None:
        _carry_out([agents.plan(title, hook, remove)], remove, yes)


setup.add_command(meaning)
for _title, _hook in _AGENTS.items():
    _add_agent(_title, _hook)


@setup.command("nvim")
@click.option(
    "--site",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install under this folder, in place of the site folder in Neovim's data.",
)
@_options
def setup_nvim(site: Path | None, remove: bool, yes: bool) -> None:
    """Install or update the Neovim plugin."""
    _carry_out([neovim.plan(site, remove)], remove, yes or not remove)


@setup.command("vscode")
@_options
def setup_vscode(remove: bool, yes: bool) -> None:
    """Install or update the extension, in VS Code and its forks."""
    _carry_out([vscode.plan(remove)], remove, yes or not remove)


@setup.command("helix")
@click.argument("languages", nargs=-1)
@click.option("--write", is_flag=True, help="Edit the file, instead of printing the lines.")
@_options
def setup_helix(languages: tuple[str, ...], write: bool, remove: bool, yes: bool) -> None:
    """Print the lines to append to Helix's languages.toml.

    They serve Markdown, which views are, and any LANGUAGES, such as `python rust`.
    """
    if write or remove:
        _carry_out([helix.plan(languages, remove)], remove, yes)
    elif lines := helix.configuration(languages):
        click.echo(
            f"Nothing was changed. Append these lines to {helix.languages_file()}:", err=True
        )
        click.echo(lines, nl=False)
        click.echo(f"\n{helix.ADVICE}", err=True)
    else:
        click.echo(f"{helix.languages_file()} has all that is needed.", err=True)


def _carry_out(plans: list[Plan], remove: bool, yes: bool) -> None:
    previews = [plan.preview() for plan in plans]
    due = [plan for plan, lines in zip(plans, previews, strict=True) if lines]
    if not remove:
        for plan in (plan for plan in plans if plan not in due):
            click.echo(f"{plan.title} is set up. Nothing changed.")
    elif not due:
        click.echo("There is nothing to remove that setup wrote.")
    if not due:
        return
    for line in (line for lines in previews for line in lines):
        click.secho(visible(line), fg=_COLOURS.get(line[:1]))
    if not (yes or _agrees()):
        raise ApxError("Nothing was changed. To make the changes without asking, add --yes.")
    apply(due)
    for plan in due:
        click.echo(f"Removed from {plan.title}." if remove else plan.advice)


def _agrees() -> bool:
    try:
        return click.confirm("Make these changes?", err=True)
    except click.Abort:
        click.echo(err=True)
        return False
