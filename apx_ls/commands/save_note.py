"""`apx.saveNote`: keep a piece of text in the repository."""

from typing import NotRequired, TypedDict

from apx_ls.apc import note_saving
from apx_ls.apc.note_saving import closest, standing_note
from apx_ls.apc.notes import Ending, Kind, Note, NoteJson, read_notes
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import locate
from apx_ls.log.message import NO_ANSWER
from apx_ls.recall.masking import mask_for
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import one_line


@light_dataclass
class Arguments:
    body: str | None = None
    message: str | None = argument(
        "Its source; saved whole if no text is given.", default=None, metavar="ID"
    )
    title: str = argument("Its heading.", default="", flags=("-t", "--title"))
    kind: Kind | None = argument("What sort of note it is.", default=None)
    replaces: str | None = argument(
        "The note that it takes the place of.", default=None, metavar="ID"
    )
    redact: bool = argument("Replace secrets with a marker.", default=False)
    allow_secrets: bool = argument("Overrule a false match.", default=False, name="allowSecrets")


class Answer(TypedDict):
    path: str
    block: str
    line: int
    id: str
    similar: NotRequired[NoteJson]
    """A standing note that is so close that the new one may be meant to replace it."""


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    body, origin, source = arguments.body, "", None
    if arguments.message is not None:
        _, source = locate(call.log, arguments.message, "message")
        origin = note_saving.source_of(source.author, source.time, source.id)
        if body is None:
            body = source.said.removesuffix(source.body * source.body.startswith(NO_ANSWER))
    title, body = note_saving.tidied(arguments.title, body or "")
    if arguments.redact or not arguments.allow_secrets:
        elsewhere = bool(source and source.owner not in call.project.ids)
        mask = mask_for(call.log, [source.session] if source else [], elsewhere)
        said = source.said if source else ""
        title, body = note_saving.guarded(title, body, said, mask, arguments.redact)
    notes, ends = read_notes(call.project), None
    if arguments.replaces is not None:
        old = standing_note(notes, arguments.replaces, "replaces")
        ends, origin = Ending("replaces", old.id), origin or old.source
    saved = note_saving.save_note(call.project, title, body, arguments.kind, origin, ends)
    new = saved.note
    answer = Answer(path=str(saved.path), block=saved.block, line=saved.line, id=new.id)
    if not ends and (close := closest(notes, title, body)) and close.id != new.id:
        answer["similar"] = close.as_json()
        _offer_to_replace(call, close, new)
    return Result(answer)


def _offer_to_replace(call: Call, old: Note, new: Note) -> None:
    """After saving, so that a question that nobody answers loses nothing."""

    def replace() -> str:
        standing = standing_note(read_notes(call.project), old.id, "note")
        return note_saving.retire_note(call.project, standing, "", new).note.title

    question = f"The saved note is close to “{one_line(old.name, 60)}” of {old.ts[:10]}"
    call.frontend.offer(question, "Replace that one", "Keep both", replace)
