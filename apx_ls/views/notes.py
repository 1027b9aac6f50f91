"""Project notes as a view."""

from collections.abc import Sequence
from pathlib import Path

from apx_ls import clock
from apx_ls.apc.named import Changes
from apx_ls.apc.notes import Note
from apx_ls.views import escape
from apx_ls.views.page import Offer, Page

EDIT_NOTE = "apx.editNote"


def notes_page(
    notes: list[Note], project: str, root: Path, query: str, skipped: Sequence[str]
) -> Page:
    heading = " · ".join(escape.label(part) for part in ("Notes", query, project) if part.strip())
    remarks = [_count(notes, query), *(f"Skipped: {escape.label(why, 400)}" for why in skipped)]
    lines = [f"# {heading}", ""]
    for remark in remarks:
        lines += [f"_{remark}_", ""]
    page = Page(f"notes {query}".strip(), lines)
    for note in notes:
        elsewhere = not note.path.is_relative_to(root)
        page.lines += note_lines(note, elsewhere)
        if note.stands and not elsewhere:
            title = "Mark as done" if note.kind == "follow-up" else "Retire this note"
            page.offers[page.lines[-2]] = [Offer(title, {"note": note.id}, "apx.retireNote")]
            if note.changes and note.changes.missing:
                page.offers[page.lines[-2]].append(replacing(note))
    return page


def replacing(note: Note) -> Offer:
    """Opens a draft, so it needs an editor's plugin."""
    draft = {"replaces": note.id, "title": note.title, "body": note.body, "kind": note.kind}
    return Offer("Replace this note", draft, EDIT_NOTE)


def note_lines(note: Note, elsewhere: bool = False) -> list[str]:
    """One note, for any view that lists some. `elsewhere`: it is another project's."""
    title = escape.label(note.title) or escape.label(note.body, 50)
    title = title if note.stands else f"({note.status}) {title}"
    place = f"{note.path}:{note.line + 1}" if elsewhere else note.place
    lines = [f"## {title} · {clock.local(note.time)} · {escape.code(place, 300)}", ""]
    lines += [*escape.indented(escape.shown_lines(note.body)), ""]
    if note.changes and note.changes.remark:
        lines += [f"_{_changes(note.changes)}_", ""]
    source = note.message and f"from message `{note.message}`"
    facts = [note.kind, source, f"note `{note.id}`", _ending(note)]
    return [*lines, f"_{' · '.join(filter(None, facts))}_", ""]


def brief_page(text: str, project: str) -> Page:
    said = escape.indented(escape.shown_lines(text)) if text else ["_No note stands._"]
    return Page("brief", [f"# Brief · {escape.label(project)}", "", *said])


def _changes(changes: Changes) -> str:
    said = [
        f"{escape.code(old)} is now {escape.code(new)}." for old, new in changes.renamed.items()
    ]
    if gone := ", ".join(map(escape.code, changes.missing)):
        said.append(f"⚠ No longer in the repository: {gone}. Replace or retire this note.")
    return " ".join(said)


def _ending(note: Note) -> str | None:
    if note.ended_by is None:
        return None
    by = f" by `{note.replaced_by}`" if note.replaced_by else ""
    why = f": {escape.label(note.reason, 300)}" if note.reason else ""
    return f"{note.status} on {clock.local(note.ended_by.time, '%Y-%m-%d')}{by}{why}"


def _count(notes: list[Note], query: str) -> str:
    if notes:
        count = escape.counted(len(notes), "note") + (", newest first" if notes[1:] else "")
        standing = sum(note.stands for note in notes)
        return count if standing == len(notes) else f"{count}; {standing:,} standing"
    if query.strip():
        return "No note matches."
    return "No notes yet. Select part of a reply and choose “Save as project note”."
