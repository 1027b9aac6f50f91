"""`apx-ls messages`: tail, search, chat and actions."""

import re
import threading
from typing import Any

import click

from apx_ls.cli.flags import Subcommand
from apx_ls.cli.index import index_in_background
from apx_ls.cli.printing import print_json, print_lines, print_result
from apx_ls.cli.terminal import open_call, run_command
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.db.follower import Follower
from apx_ls.db.query import as_one_term, query_syntax

_MOST_FOLLOWED = 20_000


@click.group()
def messages() -> None:
    """Tail, search and read the log."""


@messages.command(cls=Subcommand, of="apx.tail")
def tail(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the latest messages."""
    call = open_call(project)
    result = COMMANDS["apx.tail"].run(call, arguments)
    print_result(result, "messages", as_json)
    if result.follower:
        _follow(call, result.follower, as_json)


def _narrowing() -> str:
    terms = query_syntax()
    return "\b\nIn a query:\n" + "\n".join(f"  {term:14}{help}" for term, help in terms.items())


class _Search(Subcommand):
    """`--force` and `-name` are words to look for; only our own flags, whole, are options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        words = [each for each in args[:end] if re.match(r"-(?!-|n-?\d+$|\d+$)..", each)]
        rest = [each for each in args[:end] if each not in words]
        return super().parse_args(ctx, [*rest, "--", *words, *args[end + 1 :]])


@messages.command(
    cls=_Search,
    of="apx.search",
    without=["query"],
    context_settings={"ignore_unknown_options": True},
    epilog=_narrowing(),
)
@click.argument("words", metavar="QUERY…", nargs=-1, required=True)
def search(words: tuple[str, ...], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Search what was said. An argument with a space in it is a phrase."""
    call = open_call(project)
    query = " ".join(words if arguments["regex"] else map(as_one_term, words))
    result = COMMANDS["apx.search"].run(call, {"query": query, **arguments})
    print_result(result, "messages", as_json)
    if result.data["next"] and not as_json:
        click.echo(f"More: add --cursor {result.data['next']}", err=True)
    index_in_background(call)


@messages.command(cls=Subcommand, of="apx.chat")
@click.argument("message", metavar="[MESSAGE_ID]", required=False)
def chat(message: str | None, project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a conversation."""
    arguments["around"] = message or arguments["around"]
    result = run_command("apx.chat", project, **arguments)
    print_result(result, "messages", as_json)


@messages.command(cls=Subcommand, of="apx.actions")
def actions(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a reply's actions, with their arguments and results."""
    result = run_command("apx.actions", project, **arguments)
    result.data["trace"] = result.data["message"]["trace"] or []
    print_result(result, "trace", as_json)


def _follow(call: Call, follower: Follower, as_json: bool) -> None:
    from apx_ls.log.watching import changes, log_folders
    from apx_ls.views.transcript import message_lines

    seen = {message.id for message in follower.messages}
    for _ in changes(log_folders(call.log, follower.query.scope), threading.Event()):
        # Tool rows are printed with the reply that follows them.
        current = [each for each in follower.refresh(_MOST_FOLLOWED) if each.type != "tool"]
        for message in (message for message in current if message.id not in seen):
            seen.add(message.id)
            if as_json:
                print_json([message.as_json()])
            else:
                print_lines(message_lines(message, call.settings.features.evidence))
