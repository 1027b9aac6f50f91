"""`apx.fileHistory`: the turns that touched a file, or the one that wrote a line."""

from contextlib import closing
from itertools import islice
from typing import TypedDict

from apx_ls.apc.notes import NoteJson, naming_file, standing_notes
from apx_ls.blame.lines import blame_file, consulted, origin_in
from apx_ls.blame.recorded_edits import RecordedEdits
from apx_ls.commands.arguments import limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.commands.source_files import lines_in, no_such_file, path_in
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.errors import BadArgument
from apx_ls.log.message import Message, MessageJson
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import code, counted, label
from apx_ls.views.notes import note_lines
from apx_ls.views.page import Page
from apx_ls.views.transcript import transcript_page

_GAP = "⋯"


@light_dataclass
class Arguments:
    path: str = argument("From the project's root.")
    line: int | None = argument("Counted from 1.", default=None)
    text: str | None = None
    """That line, where the editor holds changes that the file does not."""
    limit: int = limit_argument(50)


class Answer(TypedDict):
    messages: list[MessageJson]
    notes: list[NoteJson]
    explanation: str


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    path = path_in(call, arguments.path)
    if arguments.line is None:
        edits = RecordedEdits(call.log)
        replies, explanation = _of_file(call, edits, path, arguments.limit)
        title, requests = f"History of {code(path, 200)}", edits.requests
    else:
        lines, at = _lines(call, path, arguments.line, arguments.text)
        blame = blame_file(call.log, path, lines)
        origin, requests = origin_in(lines, at, blame.authors[at]), blame.requests
        replies = list(filter(None, [origin.reply]))
        explanation = " ".join(filter(None, [origin.explanation, blame.caveat]))
        title = f"Why {code(f'{path}:{arguments.line}', 200)} is here: {code(lines[at])}"
    turns = {m.id: m for reply in replies for m in (*requests.behind(reply), reply)}
    messages = list(turns.values())
    notes = naming_file(standing_notes(call.project), path)

    def page() -> Page:
        drawn = transcript_page(
            f"history {path.rpartition('/')[2]}",
            title,
            messages,
            facts=call.settings.features.evidence,
            empty=label(explanation, 500),
            up_to_now=False,
        )
        drawn.focus = 0
        if messages:
            drawn.lines[2:2] = [f"_{label(explanation, 500)}_", ""]
        drawn.lines += ["", *(line for note in notes for line in note_lines(note))]
        return drawn

    data: Answer = {
        "messages": [message.as_json() for message in messages],
        "notes": [note.as_json() for note in notes],
        "explanation": explanation,
    }
    return Result(data, page)


def _of_file(call: Call, edits: RecordedEdits, path: str, limit: int) -> tuple[list[Message], str]:
    changed = edits.replies_on(path)
    changers, changed = {reply.id for reply in changed}, changed[:limit]
    whole_path = (call.project.root / path).as_posix()
    with closing(find(call.log, where(file=path))) as found:
        others = (
            reply
            for reply in found
            if any(consulted(step, path, whole_path) for step in reply.trace or ())
            and reply.id not in changers
        )
        read = list(islice(others, limit - len(changed)))
    if not (changed or read):
        return [], "No recorded turn touched this file."
    parts = [f"{counted(len(changed), 'turn')} that changed it"] * bool(changed)
    parts += [f"{counted(len(read), 'turn')} that read or named it"] * bool(read)
    return changed + read, f"{', then '.join(parts)}, newest first."


def _lines(call: Call, path: str, line: int, text: str | None) -> tuple[list[str], int]:
    """The saved file's lines, and the place among them of the one that was asked about."""
    lines = lines_in(call, path)
    saved = lines[line - 1] if lines and 1 <= line <= len(lines) else None
    if text is not None and (saved is None or saved.strip() != text.strip()):
        lines, text = lines or [], text.partition("\n")[0]
        copies = [at for at, each in enumerate(lines) if each.strip() == text.strip()]
        # Where it is new or repeated, its neighbours are unknown, so it is given none.
        return (lines, copies[0]) if len(copies) == 1 else ([*lines, _GAP, text], len(lines) + 1)
    if lines is None:
        raise no_such_file(call, path)
    if saved is None:
        raise BadArgument("line", f"must be between 1 and {len(lines):,}")
    return lines, line - 1
