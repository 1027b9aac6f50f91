"""Lines of a private key whose first line is missing: cut off, or outside an edit or a diff."""

import re
from collections.abc import Iterator

from apx_ls import lazily

# PEM wraps at 64 characters and OpenSSH at 70.
_FULL = lazily.pattern(r"(?:(?<=\\n)|(?<![\w+/\\])|(?<=^\+))[A-Za-z0-9+/]{64,}+=*", re.MULTILINE)
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
# Indentation, a diff's sign, a line number, or the quote of a string in code.
_MARGIN = r"""(?:[^\s:]{1,200}:\d{0,7}:?)?[ \t]*(?:\d{1,7}[→\t:|-])?[ \t"'+-]*"""
_STARTS_LINE = lazily.pattern(rf"(?:^|\n|\\n){_MARGIN}\Z")
_ENDS_LINE = lazily.pattern(rf"""["' ]*(?:{_BREAK}|\Z)""")
_PART_BEFORE = lazily.pattern(rf"(?:^|\n|\\n){_MARGIN}?([A-Za-z0-9+/]{{1,70}}){_BREAK}{_MARGIN}\Z")
_PART_AFTER = lazily.pattern(rf"""{_BREAK}{_MARGIN}?([A-Za-z0-9+/]+=*)(?=["']|{_BREAK}|\Z)""")
_LAST_LINE = lazily.pattern(
    rf"(?:^|\n|\\n){_MARGIN}?([A-Za-z0-9+/]{{4,70}}=*){_BREAK}{_MARGIN}?-----END [A-Z ]*PRIVATE"
)
_ARMOUR = lazily.pattern(r"-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----")


def full_lines(text: str, first: int, last: int) -> Iterator[tuple[str, int, int]]:
    """Between those offsets, with the cut lines beside them."""
    for line in _FULL.finditer(text, first, last) if last - first >= 64 else ():
        start, end = line.span()
        before = text[max(0, start - 300) : start]
        if not (_is_key_line(line[0]) and _STARTS_LINE.search(before)):
            continue
        if not _ENDS_LINE.match(text, end) or _is_public(text, start):
            continue
        yield "private key", start, end
        if (part := _PART_BEFORE.search(before)) and not _is_word(part[1]):
            shift = start - len(before)
            yield "private key", shift + part.start(1), shift + part.end(1)
        if (part := _PART_AFTER.match(text, end)) and not _is_word(part[1]):
            yield "private key", *part.span(1)


def last_lines(text: str) -> Iterator[tuple[str, int, int]]:
    if "-----END" in text:
        for last in _LAST_LINE.finditer(text):
            if not _is_word(last[1]):
                yield "private key", *last.span(1)


def _is_key_line(line: str) -> bool:
    body = line[1:] if line[0] == "+" and len(line) in (65, 71) else line
    capitals = sum(map(str.isupper, body))
    return len(body) in (64, 70) and 12 <= capitals < len(body) and not _is_hex(body)


def _is_hex(text: str) -> bool:
    return not text.strip("0123456789abcdefABCDEF")


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) < 16 and (text[1:].islower() or text.isupper())


def _is_public(text: str, at: int) -> bool:
    """Whether it stands in a certificate, a public key or a signature."""
    opened = [*_ARMOUR.finditer(text, max(0, at - 10_000), at)][-1:]
    closed = _ARMOUR.search(text, at, at + 10_000)
    if closed and closed[1] == "END":
        return "PRIVATE" not in closed[2]
    return any(mark[1] == "BEGIN" and "PRIVATE" not in mark[2] for mark in opened)
