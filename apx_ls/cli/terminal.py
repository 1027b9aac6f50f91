"""Running a command for the person at a terminal."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls.apc.project import Project, open_project
from apx_ls.capture.refresh import refresh
from apx_ls.cli.parser import Subcommand
from apx_ls.cli.printing import (
    print_answer,
    read_line,
    say,
    show_status,
)
from apx_ls.commands.call import Call, Frontend, Result
from apx_ls.commands.table import COMMANDS
from apx_ls.errors import BadArgument, Cancelled
from apx_ls.home.identity import apx_folders


class Terminal(Frontend):
    may_use_second_core = starts_indexer = True
    shows_excerpts = False

    def catch_up(self, project: Project) -> None:
        notice = refresh(project, progress=lambda text, _: show_status(f"Importing: {text}"))
        show_status("")
        if notice:
            say(f"apx-ls: {notice}", err=True)

    def ask(self, question: str, options: list[str]) -> str | None:
        if not is_watched():
            return None
        say(question, err=True)
        numbered = {str(number): option for number, option in enumerate(options, 1)}
        for number, option in numbered.items():
            say(f"  {number}. {option}", err=True)
        while (chosen := read_line("Choose: ")) not in numbered:
            if chosen is None:
                raise Cancelled("Nothing was chosen.")
            say(f"Type a number from 1 to {len(options)}.", err=True)
        return numbered[chosen]

    def offer(self, question: str, yes: str, no: str, act: Callable[[], str]) -> None:
        with suppress(Cancelled):
            if self.ask(question, [yes, no]) == yes:
                say(act(), err=True)


def is_watched() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def open_call(project: str | None, frontend: Frontend | None = None) -> Call:
    call = Call(open_project(_folder(project)), frontend or Terminal())
    for warning in filter(None, (call.project.warning, call.settings.warning)):
        say(f"apx-ls: {warning}", err=True)
    return call


def run_command(name: str, project: str | None, /, **arguments: Any) -> Result[Any]:
    return COMMANDS[name].run(open_call(project), arguments)


def plain(command: str, rows: str | None = None) -> Subcommand:
    """A subcommand that only prints its command's answer. `rows` is as in `print_answer`."""

    def run(project: str | None, as_json: bool, **arguments: Any) -> None:
        print_answer(run_command(command, project, **arguments), rows, as_json)

    return Subcommand(run, f"{COMMANDS[command].summary}.", of=command)


def _folder(project: str | None) -> Path:
    if project is None:
        return Path.cwd()
    if Path(project).expanduser().is_dir():
        return Path(project).expanduser()
    for position, folder in enumerate(apx_folders(), 1):
        if folder and project in (str(position), folder.name):
            return folder
    raise BadArgument("project", f"{project} is neither a folder nor a project registered in APX")
