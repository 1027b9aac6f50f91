"""Views on a terminal: the same lines as in an editor, with colour for markup."""

import os
import re
from collections.abc import Iterable
from typing import Any

import click
import orjson

from apx_ls.commands.call import Result
from apx_ls.views.escape import INDENT, visible

# JSON leaves these as they are, but terminals obey them and line readers split on them.
# As one pattern they could not be found by their first byte, which is many times faster.
_UNSAFE = re.compile(rb"\xc2[\x80-\x9f]"), re.compile(rb"\xe2\x80[\xa8\xa9]")
_ESCAPE_OR_CODE = re.compile(r"\\(.)|(`+) ?(.+?) ?\2(?!`)")


def say(text: str, err: bool = False) -> None:
    """Print text that may come from a log or a repository."""
    click.echo(visible(text), err=err)


def print_json(objects: Iterable[Any]) -> None:
    data = b"".join(orjson.dumps(each) + b"\n" for each in objects)
    for unsafe in _UNSAFE:
        data = unsafe.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    click.echo(data, nl=False)


def print_answer(result: Result[Any], rows: str | None, as_json: bool) -> None:
    """A report, else the view. `--json` prints the list named `rows`, else the whole result."""
    if as_json:
        print_json(result.data[rows] if rows else [result.data])
    elif "report" in result.data:
        say("\n".join(result.data["report"]))
    elif result.page:
        print_lines(result.page().text.splitlines())


def print_result(result: Result[Any], listed: str, as_json: bool) -> None:
    print_answer(result, listed, as_json)


def print_report(result: Result[Any], as_json: bool) -> None:
    print_answer(result, None, as_json)


def print_lines(lines: list[str]) -> None:
    click.echo("\n".join(map(_styled, lines)), color=False if os.environ.get("NO_COLOR") else None)


def _styled(line: str) -> str:
    if line.startswith(INDENT) or not line:
        return line
    plain = _ESCAPE_OR_CODE.sub(lambda found: found[1] or found[3], line)
    if line.startswith("## "):
        who, dot, rest = plain[3:].partition(" · ")
        return click.style(who, fg="cyan", bold=True) + click.style(dot + rest, dim=True)
    if line.startswith("#"):
        return click.style(plain.lstrip("# "), bold=True)
    if line.startswith("- "):
        return click.style(plain, fg="red") if line[2] in "✗⊘" else click.style(plain, dim=True)
    if line.startswith("_"):
        return click.style(plain[1:-1], fg="yellow")
    return plain.replace("**", "")
