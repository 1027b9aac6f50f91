"""Tokens, split the way that providers price them: by kind, model and size of request."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_CACHE_FIELDS = ("cache_read_tokens", "cache_write_tokens", "cache_write_hour_tokens")
_LONG_REQUESTS = (100_000, 128_000, 200_000, 256_000, 272_000, 512_000)
"""The sizes of input beyond which some provider charges more."""


class Usage(NamedTuple):
    input: int = 0
    """Without the tokens that were read from a cache or written to one."""
    cached: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_hour: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""
    unsplit: int = 0
    """The part of `input` of which the agent did not say how much came from a cache."""

    @property
    def all_input(self) -> int:
        return self.input + self.cached + self.cache_write


def total(parts: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*parts, strict=True)))


def split(all_input: int, output: int, cached: Any, cache_write: Any, hour: Any = 0) -> Usage:
    """The cache's counts are as a record has them: None where it has none."""
    read, written = count_of(cached), count_of(cache_write)
    fresh = max(all_input - read - written, 0)
    unsplit = fresh if cached is None and not written else 0
    return Usage(fresh, read, written, output, count_of(hour), unsplit)


def _stored_by_model(by_model: Mapping[str, Usage], model: str) -> dict[str, Any] | None:
    """As `meta.usage` holds it. Models are listed only where the reply's own does not say all."""
    used = {name: usage for name, usage in by_model.items() if any(usage)}
    if not used:
        return None
    fields = as_fields(total(used.values()))
    if used.keys() != {model}:
        fields["models"] = {name: as_fields(usage) for name, usage in used.items()}
    return fields


def parts(fields: Any, model: str) -> dict[str, dict[str, Any]]:
    """Each model's stored fields."""
    if not isinstance(fields, dict):
        return {}
    listed = fields.get("models")
    named = listed if isinstance(listed, dict) and listed else {model: fields}
    return {name: part for name, part in named.items() if isinstance(part, dict)}


def _from_fields(fields: dict[str, Any]) -> Usage:
    tokens_in, tokens_out = (count_of(fields.get(n)) for n in ("input_tokens", "output_tokens"))
    return split(tokens_in, tokens_out, *map(fields.get, _CACHE_FIELDS))


def count_of(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 2**40 else 0


def as_fields(usage: Usage) -> dict[str, Any]:
    counts = (usage.cached, usage.cache_write, usage.cache_write_hour)
    cache = {name: count for name, count in zip(_CACHE_FIELDS, counts, strict=True) if count}
    if usage.input and not (usage.unsplit or cache):  # No count at all would mean unknown.
        cache["cache_read_tokens"] = 0
    return {"input_tokens": usage.all_input, "output_tokens": usage.output, **cache}


class Spend(NamedTuple):
    model: str
    beyond: int
    """The largest of `LONG_REQUESTS` that each of its requests exceeded; 0 for none or unknown."""
    usage: Usage


def size_class(request: Usage) -> int:
    return next((size for size in reversed(_LONG_REQUESTS) if request.all_input > size), 0)


def stored_spends(spends: Iterable[Spend], model: str) -> dict[str, Any] | None:
    """As `meta.usage` holds them. `model` is the reply's own."""
    grouped: dict[str, dict[int, Usage]] = {}
    for name, beyond, usage in spends:
        sizes = grouped.setdefault(name, {})
        sizes[beyond] = total([usage, sizes.get(beyond, Usage())])
    fields = _stored_by_model({name: total(s.values()) for name, s in grouped.items()}, model)
    for name, sizes in grouped.items():
        long = {str(size): as_fields(sizes[size]) for size in sorted(sizes) if size}
        if fields and long:
            (fields["models"][name] if "models" in fields else fields)["long_requests"] = long
    return fields


def read_spends(fields: Any, model: str) -> list[Spend]:
    spends = []
    for name, part in parts(fields, model).items():
        whole, listed = _from_fields(part), part.get("long_requests")
        listed = listed if isinstance(listed, dict) else {}
        long = [
            Spend(name, size, _from_fields(listed[str(size)]))
            for size in _LONG_REQUESTS
            if isinstance(listed.get(str(size)), dict)
        ]
        rest = whole
        for each in long:
            rest = Usage(*(left - taken for left, taken in zip(rest, each.usage, strict=True)))
        rest = rest._replace(unsplit=whole.unsplit and rest.input)
        spends += [Spend(name, 0, rest), *long] if min(rest) >= 0 else [Spend(name, 0, whole)]
    return [spend for spend in spends if any(spend.usage)]
