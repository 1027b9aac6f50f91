"""`apx.notes`: the project's notes, newest first."""

from typing import TypedDict

from apx_ls.apc.notes import NOTES_FOLDER, Note, NoteJson, read_notes, with_changes
from apx_ls.apc.project import Project
from apx_ls.commands.arguments import MAX_LIMIT, is_query, limit_argument
from apx_ls.commands.call import Call, Result
from apx_ls.db.query import Scope, parse_query
from apx_ls.db.text import fold, whole_word
from apx_ls.secrets.masking import mask
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.labels import project_folder, scope_name
from apx_ls.views.notes import notes_page


@light_dataclass
class Arguments:
    query: str = argument("What to look for.", default="", check=is_query)
    limit: int = limit_argument(MAX_LIMIT)
    scope: Scope = argument("This project, or all.", default="project")
    standing: bool = argument("Leave out replaced and retired notes.", default=False)


class Answer(TypedDict):
    notes: list[NoteJson]
    skipped: list[str]
    """Why a file of notes could not be read."""


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    call.project.inside(NOTES_FOLDER)  # Refuses a link that leads outside, where hovers are silent.
    query = parse_query(arguments.query)

    def matches(note: Note) -> bool:
        if arguments.standing and not note.stands:
            return False
        text = "\n".join(filter(None, [note.title, note.body, note.kind, note.reason]))
        text = fold(mask(text) if call.confined and arguments.query else text)
        wanted = (*query.terms, *map(fold, query.values("file")))
        found = all(term in text or term == note.id for term in wanted)
        found = found and all(whole_word(word).search(text) for word in query.words)
        return found and note.is_between(query.since, query.until)

    skipped: list[str] = []
    found = [
        note
        for project in _projects(call, arguments.scope)
        for note in with_changes(
            project.root, [*filter(matches, read_notes(project, skipped.append))]
        )
    ]
    notes = sorted(found, key=lambda note: note.ts[:19], reverse=True)[: arguments.limit]
    name = scope_name(call.log, arguments.scope)
    return Result(
        {"notes": [note.as_json() for note in notes], "skipped": skipped},
        lambda: notes_page(notes, name, call.project.root, arguments.query, skipped),
    )


def _projects(call: Call, scope: Scope) -> list[Project]:
    if scope != "all":
        return [call.project] if scope == "project" else []  # The global store has no notes.
    folders = {project_folder(call.log, store.owner) for store in call.log.other_stores}
    others = sorted(filter(None, folders - {call.project.root, call.project.checkout}))
    return [call.project, *(Project(root, "", (), root) for root in others)]
