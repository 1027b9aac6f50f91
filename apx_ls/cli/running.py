"""The options that subcommands share, and running a command from the terminal."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click
import orjson

from apx_ls.apc.project import open_project
from apx_ls.commands.call import Call, Front, Result
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import BadArgument
from apx_ls.home.id_holders import apx_folders
from apx_ls.views.inert import visible

# JSON leaves these as they are, but terminals obey them and line readers split on them.
_UNSAFE = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")

Function = TypeVar("Function", bound=Callable[..., Any])

project_option = click.option(
    "--project", metavar="P", help="The project's folder, or its name or number in APX."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print an object a line.")


def filter_options(function: Function) -> Function:
    """Adds `project`, `as_json`, and the filters under their names in the contract."""
    for option in (
        json_option,
        project_option,
        click.option("--global", "scope", flag_value="global", help="Same as --scope global."),
        click.option("--scope", type=click.Choice(["project", "global", "all"])),
        click.option("-n", "--last", "--limit", "limit", type=int, help="How many (50)."),
        click.option("--until", metavar="DATE"),
        click.option("--since", metavar="DATE", help="2026-09-21, today, yesterday or 3d."),
        click.option("--session"),
        click.option("--agent"),
        click.option("--channel"),
    ):
        function = option(function)
    return function


class Terminal(Front):
    def ask(self, question: str, options: list[str]) -> str | None:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        click.echo(visible(question), err=True)
        for number, option in enumerate(options, 1):
            click.echo(f"  {number}. {visible(option)}", err=True)
        chosen: int = click.prompt("Choose", type=click.IntRange(1, len(options)), err=True)
        return options[chosen - 1]


def open_call(project: str | None, front: Front | None = None) -> Call:
    call = Call(open_project(_folder(project)), front or Terminal())
    if call.project.warning:
        say(f"apx-ls: {call.project.warning}", err=True)
    return call


def run_command(name: str, project: str | None, /, **arguments: Any) -> Result:
    return COMMANDS[name].run(open_call(project), arguments)


def end_with_parent() -> None:
    """For a child of the server: exit at once when standard input closes."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def say(text: str, err: bool = False) -> None:
    """Print text that may come from a log or a repository."""
    click.echo(visible(text), err=err)


def print_json(objects: Iterable[Any]) -> None:
    data = b"".join(orjson.dumps(each) + b"\n" for each in objects)
    click.echo(_UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data), nl=False)


def _folder(project: str | None) -> Path:
    if project is None:
        return Path.cwd()
    if Path(project).expanduser().is_dir():
        return Path(project).expanduser()
    for position, folder in enumerate(apx_folders(), 1):
        if folder and project in (str(position), folder.name):
            return folder
    raise BadArgument("project", f"{project} is neither a folder nor a project registered in APX")
