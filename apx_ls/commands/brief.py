"""`apx.brief`: the notes that stand, for an agent's first prompt."""

from typing import TypedDict

from apx_ls.apc.brief import brief_of
from apx_ls.apc.notes import NoteJson, standing_notes
from apx_ls.commands.call import Call, Result
from apx_ls.shapes import light_dataclass
from apx_ls.views.notes import brief_page


@light_dataclass
class Arguments:
    pass


class Answer(TypedDict):
    text: str
    notes: list[NoteJson]
    leftOut: int


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    brief = brief_of(standing_notes(call.project))
    notes = [note.as_json() for note in brief.notes]
    return Result(
        {"text": brief.text, "notes": notes, "leftOut": brief.left_out},
        lambda: brief_page(brief.text, call.project.name),
    )
