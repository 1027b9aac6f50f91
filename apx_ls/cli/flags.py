"""A subcommand's flags and help, made from its command's argument class."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import MISSING, Field
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from apx_ls.commands.arguments import MAX_LIMIT, Filters
from apx_ls.commands.table import COMMANDS
from apx_ls.shapes import About, fields_of
from apx_ls.shapes import about as about_field

Function = TypeVar("Function", bound=Callable[..., Any])

project_option = click.option(
    "--project", metavar="P", help="The project's folder, or its name or number in APX."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print an object a line.")


class Subcommand(click.Command):
    """Its function gets `project`, `as_json`, and each argument under its name in the contract.

    `without` names the arguments that the function takes in a way of its own.
    """

    def __init__(self, name: str, of: str, without: Collection[str] = (), **options: Any) -> None:
        super().__init__(name, **options)
        self.help = self.help or f"{COMMANDS[of].summary}."
        self._pending: tuple[str, Collection[str]] | None = of, without

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if self._pending:  # Only the subcommand that runs imports its command.
            (of, without), self._pending = self._pending, None
            own, self.params = self.params, []
            for add in _options(COMMANDS[of].arguments, without):
                add(self)
            shared = len(self.params) - 2
            self.params[shared:shared] = own
        return super().get_params(ctx)


def filter_options(function: Function) -> Function:
    """Adds `project`, `as_json` and the filters to a function that is no `Subcommand`."""
    for add in reversed(_options(Filters, ())):
        add(function)
    return function


def _options(shape: type[Any], without: Collection[str]) -> list[Callable[[Any], Any]]:
    options = []
    for name, field in fields_of(shape).items():
        if (about := about_field(field)).help and name not in without:
            options.append(_argument(field, about) if about.positional else _option(field, about))
            if field.name == "scope":
                same = "Same as --scope global."
                options.append(click.option("--global", "scope", flag_value="global", help=same))
    return [*options, project_option, json_option]


def _argument(field: Field[Any], about: About) -> Callable[[Any], Any]:
    required = field.default is MISSING
    metavar = about.metavar or field.name.upper()
    many = metavar.endswith("…")
    return click.argument(
        about.name or field.name,
        metavar=metavar if required else f"[{metavar}]",
        required=required,
        nargs=-1 if many else 1,
        callback=_joined if many else _absolute if about.is_path else None,
    )


def _option(field: Field[Any], about: About) -> Callable[[Any], Any]:
    name = about.name or field.name
    flag = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
    flags = about.flags or (f"--{flag}",)
    kind: Any = field.type
    if kind == bool | None:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=about.help)
    if kind is bool:
        return click.option(*flags, name, is_flag=True, default=None, help=about.help)
    kind = next(each for each in get_args(kind | None) if each is not NoneType)
    usual = field.default not in (MISSING, None, "", MAX_LIMIT)
    return click.option(
        *flags,
        name,
        type=click.Choice(get_args(kind)) if get_origin(kind) is Literal else kind,
        metavar=about.metavar,
        help=f"{about.help.removesuffix('.')} ({field.default})." if usual else about.help,
        callback=_absolute if about.is_path else None,
    )


def _joined(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> str | None:
    return " ".join(words) if words else None


def _absolute(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    return path and os.path.abspath(os.path.expanduser(path))
