"""`apx.diff`: what a step, a turn or a conversation changed."""

from contextlib import closing
from typing import NotRequired, TypedDict

from apx_ls import clock
from apx_ls.blame.diffs import Diff, FileDiff, diff_of
from apx_ls.blame.recorded_edits import RecordedEdits
from apx_ls.blame.requests import with_subagents
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import find, locate
from apx_ls.db.query import where
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message
from apx_ls.recall.masking import title_among
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.blame import agent_of, diff_page, first_words, gaps
from apx_ls.views.escape import label, one_line
from apx_ls.views.page import Page


@light_dataclass
class Arguments:
    message: str | None = argument(
        "The id of a turn's reply or prompt.", default=None, metavar="ID", positional=True
    )
    session: str | None = argument("A whole conversation instead.", default=None, metavar="ID")
    path: str | None = argument("Only this file.", default=None, metavar="PATH")
    step: int | None = argument("Only this step of the reply, from 1.", default=None, metavar="N")
    sides: bool = False
    """Whether to give each file's text before and after, for a diff editor."""


class File(TypedDict):
    path: str
    patch: str
    added: int
    removed: int
    remarks: list[str]
    before: NotRequired[str]
    after: NotRequired[str]


class Answer(TypedDict):
    title: str
    files: list[File]
    incomplete: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    edits = RecordedEdits(call.log)
    replies = _replies(call, arguments)
    only = edits.path_of(arguments.path) if arguments.path else None
    if arguments.step is None:
        diff = diff_of(with_subagents(call.log, replies, edits.requests), edits, only)
    elif arguments.message and replies and 1 <= arguments.step <= len(replies[0].trace or ()):
        diff = diff_of(replies, edits, only, (replies[0].trace or [])[arguments.step - 1])
    else:
        raise BadArgument("step", "must be the number of one of the reply's steps, from 1")
    asked = [prompt for reply in replies[:1] for prompt in edits.requests.behind(reply)[:1]]
    title = title_among(first_words(asked[0].body, 60), replies) if asked else "Changes"
    data: Answer = {
        "title": title,
        "files": [_file(file, arguments.sides) for file in diff.files],
        "incomplete": [
            f"`{one_line(cause, 10_000)}` {what} {path or ''}".rstrip()
            for path, what, cause in gaps(diff)
        ],
    }
    sessions = [each.session for each in replies]
    return Result(data, lambda: _page(title, arguments, replies, diff), sessions=sessions)


def _replies(call: Call, arguments: Arguments) -> list[Message]:
    """Oldest first."""
    if bool(arguments.message) == bool(arguments.session):
        raise BadArgument("message", "give a message's id or a session, and not both")
    message = locate(call.log, arguments.message, "message")[1] if arguments.message else None
    if message and not message.is_prompt:
        return [message]
    query = where(session=message.session if message else arguments.session)
    with closing(find(call.log, query)) as found:
        messages = list(found)[::-1]
    if message:
        later = [each for each in messages if each.order > message.order and not each.is_prompt]
        return [each for each in later if each.turn == message.turn and not each.is_interim][:1]
    if not messages:
        raise BadArgument("session", f"no conversation has the id {arguments.session!r:.60}")
    return [each for each in messages if not each.is_prompt]


def _file(file: FileDiff, sides: bool) -> File:
    added, removed = file.counts
    plain: File = {
        "path": file.path,
        "patch": file.patch,
        "added": added,
        "removed": removed,
        "remarks": file.remarks,
    }
    if sides:
        plain["before"], plain["after"] = file.before, file.after
    return plain


def _page(title: str, arguments: Arguments, replies: list[Message], diff: Diff) -> Page:
    whole = "conversation" if arguments.session else "turn"
    what = f"step {arguments.step} of the turn" if arguments.step else f"the {whole}"
    facts = [f"Changes of {what} “{label(title)}”"]
    facts += [f"{label(agent_of(each))} · {clock.local(each.time)}" for each in replies[-1:]]
    return diff_page(title, " · ".join(facts), diff)
