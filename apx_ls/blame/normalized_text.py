"""Text as blame compares it: without what a formatter adds, removes or swaps."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from unicodedata import normalize

DISTINCTIVE_LENGTH = 12
"""A shorter key is too common to identify an edit."""
_LAYOUT = b" \t\r\f\v'\",;(){}"
_LOOSE = re.compile(
    r"^[ \t]*(?:(?://[/!]?|#+(?=\s)|/?\*+(?!/)|--(?=\s))(?P<comment>.*)"
    r"|(?P<import>(?:from \S+ import|import|(?:pub )?use(?= \w+::)|export(?= \{))"
    r" [^\n({]*(?:[({][^(){}]{0,4000}[)}].*)?))",
    re.MULTILINE,
)


def keys_of(text: str) -> list[bytes]:
    """A key for each line. That of `}` is empty, like that of a blank line."""
    return normalize("NFKC", text).encode(errors="replace").translate(None, _LAYOUT).split(b"\n")


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def not_utf8(text: str) -> str | None:
    """What to say of a file's text in which some bytes could not be read."""
    before, unread, _ = text.partition("\ufffd")
    line = before.count("\n") + 1
    return f"Line {line:,} is not UTF-8, and no such line can be matched." if unread else None


def lines_of(text: str) -> list[str]:
    """As git and editors count them."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def bare(line: str) -> str:
    return "".join(line.split())


def shared_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """How many lines the two have in common at their start, and then at their end."""
    most = min(len(one), len(other))
    head = next((at for at in range(most) if one[at] != other[at]), most)
    tail = next((at for at in range(most - head) if one[-1 - at] != other[-1 - at]), most - head)
    return head, tail


class NormalizedText:
    """Its keys, joined into `stream`, are the same however the lines were wrapped."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def all_keys(self) -> list[bytes]:
        return keys_of(self.text)

    @cached_property
    def keys(self) -> list[bytes]:
        """Those that are not empty. An index into them is a position."""
        return list(filter(None, self.all_keys))

    @cached_property
    def rows(self) -> list[int]:
        """The line at each position."""
        return [row for row, key in enumerate(self.all_keys) if key]

    @cached_property
    def offsets(self) -> list[int]:
        """Where each position starts in the stream, and then the stream's end."""
        return [0, *accumulate(map(len, self.keys))]

    @cached_property
    def stream(self) -> bytes:
        return b"".join(self.keys)

    @cached_property
    def counts(self) -> Counter[bytes]:
        return Counter(self.keys)

    @cached_property
    def loose_keys(self) -> dict[int, bytes]:
        """By row, for what a formatter rewrites further: a comment's words, an import's names."""
        keys: dict[int, bytes] = {}
        row = at = 0
        for found in _LOOSE.finditer(self.text):
            row, at = row + self.text.count("\n", at, found.start()), found.start()
            if found["import"]:
                names = " ".join(sorted(re.findall(r"[^\s,;'\"(){}]+", found["import"])))
                rows = range(row, row + found["import"].count("\n") + 1)
                keys |= dict.fromkeys(rows, keys_of(f"<{names}>")[0])
            else:
                keys[row] = keys_of(found["comment"].rstrip().removesuffix("*/"))[0]
        return keys

    @cached_property
    def loose_stream(self) -> bytes:
        return b"".join(self.loose_keys.values())

    def holds(self, key: bytes) -> bool:
        return key in self.counts or (len(key) >= DISTINCTIVE_LENGTH and key in self.stream)
