"""Parsing the command line, and `--help`. Importing click would take a third of a search."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args, get_origin

_WIDTH = 79


class UsageError(Exception):
    """The command line is wrong."""


class Option(NamedTuple):
    name: str
    """The keyword under which the subcommand's function gets it."""
    flags: str = ""
    """As in `-y --yes`. A positional argument has none."""
    help: str = ""
    """A flag without it is hidden."""
    metavar: str = ""
    """A switch has none. On a positional argument, `[X]` is optional and `X…` takes all words."""
    read: Callable[[Any], Any] | None = None
    choices: Collection[str] = ()
    value: Any = True
    """What a switch sets. Its `--no-` flag, if it has one, sets False."""
    default: Any = None


PROJECT = Option("project", "--project", "The project's folder, or its name or number in APX.", "P")
JSON = Option("as_json", "--json", "Print an object a line.", default=False)
_HELP = Option("help", "-h --help", "Show this message and exit.")


class Subcommand(NamedTuple):
    run: Callable[..., None]
    help: str
    options: tuple[Option, ...] = ()
    of: str = ""
    """A command of the table. `run` also gets its arguments, `project` and `as_json`."""
    without: Collection[str] = ()
    """The arguments of that command that `run` takes in a way of its own."""
    children: Mapping[str, Mapping[str, "Subcommand | str"]] = {}
    """By heading, then by name: the child, or its module in this package.

    `run` goes before the child, and gets `words`: the child's name and arguments, if any.
    """
    dashes: Literal["flags", "words", "flags first"] = "flags"
    """`words`: an unknown flag is a word. `flags first`: the flags end at the first word."""
    epilog: str = ""


def subcommand(*options: Option, **rest: Any) -> Callable[[Callable[..., None]], Subcommand]:
    """The function's docstring is the help. `rest` are fields of `Subcommand`."""
    return lambda run: Subcommand(run, run.__doc__ or "", options, **rest)


def dispatch(command: Subcommand, called: str, arguments: list[str]) -> None:
    options = _options(command)
    try:
        values, words = _read_flags(command, options, arguments)
        if values.pop("help"):
            return print(help_text(command, called), flush=True)
        values |= _read_words(options, words)
        child = _child(command, words[0]) if command.children and words else None
        command.run(**values)
    except UsageError as error:
        from apx_ls.cli.printing import say

        say(f"{_usage(called, options)}\nTry `{called} --help`.\n\nError: {error}", err=True)
        sys.exit(2)
    return dispatch(child, f"{called} {words[0]}", words[1:]) if child else None


def _child(group: Subcommand, name: str) -> Subcommand:
    known = {name: each for listed in group.children.values() for name, each in listed.items()}
    if name not in known:
        raise UsageError(f"No such command: {name}.{_suggestion(name, known)}")
    child = known[name]
    if isinstance(child, str):
        found: Subcommand = getattr(import_module(f"{__package__}.{child}"), name)
        return found
    return child


def _options(command: Subcommand) -> list[Option]:
    if command.children:
        return [*command.options, Option("words", metavar="[COMMAND [ARGS]]…"), _HELP]
    if not command.of:
        return [*command.options, _HELP]
    declared = (each for each in _options_of(command.of) if each.name not in command.without)
    return [*declared, *command.options, PROJECT, JSON, _HELP]


def _options_of(command: str) -> Iterator[Option]:
    from apx_ls.commands.arguments import MAX_LIMIT
    from apx_ls.commands.table import COMMANDS
    from apx_ls.shapes import about, fields_of, is_required, value_type

    for name, field in fields_of(COMMANDS[command].arguments).items():
        described, kind = about(field), value_type(field)
        help, metavar = described.help, described.metavar
        flag = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
        flags = " ".join(described.flags) or f"--{flag}"
        read = _absolute if described.is_path else kind if kind in (int, float) else None
        if not help:
            continue
        if described.positional:
            metavar = metavar or field.name.upper()
            read = " ".join if metavar.endswith("…") else read
            yield Option(name, "", help, metavar if is_required(field) else f"[{metavar}]", read)
        elif kind is bool:
            yield Option(name, flags if field.type is bool else f"{flags} --no-{flag}", help)
        else:
            if not is_required(field) and field.default not in (None, "", MAX_LIMIT):
                help = f"{help.removesuffix('.')} ({field.default})."
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            metavar = metavar or "|".join(choices) or ("TEXT" if kind is str else "N")
            yield Option(name, flags, help, metavar, read, choices)
        if name == "scope":
            yield Option(name, "--global", "Same as --scope global.", value="global")


def _absolute(path: str) -> str:
    return path and os.path.abspath(os.path.expanduser(path))


def _read_flags(
    command: Subcommand, options: list[Option], arguments: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """The options' values, and the words that are left."""
    by_flag = {flag: option for option in options for flag in option.flags.split()}
    values = {option.name: option.default for option in options}
    words: list[str] = []
    left = arguments[::-1]
    while left and (given := left.pop()) != "--":
        is_long = given.startswith("--")
        flag, joined, text = given.partition("=") if is_long else (given[:2], given[2:], given[2:])
        option = by_flag.get(flag)
        is_word = given == "-" or not given.startswith("-")
        if command.dashes == "words":  # `-name` is a word, and `-n5` is a limit.
            is_word = not option or not (is_long or re.fullmatch(r"(-?\d+)?", text))
        if is_word:
            words.append(given)
            if command.children or command.dashes == "flags first":
                break
        elif option is None:
            raise UsageError(f"No such option: {flag}.{_suggestion(flag, by_flag)}")
        elif option.metavar:
            if not (joined or left):
                raise UsageError(f"{flag} needs a value.")
            values[option.name] = _value(option, flag, text if joined else left.pop())
        elif is_long and joined:
            raise UsageError(f"{flag} takes no value.")
        else:
            values[option.name] = not flag.startswith("--no-") and option.value
            left += [f"-{text}"] if text else []  # As in `-fn5`.
    return values, words + left[::-1]


def _read_words(options: list[Option], words: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for option in (each for each in options if not each.flags):
        takes_all = "…" in option.metavar
        taken, words = (words, []) if takes_all else (words[:1], words[1:])
        if taken:
            values[option.name] = _value(option, option.metavar, taken if takes_all else taken[0])
        elif not option.metavar.startswith("["):
            raise UsageError(f"{option.metavar} is missing.")
        elif takes_all and not option.read:
            values[option.name] = []
    if words:
        raise UsageError(f"Unexpected argument: {' '.join(words)}")
    return values


def _value(option: Option, called: str, given: str | list[str]) -> Any:
    if option.choices and given not in option.choices:
        raise UsageError(f"{called}: {given!r} is not one of {', '.join(option.choices)}.")
    try:
        return option.read(given) if option.read else given
    except ValueError:
        kind = "a whole number" if option.read is int else "a number"
        raise UsageError(f"{called}: {given!r} is not {kind}.") from None


def _suggestion(given: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean {each}?" for each in get_close_matches(given, list(known), 1))


def _usage(called: str, options: list[Option]) -> str:
    return " ".join([f"Usage: {called} [OPTIONS]", *(it.metavar for it in options if not it.flags)])


def help_text(command: Subcommand, called: str) -> str:
    from inspect import cleandoc
    from textwrap import fill, indent

    options = _options(command)
    tables = {
        "Arguments": {it.metavar.strip("[]"): it.help for it in options if not it.flags},
        "Options": {f"{', '.join(it.flags.split())} {it.metavar}".strip(): it.help
                    for it in options if it.flags},
    }  # fmt: skip
    for heading, names in command.children.items():
        first_lines = (_child(command, name).help.partition("\n")[0] for name in names)
        tables[heading] = {
            name.ljust(8): line.partition(". ")[0].rstrip(".") + "."
            for name, line in zip(names, first_lines, strict=True)
        }
    parts = [_usage(called, options)]
    for paragraph in cleandoc(command.help).split("\n\n"):
        is_example = paragraph.startswith(" ")
        parts.append(indent(paragraph if is_example else fill(paragraph, _WIDTH - 2), "  "))
    for heading, table in tables.items():
        if rows := {f"  {name}  ": help for name, help in table.items() if help}:
            column = max(map(len, rows))
            lines = (
                fill(
                    help, _WIDTH, initial_indent=name.ljust(column), subsequent_indent=" " * column
                )
                for name, help in rows.items()
            )
            parts.append("\n".join([f"{heading}:", *lines]))
    return "\n\n".join(filter(None, [*parts, command.epilog]))
