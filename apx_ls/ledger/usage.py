"""Tokens, split the way that providers price them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Usage(NamedTuple):
    input: int = 0
    """Without the tokens that were read from a cache or written to one."""
    cached: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_hour: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""

    @property
    def all_input(self) -> int:
        return self.input + self.cached + self.cache_write


_CACHE_FIELDS = ("cache_read_tokens", "cache_write_tokens", "cache_write_hour_tokens")


def total(parts: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*parts, strict=True)))


def split(all_input: int, output: int, cached: int, cache_write: int, hour: int = 0) -> Usage:
    return Usage(max(all_input - cached - cache_write, 0), cached, cache_write, output, hour)


def stored(by_model: Mapping[str, Usage], model: str) -> dict[str, Any] | None:
    """As `meta.usage` holds it. Models are listed only where the reply's own does not say all."""
    used = {name: usage for name, usage in by_model.items() if any(usage)}
    if not used:
        return None
    fields = _fields(total(used.values()))
    if used.keys() != {model}:
        fields["models"] = {name: _fields(usage) for name, usage in used.items()}
    return fields


def read(fields: Any, model: str) -> dict[str, Usage]:
    if not isinstance(fields, dict):
        return {}
    listed = fields.get("models")
    parts = listed if isinstance(listed, dict) and listed else {model: fields}
    names = ("input_tokens", "output_tokens", *_CACHE_FIELDS)
    return {
        name: split(*(count_of(part.get(field)) for field in names))
        for name, part in parts.items()
        if isinstance(part, dict)
    }


def count_of(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 2**40 else 0


def _fields(usage: Usage) -> dict[str, Any]:
    counts = (usage.cached, usage.cache_write, usage.cache_write_hour)
    cache = {name: count for name, count in zip(_CACHE_FIELDS, counts, strict=True) if count}
    return {"input_tokens": usage.all_input, "output_tokens": usage.output, **cache}
