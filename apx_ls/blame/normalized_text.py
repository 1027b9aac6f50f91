"""Text as blame compares it: without what a formatter adds, removes or swaps."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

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
    return text.encode(errors="replace").translate(None, _LAYOUT).split(b"\n")


def encoding_of(data: bytes) -> str:
    """Of a source file. The detector is slow to load and reads only a long file's start."""
    try:
        data.decode()
    except UnicodeDecodeError:
        import chardet

        unusual = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
        return chardet.detect(unusual)["encoding"] or "utf-8"
    return "utf-8"


def text_of(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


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
        self._text = text

    @cached_property
    def lines(self) -> list[str]:
        return self._text.split("\n")

    @cached_property
    def all_keys(self) -> list[bytes]:
        return keys_of(self._text)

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
        for found in _LOOSE.finditer(self._text):
            row, at = row + self._text.count("\n", at, found.start()), found.start()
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
