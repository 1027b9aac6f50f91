"""`apx.lines`: the commit and the turn behind each line of a file.

A line's `message` is a reply's id, or null where no agent is known to have written it.
"""

from typing import TypedDict

from apx_ls.blame.lines import Blame, blame_file
from apx_ls.blame.reasons import Reasons
from apx_ls.commands.call import Call, Result
from apx_ls.commands.source_files import lines_in, no_such_file, path_in
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.authors import annotations, authors_page
from apx_ls.views.blame import agent_of, first_words


@light_dataclass
class Arguments:
    path: str = argument("From the project's root.")
    start: int | None = argument("The first line, counted from 1.", default=None)
    end: int | None = argument("The last line.", default=None)
    text: str | None = None
    """The whole buffer, where the editor holds changes that the file does not."""


class Line(TypedDict):
    line: int
    commit: str | None
    message: str | None
    session: str | None


class TurnJson(TypedDict):
    agent: str
    ts: str
    request: str
    label: str


class Answer(TypedDict):
    lines: list[Line]
    turns: dict[str, TurnJson]
    """By `message`."""
    caveat: str | None


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path = path_in(call, arguments.path)
    lines = lines_in(call, path, arguments.text)
    if lines is None:
        raise no_such_file(call, path)
    rows = _rows(arguments, len(lines))
    blame = blame_file(call.log, path, lines)
    replies = {row: author.edit.reply for row in rows if (author := blame.authors[row])}
    sessions = {reply: blame.requests.conversation_of(reply) for reply in set(replies.values())}
    labels = annotations(Reasons(call.log, blame.requests), blame.authors[rows.start : rows.stop])
    data: Answer = {
        "lines": [
            {
                "line": row + 1,
                "commit": blame.lineage.commits[row].hash,
                "message": replies[row].id if row in replies else None,
                "session": sessions[replies[row]] if row in replies else None,
            }
            for row in rows
        ],
        "turns": {reply.id: _turn(blame, reply, label) for reply, label in labels.items()},
        "caveat": blame.caveat,
    }
    return Result(data, lambda: authors_page(path, blame, rows, labels))


def _rows(arguments: Arguments, count: int) -> range:
    start = 1 if arguments.start is None else arguments.start
    if not 1 <= start <= max(count, 1):
        raise BadArgument("start", f"must be between 1 and {max(count, 1):,}")
    if arguments.end is not None and arguments.end < start:
        raise BadArgument("end", f"must be {start:,} or more")
    return range(start - 1, min(arguments.end or count, count))


def _turn(blame: Blame, reply: Message, label: str) -> TurnJson:
    return {
        "agent": agent_of(reply),
        "ts": reply.ts,
        "request": first_words(blame.requests.turns_of([reply])[0].body),
        "label": label,
    }
