"""Notes: any file can be read, and any text is saved as one note that reads back the same."""

from pathlib import Path

from apx_ls.apc import note_saving, notes
from apx_ls.errors import BadArgument
from fuzzing.stage import Stage, recordings

_STAMP = "2026-09-21T09:00:00Z"
_PATH = Path("2026-09-21.md")


def seeds(stage: Stage) -> list[bytes]:
    texts = [
        "Totals\nKeep them in cents. See `cart.py`.",
        f"\n## A title\r\n_{_STAMP}_\r\n\r\nWords\r\n\r\n_decision_",
        f"Quoted\n### {_STAMP}\n\\### {_STAMP}\n_from x · {_STAMP} · message `fzh000000001`_",
        *("\n```python\nopen", "\n<!-- open", "\n- ~~~\n  x\n<script>", "\n_finding_"),
    ]
    first = f"\n### {_STAMP}\n\nFirst\n\n_follow-up_\n"
    name = notes.parse_notes(first, _PATH)[0].id
    for ending in (f"_replaces note `{name}`_", f"*retires note `{name}` for `{'b' * 12}`*"):
        texts.append(f"{first}\n## Later\n_{_STAMP.replace('00Z', '01Z')}_\n\nWhy\n\n{ending}\n")
    recorded = recordings("apx/project/.apc/notes/*.md")
    return [text.encode() for text in texts] + [path.read_bytes() for path in recorded]


def check(stage: Stage, data: bytes) -> None:
    """The input is first a notes file, and then a title line and a body to add to that file."""
    text = data.decode(errors="replace")
    notes.propose_title(text)
    before = notes.parse_notes(text, _PATH)
    for note in notes._with_endings(before):
        note.as_json()
    title, _, body = text.partition("\n")
    kind: notes.Kind | None = "decision" if len(data) % 2 else None
    ends = notes.Ending("replaces", "a" * 12) if len(data) % 3 == 0 else None
    try:
        title, body = note_saving.tidied(title, body)
    except BadArgument:
        return
    block = f"\n## {title}\n_{_STAMP}_\n\n{note_saving.stored_body(body, kind, '', ends)}\n"
    *earlier, note = notes.parse_notes(text + block, _PATH)
    assert earlier == before, "not one more note"
    assert (note.title, note.kind, note.message, note.ends) == (title.strip(), kind, None, ends)
    # A fence or an HTML block that was left open gains a line that closes it.
    closed = note.body.rpartition("\n")[0].strip() if set(body) & set("`~<") else None
    assert body.strip() in (note.body, closed), "another body"
