"""`apx.retireNote`: say that a note no longer stands, or that a follow-up is done."""

from typing import TypedDict

from apx_ls.apc import note_saving
from apx_ls.apc.note_saving import standing_note
from apx_ls.apc.notes import read_notes
from apx_ls.commands.call import Call, Result
from apx_ls.errors import BadArgument
from apx_ls.shapes import light_dataclass


@light_dataclass
class Arguments:
    note: str
    reason: str = ""
    by: str | None = None
    """The id of a note, already saved, that replaces it."""


class Answer(TypedDict):
    path: str
    block: str
    line: int
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    notes = read_notes(call.project)
    note = standing_note(notes, arguments.note, "note")
    by = None if arguments.by is None else standing_note(notes, arguments.by, "by")
    if by and by.id == note.id:
        raise BadArgument("by", "is the note itself")
    saved = note_saving.retire_note(call.project, note, arguments.reason, by)
    report = [saved.note.title]
    return Result(
        {"path": str(saved.path), "block": saved.block, "line": saved.line, "report": report}
    )
