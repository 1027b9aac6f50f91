"""Which note is meant: by its id, or because a new one is so close that it may replace it."""

import re
from collections import Counter
from math import log

from apx_ls.apc.notes import Note
from apx_ls.errors import BadArgument

_CLOSE = 0.5
# Scripts without spaces are compared a character at a time.
_WORD = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]|[^\W_\u2e80-\u9fff\uac00-\ud7af]+")
_STEM = 5


def standing_note(notes: list[Note], wanted: str, field: str) -> Note:
    wanted = wanted.strip("` \t\r\n").lower()
    note = next((note for note in notes if note.id == wanted), None)
    if note is None:
        raise BadArgument(field, f"no note has the id {wanted!r:.40}; `apx-ls notes` lists them")
    if note.replaced_by:
        raise BadArgument(field, f"{wanted} is already replaced, by {note.replaced_by}")
    if not note.stands:
        raise BadArgument(field, f"{wanted} is already {note.status}")
    return note


def closest(notes: list[Note], title: str, body: str) -> Note | None:
    """The standing note with the same title, or else with most of the same telling words."""
    standing = [note for note in notes if note.stands]
    if title and (same := [n for n in standing if n.title.casefold() == title.casefold()]):
        return same[0]
    words, theirs = _words(title, body), [_words(note.title, note.body) for note in standing]
    holders = Counter(word for each in theirs for word in each)

    def weight(some: set[str]) -> float:
        # Short words, and those that many notes have, tell little.
        return sum(_length(word) * log(1 + len(theirs) / (holders[word] or 1)) for word in some)

    own = weight(words)
    scores = [2 * weight(words & each) / ((own + weight(each)) or 1) for each in theirs]
    best = max(scores, default=0)
    return standing[scores.index(best)] if best >= _CLOSE else None


def _words(title: str, body: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(f"{title} {body}".casefold())}


def _length(word: str) -> int:
    return len(word.encode())
