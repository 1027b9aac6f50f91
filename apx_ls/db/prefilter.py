"""Ruling out a day file, or a message's rows, from the bytes alone."""

import re
from functools import cache, lru_cache
from pathlib import Path

from apx_ls import lazily
from apx_ls.db.filters import FILTERS
from apx_ls.db.query import Query
from apx_ls.db.text import fold, fold_character
from apx_ls.log.message import Message
from apx_ls.log.store import Store

Needles = tuple[tuple[str, ...], ...]
"""The file of any match holds one folded text of each tuple."""

_MOST_CHOICES = 64
_ASCII = bytes(range(128))
# JSON may write these as escapes, so only the runs between them are sure to be in the file.
_ESCAPABLE = lazily.pattern(r'["\\/\x00-\x1f\x7f\ufffd]')
_ESCAPED_TEXT = lazily.pattern(rb"\\u(?!00[01])")
_WORDED_BY_READER = "failed denied suppressed exit  tool [nested too deeply]"


def day_may_match(path: Path, query: Query) -> bool:
    if not (wanted := _needles(query)):
        return True
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return False
    # Its first row may answer tool rows that lie in the day before.
    first = data[: data.find(b"\n")]
    opens_at_midnight = b"T00:" in first[:40] and b'"turn"' not in first
    return _may_hold(data, wanted) or (opens_at_midnight and bool(query.in_tools or query.filters))


def rows_may_match(store: Store, message: Message, query: Query) -> bool:
    if not (wanted := _needles(Query(query.terms, query.in_tools))):
        return True
    try:
        data = b"".join(map(store.line, message.spans))
    except OSError:
        return True
    return message.ts.encode() not in data or _may_hold(data, wanted)  # Or its rows have moved.


def _needles(query: Query) -> Needles:
    # A session's name may be put together from several fields.
    choices = [
        [fold(re.split("[/~]", key)[-1]) for key in FILTERS[name].wants(value)]
        for name, value in query.filters
        if FILTERS[name].is_verbatim
    ]
    # Numbers in a trace, and the `error` of a failed step, are worded by the reader.
    choices += [
        [term]
        for term in query.terms
        if not (query.in_tools and (re.search(r"\d", term) or term in _WORDED_BY_READER))
    ]
    runs = (tuple(max(_ESCAPABLE.split(text), key=len) for text in each) for each in choices)
    return tuple(each for each in runs if all(each) and len(each) <= _MOST_CHOICES)


def _may_hold(data: bytes, wanted: Needles) -> bool:
    if _ESCAPED_TEXT.search(data):
        return True
    letters, sought = _prepared(wanted)
    if data.isascii():
        data = data.lower()
    else:
        for character in set(data.translate(None, _ASCII).decode(errors="ignore")):
            folded = fold_character(character)
            matters = not folded or not letters.isdisjoint(folded)
            if matters and _squashed(character.encode()) != _squashed(folded.encode()):
                data = data.replace(character.encode(), folded.encode())
        data = _squashed(data)
    return all(any(map(data.__contains__, choice)) for choice in sought)


@lru_cache(maxsize=8)
def _prepared(wanted: Needles) -> tuple[set[str], list[list[bytes]]]:
    letters = {letter for choice in wanted for needle in choice for letter in needle}
    return letters, [[_squashed(needle.encode()) for needle in choice] for choice in wanted]


def _squashed(data: bytes) -> bytes:
    """Folds ASCII and Latin-1 in one pass. Other scripts are garbled, in needles too."""
    return data.translate(_latin_table(), b"\xc3")


@cache
def _latin_table() -> bytes:
    """From the last byte of a letter's UTF-8 to the plain letter."""
    table = bytearray(bytes(range(256)).lower())
    for point in range(0xC0, 0x100):
        if len(plain := fold_character(chr(point)).encode()) == 1:
            table[point - 0x40] = plain[0]
    return bytes(table)
