"""`apx-ls log`: turns from standard input."""

import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from apx_ls import jsontext
from apx_ls.cli.flags import json_option, project_option
from apx_ls.cli.printing import print_json, say
from apx_ls.cli.terminal import open_call
from apx_ls.commands.table import COMMANDS, MAX_REQUEST_BYTES
from apx_ls.errors import BadArgument


@click.command()
@project_option
@json_option
def log(project: str | None, as_json: bool) -> None:
    """Log turns: JSON objects on standard input, one a line.

    \b
    Example:
      echo '{"prompt": "Why cents?", "reply": "Floats round.", "runtime": "codex"}' | apx-ls log
    """
    call = open_call(project)
    refused = False
    for number, data in _documents(sys.stdin.buffer):
        try:
            turn = _turn(data)
            folder = turn.pop("project", None)
            own_call = open_call(str(folder)) if folder else call
            logged = COMMANDS["apx.log"].run(own_call, turn).data
        except BadArgument as error:
            say(f"apx-ls: line {number} was not logged: {error}", err=True)
            refused = True
            continue
        if as_json:
            print_json([logged])
        else:
            say(f"Logged {' and '.join(logged['ids'])} to {logged['channel']}.")
    if refused:
        sys.exit(2)


def _documents(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line; an object that is laid out over several lines is put together again."""
    number = 0
    while line := stream.readline(MAX_REQUEST_BYTES):
        first = number = number + 1
        if line.strip(b"\xef\xbb\xbf \t\r\n") == b"{":
            whole = bytearray(line)
            while line[:1] not in (b"}", b"") and len(whole) < MAX_REQUEST_BYTES:
                whole += (line := stream.readline(MAX_REQUEST_BYTES))
                number += 1
            line = bytes(whole)
        if len(line) >= MAX_REQUEST_BYTES:
            raise BadArgument(f"line {first}", "is larger than 64 MiB; nothing after it was read")
        if line.strip(b"\xef\xbb\xbf \t\r\n"):
            yield first, line


def _turn(data: bytes) -> dict[str, Any]:
    try:
        turn = jsontext.loads(data)
    except ValueError as error:
        raise BadArgument("input", f"is not valid JSON in UTF-8: {error}") from None
    if not isinstance(turn, dict):
        raise BadArgument("input", "must be a JSON object")
    return turn
