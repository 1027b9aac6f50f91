"""`apx.fileHistory`: the turns that touched a file, or the one that wrote a line."""

from contextlib import closing
from itertools import islice
from typing import TypedDict

from attrs import field, frozen

from apx_ls.apc.mentions import naming_file
from apx_ls.apc.notes import NoteJson, read_notes
from apx_ls.apc.project import read_file
from apx_ls.commands.arguments import LIMIT, is_limit
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError, BadArgument
from apx_ls.evidence.blame import consulted, origin_of
from apx_ls.ledger.message import Message, MessageJson
from apx_ls.ledger.steps import changed_paths
from apx_ls.search.conversations import prompt_of
from apx_ls.search.finding import find, newest
from apx_ls.search.query import Query
from apx_ls.shapes import about
from apx_ls.views.inert import code, counted
from apx_ls.views.notes import note_lines
from apx_ls.views.page import Page
from apx_ls.views.transcript import transcript_page


@frozen(kw_only=True)
class Arguments:
    path: str = field(metadata=about("From the project's root."))
    line: int | None = field(default=None, metadata=about("Counted from 1."))
    text: str | None = None
    """That line, where the editor holds changes that the file does not."""
    limit: int = field(default=50, validator=is_limit, metadata=LIMIT)


class Answer(TypedDict):
    messages: list[MessageJson]
    notes: list[NoteJson]
    explanation: str


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path = call.project.relative(arguments.path)
    if (
        "\0" in path
        or path == "."
        or not (call.project.root / path).is_relative_to(call.project.root)
    ):
        raise BadArgument("path", f"must be a file inside {call.project.root}")
    if arguments.line is None:
        replies, explanation = _of_file(call, path, arguments.limit)
        title = f"History of {code(path, 200)}"
    else:
        lines, at = _lines(call, path, arguments.line, arguments.text)
        with closing(find(call.log, Query(changed=path))) as changes:
            origin = origin_of(lines, at, path, changes)
        replies, explanation = list(filter(None, [origin.reply])), origin.explanation
        title = f"Why {code(f'{path}:{arguments.line}', 200)} is here: {code(lines[at])}"
    messages = [
        message for reply in replies for message in (prompt_of(call.log, reply), reply) if message
    ]
    notes = naming_file(read_notes(call.project), path)

    def page() -> Page:
        drawn = transcript_page(
            f"history {path.rpartition('/')[2]}",
            title,
            messages,
            facts=call.settings.features.evidence,
            empty=explanation,
            up_to_now=False,
        )
        drawn.focus = 0
        if messages:
            drawn.lines[2:2] = [f"_{explanation}_", ""]
        drawn.lines += ["", *(line for note in notes for line in note_lines(note))]
        return drawn

    data: Answer = {
        "messages": [message.as_json() for message in messages],
        "notes": [note.as_json() for note in notes],
        "explanation": explanation,
    }
    return Result(data, page)


def _of_file(call: Call, path: str, limit: int) -> tuple[list[Message], str]:
    changed = newest(call.log, Query(changed=path), limit)[::-1]
    whole_path = (call.project.root / path).as_posix()
    with closing(find(call.log, Query(files=(path,)))) as found:
        others = (
            reply
            for reply in found
            if any(consulted(step, path, whole_path) for step in reply.trace or ())
            and not any(path in changed_paths(step) for step in reply.trace or ())
        )
        read = list(islice(others, limit - len(changed)))
    if not (changed or read):
        return [], "No recorded turn touched this file."
    parts = [f"{counted(len(changed), 'turn')} that changed it"] * bool(changed)
    parts += [f"{counted(len(read), 'turn')} that read or named it"] * bool(read)
    return changed + read, f"{', then '.join(parts)}, newest first."


def _lines(call: Call, path: str, line: int, text: str | None) -> tuple[list[str], int]:
    """The saved file's lines, and the place among them of the one that was asked about."""
    try:
        data = read_file(call.project.root, path)
    except ApxError as error:
        raise BadArgument("path", str(error)) from None
    lines = (data or b"").decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    saved = lines[line - 1] if data and 1 <= line <= len(lines) else None
    if text is not None and (saved is None or saved.strip() != text.strip()):
        copies = [at for at, each in enumerate(lines) if each.strip() == text.strip()]
        # Where it is new or repeated, its neighbours are unknown, so it is given none.
        return (lines, copies[0]) if len(copies) == 1 else ([*lines, "", "", text], len(lines) + 2)
    if data is None:
        raise BadArgument("path", f"{path} does not exist")
    if saved is None:
        raise BadArgument("line", f"must be between 1 and {len(lines):,}")
    return lines, line - 1
