"""`apx-ls setup`: wiring an editor or a coding agent to this installation."""

from pathlib import Path

import click

from apx_ls.capture.known import KNOWN
from apx_ls.cli.meaning import meaning
from apx_ls.cli.setup_agents import command_for
from apx_ls.editors import helix, neovim


@click.group()
def setup() -> None:
    """Wire an editor or a coding agent to this installation, or set up meaning."""


setup.add_command(meaning)
for _agent in KNOWN.values():
    if _agent.hook:
        setup.add_command(command_for(_agent.title, _agent.hook))


@setup.command("nvim")
@click.option(
    "--site",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install under this folder, in place of the site folder in Neovim's data.",
)
def setup_nvim(site: Path | None) -> None:
    """Install or update the Neovim plugin."""
    click.echo("\n".join(neovim.setup(site)))


@setup.command("vscode")
def setup_vscode() -> None:
    """Install or update the VS Code extension."""
    from apx_ls.editors import vscode

    click.echo("\n".join(vscode.setup()))


@setup.command("helix")
@click.argument("languages", nargs=-1)
def setup_helix(languages: tuple[str, ...]) -> None:
    """Print the lines to append to Helix's languages.toml.

    They serve Markdown, which views are, and any LANGUAGES, such as `python rust`.
    """
    path, lines = helix.languages_file(), helix.configuration(list(languages))
    if not lines:
        click.echo(f"{path} has all that is needed.", err=True)
        return
    click.echo(f"Nothing was changed. Append these lines to {path}:", err=True)
    click.echo(lines, nl=False)
    click.echo("\nThen, in a Markdown file:  :lsp-workspace-command apx.tail", err=True)
