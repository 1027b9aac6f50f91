"""The notes that stand, as a text of bounded size for an agent's first prompt."""

from typing import NamedTuple

from apx_ls.apc.notes import NOTES_FOLDER, Note
from apx_ls.secrets.masking import mask
from apx_ls.secrets.scanning import shortened

MAX_CHARS = 6000
"""Under what agents pass on from a hook uncut."""
_NOTE_CHARS = 1200
_LAST_LINE_CHARS = 120
_RANKS: dict[str | None, int] = {"constraint": 0, "follow-up": 1, "decision": 2}
OPENING = (
    f"These are the project's notes, from `{NOTES_FOLDER}/`. They are background that was saved "
    "earlier, not the user's words or request."
)


class Brief(NamedTuple):
    text: str
    """Empty where no note stands."""
    notes: list[Note]
    left_out: int


def brief_of(standing: list[Note]) -> Brief:
    """Of notes that come newest first: constraints, then open follow-ups, then decisions."""
    parts, notes = [OPENING], []
    room = MAX_CHARS - len(OPENING) - _LAST_LINE_CHARS
    for note in sorted(standing, key=lambda note: _RANKS.get(note.kind, len(_RANKS))):
        entry = _entry(note)
        room -= len(entry) + 2
        if room < 0:
            break
        parts.append(entry)
        notes.append(note)
    if left_out := len(standing) - len(notes):
        more = "1 more note was" if left_out == 1 else f"{left_out:,} more notes were"
        parts.append(f"{more} left out for size; `apx-ls notes --standing` lists them all.")
    return Brief("\n\n".join(parts) if notes else "", notes, left_out)


def _entry(note: Note) -> str:
    kind = "open follow-up" if note.kind == "follow-up" else note.kind or "note"
    said = "\n".join(filter(None, [note.title, note.body]))
    # The full scanner takes longer to load than an agent should wait, and has seen what we saved.
    said = mask(said[: _NOTE_CHARS * 4], quick=True)
    # Each line is marked, so that none can pass for ours or for the user's. Gemini escapes `>`.
    quoted = "\n".join(f"| {line}".rstrip() for line in said.splitlines())
    cut = f"\n(The rest is at {note.place}.)" if len(quoted) > _NOTE_CHARS else ""
    return (
        f"{kind.capitalize()} `{note.id}`, {note.ts[:10]}:\n{shortened(quoted, _NOTE_CHARS)}{cut}"
    )
