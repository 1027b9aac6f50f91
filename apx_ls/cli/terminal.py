"""Running a command for the person at a terminal."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from apx_ls.apc.project import Project, open_project
from apx_ls.capture.refresh import refresh
from apx_ls.cli.printing import say
from apx_ls.commands.call import Call, Frontend, Result
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import BadArgument
from apx_ls.home.identity import apx_folders
from apx_ls.views.escape import one_line, visible

_status = ""


class Terminal(Frontend):
    may_use_second_core = True

    def catch_up(self, project: Project) -> None:
        notice = refresh(project, progress=lambda text, _: show_status(f"Importing: {text}"))
        show_status("")
        if notice:
            say(f"apx-ls: {notice}", err=True)

    def ask(self, question: str, options: list[str]) -> str | None:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        click.echo(visible(question), err=True)
        for number, option in enumerate(options, 1):
            click.echo(f"  {number}. {visible(option)}", err=True)
        chosen: int = click.prompt("Choose", type=click.IntRange(1, len(options)), err=True)
        return options[chosen - 1]

    def offer(self, question: str, yes: str, no: str, act: Callable[[], str]) -> None:
        with suppress(click.Abort):
            if self.ask(question, [yes, no]) == yes:
                say(act(), err=True)


def show_status(text: str) -> None:
    """On a terminal only, in a line that the next one replaces."""
    global _status
    if sys.stderr.isatty() and text != _status:
        import shutil  # Slow to import.

        line = one_line(text, shutil.get_terminal_size().columns - 1)
        click.echo(f"\r\x1b[K{line}", nl=False, err=True)
        _status = text


def open_call(project: str | None, frontend: Frontend | None = None) -> Call:
    call = Call(open_project(_folder(project)), frontend or Terminal())
    for warning in filter(None, (call.project.warning, call.settings.warning)):
        say(f"apx-ls: {warning}", err=True)
    return call


def run_command(name: str, project: str | None, /, **arguments: Any) -> Result[Any]:
    return COMMANDS[name].run(open_call(project), arguments)


def _folder(project: str | None) -> Path:
    if project is None:
        return Path.cwd()
    if Path(project).expanduser().is_dir():
        return Path(project).expanduser()
    for position, folder in enumerate(apx_folders(), 1):
        if folder and project in (str(position), folder.name):
            return folder
    raise BadArgument("project", f"{project} is neither a folder nor a project registered in APX")
