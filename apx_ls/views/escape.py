"""Logged text made harmless to show: it cannot be markup, a new line or a terminal command."""

import re
from functools import lru_cache

INDENT = "    "
"""Marks every line of logged text. Markdown takes it for code, so nothing in it is active."""

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*\[\]<>|·]|(?<![^\W_])_|_(?![^\W_])")
_BACKTICKS = re.compile("`+")


def visible(text: str) -> str:
    """Each control character but newline and tab as a symbol, so that no offset moves."""
    return text if text.isprintable() else _CONTROL.sub(_symbol, text)


def shown_lines(text: str) -> list[str]:
    return visible(text.replace("\r\n", "\n")).split("\n")


def indented(lines: list[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def one_line(text: str, width: int = 100) -> str:
    words = " ".join(text[: width * 4].split())
    return visible(words if len(words) <= width else words[: width - 1] + "…")


def label(text: str, width: int = 100) -> str:
    """For a name or title inside one of the view's own lines."""
    return _label(text[: width * 4], width)


@lru_cache(maxsize=256)
def _label(text: str, width: int) -> str:
    return _MARKUP.sub(
        lambda found: "•" if found[0] == "·" else "\\" + found[0], one_line(text, width)
    )


def code(text: str, width: int = 100) -> str:
    line = one_line(text, width)
    if "`" not in line:
        return f"`{line}`" if line else ""
    fence = fence_for(line)
    return f"{fence} {line} {fence}"


def fence_for(text: str, least: int = 1) -> str:
    """Backticks that no run inside the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rounded(count: int) -> str:
    """Short enough to compare at a glance: 950, 1.2k, 34M."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.{int(count < size * 9.95)}f}{unit}"
    return str(count)


def _symbol(found: re.Match[str]) -> str:
    point = ord(found[0])
    return chr(0x2400 + point) if point < 0x20 else "␤" if point in (0x2028, 0x2029) else "\ufffd"
