"""`messages`, `sessions` and `history`."""

import re
import threading
from typing import Any

import click

from apx_ls.cli.printing import print_lines, print_result
from apx_ls.cli.running import (
    filter_options,
    json_option,
    open_call,
    print_json,
    project_option,
    run_command,
)
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.search.follower import Follower
from apx_ls.search.index import backlog
from apx_ls.search.query import as_one_term
from apx_ls.views.inert import indented, shown_lines

_MOST_FOLLOWED = 20_000
_WORTH_INDEXING = 8 * 1024 * 1024


@click.group()
def messages() -> None:
    """Tail, search and read the log."""


@messages.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing messages as they arrive.")
@filter_options
def tail(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the latest messages."""
    call = open_call(project)
    result = COMMANDS["apx.tail"].run(call, arguments)
    print_result(result, "messages", as_json)
    if result.follower:
        _follow(call, result.follower, as_json)


class _Search(click.Command):
    """`--force` and `-name` are words to look for; only our own flags, whole, are options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        words = [each for each in args[:end] if re.match(r"-(?!-|n-?\d+$|\d+$)..", each)]
        rest = [each for each in args[:end] if each not in words]
        return super().parse_args(ctx, [*rest, "--", *words, *args[end + 1 :]])


@messages.command(cls=_Search, context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="QUERY…", nargs=-1, required=True)
@click.option("--cursor", help="Continue an earlier search.")
@filter_options
def search(words: tuple[str, ...], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Search what was said. An argument with a space in it is a phrase.

    Narrow it with channel:, agent:, tool:, file:, since:, until:, is:failed or is:unbacked.
    Add in:tools to search tool traces.
    """
    call = open_call(project)
    query = " ".join(map(as_one_term, words))
    result = COMMANDS["apx.search"].run(call, {"query": query, **arguments})
    print_result(result, "messages", as_json)
    if result.data["next"] and not as_json:
        click.echo(f"More: add --cursor {result.data['next']}", err=True)
    index_in_background(call)


@messages.command()
@click.argument("around", metavar="[MESSAGE_ID]", required=False)
@click.option("--around", "around_option", metavar="ID", help="The conversation of this message.")
@click.option("--thread", metavar="A~B", help="The thread between two agents.")
@filter_options
def chat(
    around: str | None,
    around_option: str | None,
    project: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Print a conversation."""
    result = run_command("apx.chat", project, around=around or around_option, **arguments)
    print_result(result, "messages", as_json)


@messages.command()
@click.argument("message", metavar="MESSAGE_ID")
@project_option
@json_option
def actions(message: str, project: str | None, as_json: bool) -> None:
    """Print a reply's actions, with their arguments and results."""
    result = run_command("apx.actions", project, message=message)
    result.data["trace"] = result.data["message"]["trace"] or []
    print_result(result, "trace", as_json)


@click.command()
@filter_options
def sessions(project: str | None, as_json: bool, **arguments: Any) -> None:
    """List conversations and a2a threads, with totals."""
    print_result(run_command("apx.sessions", project, **arguments), "sessions", as_json)


@click.command()
@click.argument("sender", metavar="FROM")
@click.argument("to")
@click.option("-n", "--last", "--limit", "limit", type=int, help="How many (24).")
@project_option
@json_option
def history(sender: str, project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a thread's speech, as TO sees it."""
    turns = run_command("apx.history", project, **{"from": sender}, **arguments).data["history"]
    if as_json:
        print_json(turns)
        return
    for turn in turns:
        print_lines([f"## {turn['role']}", "", *indented(shown_lines(turn["content"])), ""])


def index_in_background(call: Call) -> None:
    """Keeps search fast for those who never open an editor."""
    if sum(sum(backlog(store).values()) for store in call.log.visible_stores) > _WORTH_INDEXING:
        from apx_ls.commands.children import start_detached

        start_detached(call.project, "index", "--no-wait")


def _follow(call: Call, follower: Follower, as_json: bool) -> None:
    from apx_ls.ledger.changes import changes, log_folders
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
