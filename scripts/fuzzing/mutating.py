"""Mutations that keep JSON valid, since changed bytes seldom get past its parser."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

_TEXTS = [
    *("", " ", "\n", "\r", "\0", "\x1b[2J", "\x85", "\u2028", "\u202e", "\ufeff", "\uffff"),
    *(
        "\ud83d",
        "İßﬁΣ",
        "e\u0301",
        "日本",
        "😀",
        "²",
        "~",
        "/",
        "..",
        "\\",
        '"',
        "'",
        "`",
        "*",
        "{",
    ),
    *("```", "<!--", "<pre", "\n## x", "_decision_", "\n### 2026-09-21T09:00:00Z\n", "9" * 5000),
    *("file://[", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00+23:59"),
]
_VALUES: list[Any] = [
    *(None, True, False, 0, 1, -1, 0.5, 1e300, 2**40, 2**63, 2**64 - 1, -(2**63), 10**30),
    *([], {}, [None], [[]], [{}], {"": {}}, *_TEXTS),
    *(json.loads("[" * depth + "]" * depth) for depth in (95, 250)),
    *(json.loads('{"a":' * depth + "0" + "}" * depth) for depth in (95, 250)),
]


class Mutator:
    """For inputs of one JSON value a line. Other inputs are changed as text."""

    def __init__(
        self, seeds: list[bytes], files: list[Path], mutate_bytes: Callable[[bytes, int], bytes]
    ) -> None:
        self._mutate_bytes = mutate_bytes
        self._records = [record for seed in seeds for record in _records(seed)]
        self._fields = [(key, at[key]) for at, key in _places(self._records) if type(key) is str]
        # The names that the product looks for, including those that no seed has.
        source = "".join(path.read_text("utf-8") for path in files)
        self._words = re.findall(r'"([^"\s]{2,40} ?)"', source) or ["name"]
        self._lines = [json.dumps(record).encode() for record in self._records]
        self._by_name: dict[Any, list[Any]] = {}
        for name, value in self._fields:
            self._by_name.setdefault(name, []).append(value)
        self._is_json = 2 * sum(bool(_records(seed)) for seed in seeds) > len(seeds)

    def __call__(self, data: bytes, most: int, seed: int) -> bytes:
        chance = Random(seed)
        if not self._is_json:
            return self._text(data.decode(errors="replace"), chance).encode(errors="replace")[:most]
        if chance.random() < 0.05:
            return self._mutate_bytes(data, most)
        lines = data.splitlines()
        for _ in range(chance.choice((1, 2, 4))):
            if not lines or chance.random() < 0.15:
                line = chance.choice(chance.choice((lines or self._lines, self._lines)))
                lines.insert(chance.randint(0, len(lines)), line)
            else:
                at = chance.randrange(len(lines))
                if (records := _records(lines[at])) and chance.random() < 0.9:
                    self._change(records, chance)
                    lines[at : at + 1] = [json.dumps(record).encode() for record in records]
                else:
                    del lines[at]
        return b"".join(line + b"\n" for line in lines)[:most]

    def _change(self, records: list[Any], chance: Random) -> None:
        holder, key = chance.choice([*_places(records)])
        name, value = chance.choice(self._fields)
        match chance.randrange(7):
            case 0:
                del holder[key]
            case 1 if type(holder) is dict:
                holder[name] = _copy(value)
            case 2 if type(holder) is dict:
                holder[chance.choice(self._words)] = _copy(chance.choice([value, *_VALUES[:20]]))
            case 3:
                holder[key] = _copy(chance.choice(self._by_name.get(key, [value])))
            case 4 | 5 if type(holder[key]) is str:
                holder[key] = self._text(holder[key], chance)
            case _:
                holder[key] = _copy(chance.choice(_VALUES))

    def _text(self, text: str, chance: Random) -> str:
        if chance.random() < 0.5:
            data = text.encode(errors="replace")
            return self._mutate_bytes(data, len(data) + 64).decode(errors="replace")
        piece = chance.choice(chance.choice((_TEXTS, self._words)))
        at = chance.choice((0, chance.randint(0, len(text)), len(text)))
        return piece if chance.random() < 0.2 else text[:at] + piece + text[at:]


def _records(data: bytes) -> list[Any]:
    records = []
    for line in data.splitlines():
        with suppress(ValueError, RecursionError):
            records.append(json.loads(line))
    return records if any(isinstance(record, dict | list) for record in records) else []


def _places(value: Any, depth: int = 12) -> Iterator[tuple[Any, Any]]:
    """Every holder and key."""
    if depth and isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key], depth - 1)


def _copy(value: Any) -> Any:
    return json.loads(json.dumps(value))
