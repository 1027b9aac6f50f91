"""JSON as JavaScript programs write it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from apx_ls import lazily

MAX_DEPTH = 100
_NESTING = frozenset((dict, list))

# An escaped backslash and a whole pair match first, so that only a lone half is left.
_SURROGATES = lazily.pattern(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


def loads(data: bytes) -> Any:
    """Parse JSON; what is not Unicode becomes U+FFFD. Raises ValueError.

    Node writes half a surrogate pair whenever it cuts a string inside an emoji, and orjson
    refuses those.
    """
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data.decode("utf-8-sig", "replace")
        return orjson.loads(_SURROGATES.sub(lambda found: found[1] or "\ufffd", text))


def too_deep(value: Any) -> bool:
    level = [value] if type(value) in _NESTING else []
    for _ in range(MAX_DEPTH - 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _NESTING
        ]
        if not level:
            return False
    return any(level)


def pruned(value: Any, depth: int = MAX_DEPTH - 10) -> Any:
    """A copy that is shallow enough to be written again inside a row or a response."""
    if not isinstance(value, (dict, list)):
        return value
    if depth == 0:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [child if type(child) is str else pruned(child, depth - 1) for child in value]
    return {key: it if type(it) is str else pruned(it, depth - 1) for key, it in value.items()}


def strings_in(value: Any) -> Iterator[str]:
    found: list[str] = []
    _gather([value], found)
    return iter(found)


def _gather(values: Iterable[Any], found: list[str]) -> None:
    for value in values:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict):
            _gather(value.values(), found)
        elif isinstance(value, list):
            _gather(value, found)
        elif type(value) in (int, float):
            found.append(str(value))
