"""The subcommands that answer from the log: search, tail, recall, blame, diff and the like.

A search waits for this module, so the others import what only they need on use.
"""

import os
import re
import sys
import threading
from typing import Any

from apx_ls.cli.parser import Option, UsageError, help_text, subcommand
from apx_ls.cli.printing import (
    DIFF_COLOURS,
    print_answer,
    print_json,
    print_lines,
    say,
    styled,
    write,
)
from apx_ls.cli.terminal import (
    open_call,
    plain,
    run_command,
)
from apx_ls.commands.call import Call
from apx_ls.commands.table import COMMANDS
from apx_ls.db.follower import Follower
from apx_ls.db.query import as_one_term, query_syntax
from apx_ls.views.escape import visible

_MOST_FOLLOWED = 20_000

sessions = plain("apx.sessions", rows="sessions")
digest = plain("apx.digest")
lessons = plain("apx.lessons")


@subcommand(of="apx.tail")
def tail(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the latest messages."""
    call = open_call(project)
    result = COMMANDS["apx.tail"].run(call, arguments)
    print_answer(result, "messages", as_json)
    if result.follower:
        _follow(call, result.follower, as_json)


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


def _query_help() -> str:
    terms = query_syntax()
    return "In a query:\n" + "\n".join(f"  {term:14}{help}" for term, help in terms.items())


@subcommand(
    Option("words", metavar="QUERY…"),
    of="apx.search",
    without=["query"],
    dashes="words",
    epilog=_query_help(),
)
def search(words: list[str], project: str | None, as_json: bool, **arguments: Any) -> None:
    """Search what was said. An argument with a space in it is a phrase."""
    call = open_call(project)
    query = " ".join(words if arguments["regex"] else map(as_one_term, words))
    call.frontend.uses_messages = as_json
    result = COMMANDS["apx.search"].run(call, {"query": query, **arguments})
    print_answer(result, "messages", as_json)
    if result.data["next"] and not as_json:
        say(f"More: add --cursor {result.data['next']}", err=True)


@subcommand(Option("message", metavar="[MESSAGE_ID]"), of="apx.chat")
def chat(message: str | None, project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a conversation."""
    arguments["around"] = message or arguments["around"]
    result = run_command("apx.chat", project, **arguments)
    print_answer(result, "messages", as_json)


@subcommand(of="apx.actions")
def actions(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print a reply's actions, with their arguments and results."""
    result = run_command("apx.actions", project, **arguments)
    result.data["trace"] = result.data["message"]["trace"] or []
    print_answer(result, "trace", as_json)


@subcommand(children={"Commands": dict.fromkeys(("tail", "search", "chat", "actions"), "reading")})
def messages(words: list[str]) -> None:
    """Read a conversation or a reply's actions. `tail` and `search` also work by themselves."""
    if not words:
        write(help_text(messages, "apx-ls messages"), err=True)
        sys.exit(2)


@subcommand(of="apx.recall")
def recall(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print the notes and earlier speech that bear on a question, best first."""
    from apx_ls.recall.vector_files import is_behind

    call = open_call(project)
    result = COMMANDS["apx.recall"].run(call, arguments)
    if as_json:
        print_json([*result.data["notes"], *result.data["messages"]])
    else:
        print_answer(result, None, False)
    if is_behind(call.log):
        call.start_indexing()


@subcommand(
    Option("place", metavar="[PATH[:LINE[-LINE]]]"),
    Option("each_line", "--lines", "Who wrote each line of the file."),
    Option(
        "commit", "--commit", "What made a commit, a branch, or a range such as main..HEAD.", "REV"
    ),
    of="apx.fileHistory",
    without=["path", "line"],
)
def blame(
    place: str | None,
    limit: int | None,
    full: bool | None,
    project: str | None,
    as_json: bool,
    each_line: bool,
    commit: str | None,
) -> None:
    """Show why a line, a file or a commit is as it is."""
    from apx_ls.blame.git_history import names_commit

    if bool(place) == bool(commit) or (commit and each_line):
        raise UsageError("Give either a PATH or --commit REV.")
    call = open_call(project)
    numbered = re.fullmatch(r"(.+):(\d{1,9})(?:[-,](\d{1,9}))?", place or "")
    path = os.path.join(call.project.root if project else os.getcwd(), place or "")
    start = end = None
    if numbered and not os.path.lexists(path):
        path = path[: numbered.end(1) - len(numbered[0])]
        start, end = int(numbered[2]), int(numbered[3] or numbered[2])
    is_path = numbered or each_line or os.path.lexists(path)
    if commit or (place and not is_path and names_commit(call.project.root, place)):
        review = COMMANDS["apx.commit"].run(call, {"revision": commit or place, "full": full})
        print_answer(review, None, as_json)
    elif each_line or (numbered and numbered[3]):
        asked = {"path": path, "start": start, "end": end}
        print_answer(COMMANDS["apx.lines"].run(call, asked), "lines", as_json)
    else:
        asked = {"path": path, "line": start, "limit": limit, "full": full}
        result = COMMANDS["apx.fileHistory"].run(call, asked)
        print_answer(result, "messages", as_json)
        if as_json and not result.data["messages"]:
            say(result.data["explanation"], err=True)


@subcommand(of="apx.diff")
def diff(project: str | None, as_json: bool, path: str | None, **arguments: Any) -> None:
    """Show what a turn or a conversation changed."""
    from apx_ls.views.blame import NOTHING

    path = os.path.abspath(path) if path and not project else path
    data = run_command("apx.diff", project, path=path, **arguments).data
    if as_json:
        return print_json([data])
    # Only the patch goes to standard output, so that `git apply` can take it.
    for file in data["files"]:
        lines = visible(file["patch"]).removesuffix("\n").split("\n")
        shown = [styled(line, "bold") for line in lines[:2]]
        shown += [styled(line, DIFF_COLOURS.get(line[0])) for line in lines[2:]]
        write("\n".join(shown))
    notices = [f"{file['path']}: {remark}" for file in data["files"] for remark in file["remarks"]]
    notices += [f"Incomplete: {gap}." for gap in data["incomplete"]]
    for notice in [NOTHING] * (not data["files"]) + notices:
        say(notice, err=True)
    return None
