"""Adding to and removing from JSON that may have comments, with every other character kept."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(\A\ufeff|//[^\r\n]*|/\*[\s\S]*?\*/)")
# A comma that follows no value is passed over, and so stays an error.
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode

Keys = Sequence[str | int]


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


@lru_cache(maxsize=2)
def loads(text: str) -> Any:
    """Not to be changed, since it is shared."""
    return json.loads(_plain(text))


def put(text: str, keys: Keys, value: object) -> str:
    """With `value` at `keys`, whose parent exists. A list's length as the last key appends."""
    plain = _plain(text)
    opening = _opening(plain, keys[:-1])
    members, closing = _members(plain, opening)
    if old := _named(plain, members, keys[-1]):
        return text[: old.value] + json.dumps(value, ensure_ascii=False) + text[old.end :]
    key = keys[-1] if isinstance(keys[-1], str) else None
    newline = "\r\n" if "\r\n" in text else "\n"
    step = indented[1] if (indented := re.search(r'\n([ \t]+)"', plain)) else "  "
    outer = _indent_at(plain, opening)
    on_one_line = members and "\n" not in text[members[-1].end : closing]
    piece = json.dumps(value, indent=None if on_one_line else step, ensure_ascii=False)
    piece = piece if key is None else f"{json.dumps(key)}: {piece}"
    piece = f" {piece}" if on_one_line else f"\n{piece}".replace("\n", newline + outer + step)
    at = len(text[:closing].rstrip(" \t\r\n"))  # Other spaces belong to a comment.
    if not on_one_line:  # Spaces that end a line stay on it.
        at = closing - len(text[at:closing].lstrip(" \t"))
    if not members:
        return text[:at] + piece + ("" if "\n" in text[at:closing] else newline + outer) + text[at:]
    last = members[-1].end
    if "," in _without(_COMMENT, text[last:closing]):
        return f"{text[:at]}{piece},{text[at:]}"
    return f"{text[:last]},{text[last:at]}{piece}{text[at:]}"


def has_comment(text: str, keys: Keys) -> bool:
    """Whether the empty object or list at `keys` holds one."""
    opening = _opening(_plain(text), keys)
    return bool(text[opening + 1 : _members(_plain(text), opening)[1]].strip())


def removed(text: str, keys: Keys) -> str:
    """Without the member at `keys`."""
    plain = _plain(text)
    commas = text if plain == text else _without(_COMMENT, text)
    opening = _opening(plain, keys[:-1])
    members, closing = _members(plain, opening)
    if not (gone := _named(plain, members, keys[-1])):
        return text
    if not (text[opening + 1 : gone.start] + text[gone.end : closing]).strip(", \t\r\n"):
        return text[: opening + 1] + text[closing:]
    comma = commas.find(",", gone.end, _skip(commas, gone.end))
    if comma < 0 and members[1:]:
        comma = commas.rfind(",", opening, gone.start)
    if comma >= 0:
        text = f"{text[:comma]}\0{text[comma + 1 :]}"
    before, after = text[: gone.start].rstrip(" \t"), text[gone.end :]
    if re.match(r"[\0 \t]*[\r\n]", after):  # Else the line break before it may end a comment.
        before = before.removesuffix("\n").removesuffix("\r")
    return (before + after).replace("\0", "")


def _without(pattern: re.Pattern[str], text: str) -> str:
    """Blanked rather than cut out, so that every position and line stays."""
    return pattern.sub(lambda found: re.sub(r".", " ", found[0]) if found[1] else found[0], text)


@lru_cache(maxsize=2)
def _plain(text: str) -> str:
    with suppress(ValueError):  # Much faster, for the megabytes of ~/.claude.json.
        json.loads(text)
        return text
    return _without(_LAST_COMMA, _without(_COMMENT, text))


def _skip(plain: str, at: int) -> int:
    between = _BETWEEN.match(plain, at)
    return between.end() if between else at


def _opening(plain: str, keys: Keys) -> int:
    at = _skip(plain, 0)
    for key in keys:
        if not (member := _named(plain, _members(plain, at)[0], key)):
            raise KeyError(key)
        at = member.value
    return at


def _named(plain: str, members: list[_Member], key: str | int) -> _Member | None:
    named = [member for member in members if member.key == key]
    if named[1:]:  # Removing one would bring the other into effect.
        first, second = (plain.count("\n", 0, member.start) + 1 for member in named[:2])
        raise ValueError(f"`{key}` is given twice, at lines {first} and {second}")
    return named[0] if named else None


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """Of the object or list that opens there, and where it closes."""
    members: list[_Member] = []
    end = opening + 1
    while plain[start := _skip(plain, end)] not in "]}":
        key, at = _decode(plain, start) if plain[opening] == "{" else (len(members), start)
        end = _decode(plain, at := _skip(plain, at))[1]
        members.append(_Member(key, start, at, end))
    return members, start


def _indent_at(plain: str, at: int) -> str:
    line = plain[plain.rfind("\n", 0, at) + 1 : at + 1]
    return line[: len(line) - len(line.lstrip(" \t"))] if "\n" in plain[:at] else ""
