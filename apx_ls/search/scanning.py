"""Ruling out a day file, or a message's rows, from the bytes alone."""

import re
from functools import cache, lru_cache

from apx_ls import lazily
from apx_ls.search.files import file_name
from apx_ls.search.query import Query
from apx_ls.search.text import fold, fold_character

_ASCII = bytes(range(128))
# JSON may write these as escapes, so only the runs between them are sure to be in the file.
_ESCAPABLE = lazily.pattern(r'["\\/\x00-\x1f\x7f\ufffd]')
_ESCAPED_TEXT = re.compile(rb"\\u(?!00[01])")
_WORDED_BY_READER = "failed denied suppressed exit  tool [nested too deeply]"


def needles(query: Query) -> list[str]:
    """Folded texts that the file of any match must hold."""
    texts = [*map(fold, query.tools), *(file_name(fold(path)) for path in query.files)]
    texts += [fold(query.changed or "")]
    texts += [fold(*names) for name, names in query.where if name == "wrote" and len(names) == 1]
    # A session's name may be put together from several fields.
    texts += [fold(re.split("[/~]", query.session or "")[-1])]
    # Numbers in a trace, and the `error` of a failed step, are worded by the reader.
    texts += [
        term
        for term in query.terms
        if not (query.in_tools and (re.search(r"\d", term) or term in _WORDED_BY_READER))
    ]
    return [run for text in texts if (run := max(_ESCAPABLE.split(text), key=len))]


def may_hold(data: bytes, wanted: list[str]) -> bool:
    if _ESCAPED_TEXT.search(data):
        return True
    letters, sought = _prepared(*wanted)
    if data.isascii():
        return all(map(data.lower().__contains__, sought))
    for character in set(data.translate(None, _ASCII).decode(errors="ignore")):
        folded = fold_character(character)
        matters = not folded or not letters.isdisjoint(folded)
        if matters and _squashed(character.encode()) != _squashed(folded.encode()):
            data = data.replace(character.encode(), folded.encode())
    return all(map(_squashed(data).__contains__, sought))


@lru_cache(maxsize=8)
def _prepared(*wanted: str) -> tuple[set[str], list[bytes]]:
    return set("".join(wanted)), [_squashed(needle.encode()) for needle in wanted]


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


def opens_at_midnight(data: bytes) -> bool:
    """Whether the first row may answer tool rows that lie in the day before."""
    first = data[: data.find(b"\n")]
    return b"T00:" in first[:40] and b'"turn"' not in first
