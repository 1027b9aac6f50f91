"""Changes to one file joined into its text before and after them."""

from attrs import define

from apx_ls.evidence.changes import Change
from apx_ls.evidence.unified import ended


@define
class Piece:
    """A stretch of a file whose whole text is not known."""

    before: str
    after: str
    line: int | None


def replay(text: str | None, change: Change, backwards: bool = False) -> str | None:
    """None where the change does not fit the text in one sure place."""
    old, new = _sides(change)[:: -1 if backwards else 1]
    if change.kind in ("create", "write", "delete"):
        unknown = change.kind != "create" and not change.old
        return None if backwards and (unknown or ended(text or "") != ended(old)) else new
    if text is None:
        return None
    if not old:
        appended = "command" in change.step and "edits" not in change.step
        return text + new if not backwards and (appended or not text) else None
    if change.line is not None:
        return _replace_lines(text, old, new, change.line)
    fits = text.count(old) == 1 or (old in text and change.everywhere and not backwards)
    return text.replace(old, new) if fits else None


def pieces_of(changes: list[Change]) -> list[Piece]:
    """Overlapping changes become one piece, so that a line added and removed again is in none."""
    pieces: list[Piece] = []
    for change in changes:
        old, new = _sides(change)
        if change.kind in ("write", "delete") and pieces and not old:
            pieces = [Piece("".join(ended(piece.before) for piece in pieces), new, None)]
        elif not any(_join(piece, old, new) for piece in reversed(pieces)):
            pieces.append(Piece(old, new, 1 if change.kind == "create" else change.line))
    return sorted(pieces, key=lambda p: p.line or 0) if all(p.line for p in pieces) else pieces


def _sides(change: Change) -> tuple[str, str]:
    return change.old.replace("\r\n", "\n"), change.new.replace("\r\n", "\n")


def _replace_lines(text: str, old: str, new: str, line: int) -> str | None:
    padded = f"\n{ended(text)}"
    places: list[int] = []
    at = padded.find(f"\n{old}")
    while at >= 0 and len(places) < 100:
        places.append(at)
        at = padded.find(f"\n{old}", at + 1)
    if not places:
        return None
    at = min(places, key=lambda at: abs(padded.count("\n", 0, at + 1) - line))
    changed = padded[1 : at + 1] + new + padded[at + 1 + len(old) :]
    return changed if text.endswith("\n") else changed.removesuffix("\n")


def _join(piece: Piece, old: str, new: str) -> bool:
    if not old.strip() or not piece.after.strip():
        return False
    above, below = _overhang(old, piece.after)
    widened = f"{above}{piece.after}{below}"
    if widened.count(old) != 1:
        return False
    piece.before, piece.after = f"{above}{piece.before}{below}", widened.replace(old, new)
    piece.line = piece.line and max(piece.line - above.count("\n"), 1)
    return True


def _overhang(old: str, text: str) -> tuple[str, str]:
    """The parts of `old` that stick out before and after the text, where they overlap."""
    if old in text:
        return "", ""
    if text in old:
        above, _, below = old.partition(text)
        return above, below
    for cut in (at + step for at, letter in enumerate(old) if letter == "\n" for step in (0, 1)):
        head, rest = old[:cut], old[cut:]
        if _tells(rest) and text.startswith(rest):
            return head, ""
        if _tells(head) and text.endswith(head):
            return "", rest
    return "", ""


def _tells(text: str) -> bool:
    return sum(map(str.isalnum, text[:200])) >= 8
