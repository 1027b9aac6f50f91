"""`apx.saveNote`: keep a piece of text in the repository."""

from typing import TypedDict

from attrs import field, frozen

from apx_ls.apc import note_saving
from apx_ls.apc.notes import Kind
from apx_ls.commands.call import Call, Result
from apx_ls.shapes import about


@frozen(kw_only=True)
class Arguments:
    body: str | None = None
    message: str | None = field(
        default=None, metadata=about("Its source; saved whole if no text is given.", metavar="ID")
    )
    title: str = field(default="", metadata=about("Its heading.", flags=("-t", "--title")))
    kind: Kind | None = field(default=None, metadata=about("What sort of note it is."))
    redact: bool = field(default=False, metadata=about("Replace secrets with a marker."))
    allow_secrets: bool = field(
        default=False, metadata=about("Overrule a false match.", name="allowSecrets")
    )


class Answer(TypedDict):
    path: str
    block: str
    line: int


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    body, origin = arguments.body, None
    if arguments.message is not None:
        _, source = call.log.locate(arguments.message, "message")
        origin = note_saving.Origin(source.author, source.time, source.id)
        said_last = source.body or next((each.text for each in source.remarks[::-1]), "")
        body = said_last if body is None else body
    title, body = note_saving.tidied(arguments.title, body or "")
    if arguments.redact:
        title, body = note_saving.redacted(title, body)
    elif not arguments.allow_secrets:
        note_saving.refuse_secrets(title, body)
    saved = note_saving.save_note(call.project, title, body, arguments.kind, origin)
    return Result({"path": str(saved.path), "block": saved.block, "line": saved.line})
