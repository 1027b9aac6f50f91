"""`apx.brief`: the notes that stand, for an agent's first prompt."""

from typing import TypedDict

from apx_ls.apc.brief import brief_of, entries_of
from apx_ls.apc.notes import NoteJson, standing_notes
from apx_ls.capture.last_conversation import last_conversation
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
    root, standing = call.project.root, standing_notes(call.project)
    brief = brief_of(root, entries_of(standing), last_conversation(root))
    by_id = {note.id: note for note in standing}
    notes = [by_id[each].as_json() for each in brief.ids]
    return Result(
        {"text": brief.text, "notes": notes, "leftOut": brief.left_out},
        lambda: brief_page(brief.text, call.project.name),
    )
