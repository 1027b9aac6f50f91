"""The plain text that every match of an RE2 pattern must hold. In doubt, it requires nothing."""

import re
from collections.abc import Iterator

Clauses = list[list[str]]
"""A match holds at least one text of each list."""

_DEEPEST = 100
_TOKEN = re.compile(
    r"""(?P<flags>\(\?[-a-zA-Z]*\))
    | (?P<open>\((?:\?(?:P?<[^>]*>|[-a-zA-Z]*:))?)
    | (?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)
    | (?P<other>
        \[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]
        | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\\d+ | \\[a-zA-Z] | \\?[\x00-\x1f] | [.^$|)]
    )
    | \\?(?P<plain>.)""",
    re.VERBOSE | re.DOTALL,
)


def required_by(pattern: str) -> Clauses:
    """`pattern` is one that RE2 accepts."""
    if "\\Q" in pattern or pattern.count("(") > _DEEPEST:
        return []
    return _alternatives(token for token in _TOKEN.finditer(pattern) if not token["flags"])


def _alternatives(tokens: Iterator[re.Match[str]]) -> Clauses:
    """Reads to the end of the group."""
    branches: list[list[str | Clauses]] = [[]]
    for token in tokens:
        parts = branches[-1]
        if token[0] == ")":
            break
        if token[0] == "|":
            branches.append([])
        elif token["open"]:
            parts.append(_alternatives(tokens))
        elif token["repeat"]:
            if token[0].startswith(("*", "?", "{0")):
                parts[-1:] = [[]]
            elif parts and isinstance(parts[-1], str):  # What follows is not next to the first.
                parts[-1] = [[parts[-1]]]
        else:
            parts.append(token["plain"] or [])
    first, *others = each = list(map(_joined, branches))
    if not others or not all(each):
        return [] if others else first
    return [[text for clauses in each for text in max(clauses, key=_shortest)]]


def _joined(parts: list[str | Clauses]) -> Clauses:
    clauses, run = [], ""
    for part in [*parts, []]:
        if isinstance(part, str):
            run += part
        else:
            clauses += [[run]] * bool(run) + part
            run = ""
    return clauses


def _shortest(texts: list[str]) -> int:
    return min(map(len, texts))
