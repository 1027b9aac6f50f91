"""Adding to and removing from JSON that may have comments, with every other character kept."""

import json
import re
from collections.abc import Sequence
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


def loads(text: str) -> Any:
    return json.loads(_plain(text))


def added(text: str, keys: Keys, key: str | None, value: object) -> str:
    """With a last member `key` in the object at `keys`, or a last item in the list there."""
    plain = _plain(text)
    opening = _opening(plain, keys)
    members, closing = _members(plain, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = next(iter(re.findall(r'\n([ \t]+)"', plain)), "  ")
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


def removed(text: str, keys: Keys) -> str:
    """Without the member at `keys`, and without what held nothing else."""
    plain, commas = _plain(text), _without(_COMMENT, text)
    opening = _opening(plain, keys[:-1])
    members, closing = _members(plain, opening)
    gone = next(member for member in reversed(members) if member.key == keys[-1])
    if not (text[opening + 1 : gone.start] + text[gone.end : closing]).strip(", \t\r\n"):
        return removed(text, keys[:-1]) if keys[:-1] else text[: opening + 1] + text[closing:]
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


def _plain(text: str) -> str:
    return _without(_LAST_COMMA, _without(_COMMENT, text))


def _skip(plain: str, at: int) -> int:
    between = _BETWEEN.match(plain, at)
    return between.end() if between else at


def _opening(plain: str, keys: Keys) -> int:
    at = _skip(plain, 0)
    for key in keys:  # Of a key that is repeated, the last counts.
        at = {member.key: member.value for member in _members(plain, at)[0]}[key]
    return at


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
