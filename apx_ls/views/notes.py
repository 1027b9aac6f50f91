"""Project notes as a view."""

from collections.abc import Sequence

from apx_ls import clock
from apx_ls.apc.notes import Note
from apx_ls.views import inert
from apx_ls.views.page import Page


def notes_page(
    notes: list[Note], project: str = "", query: str = "", skipped: Sequence[str] = ()
) -> Page:
    heading = " · ".join(inert.label(part) for part in ("Notes", query, project) if part.strip())
    remarks = [_count(notes, query), *(f"Skipped: {inert.label(why, 400)}" for why in skipped)]
    lines = [f"# {heading}", ""]
    for remark in remarks:
        lines += [f"_{remark}_", ""]
    lines += [line for note in notes for line in note_lines(note)]
    return Page(f"notes {query}".strip(), lines)


def note_lines(note: Note) -> list[str]:
    """One note, for any view that lists some."""
    title = inert.label(note.title) or inert.label(note.body, 50)
    lines = [f"## {title} · {clock.local(note.time)} · {inert.code(note.place, 300)}", ""]
    lines += [*inert.indented(inert.shown_lines(note.body)), ""]
    source = note.message and f"from message `{note.message}`"
    if facts := " · ".join(filter(None, [note.kind, source])):
        lines += [f"_{facts}_", ""]
    return lines


def _count(notes: list[Note], query: str) -> str:
    if notes:
        return inert.counted(len(notes), "note") + (", newest first" if notes[1:] else "")
    if query.strip():
        return "No note matches."
    return "No notes yet. Select part of a reply and choose “Save as project note”."
