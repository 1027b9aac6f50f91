"""Tokens by model and by the size of their request, since long requests can cost more."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from apx_ls.ledger import usage as tokens
from apx_ls.ledger.usage import Usage

LONG_REQUESTS = (100_000, 128_000, 200_000, 256_000, 272_000, 512_000)
"""The sizes of input beyond which some provider charges more."""


class Spend(NamedTuple):
    model: str
    beyond: int
    """The largest of `LONG_REQUESTS` that each of its requests exceeded; 0 for none or unknown."""
    usage: Usage


def size_class(request: Usage) -> int:
    return next((size for size in reversed(LONG_REQUESTS) if request.all_input > size), 0)


def stored(spends: Iterable[Spend], model: str) -> dict[str, Any] | None:
    """As `meta.usage` holds them. `model` is the reply's own."""
    grouped: dict[str, dict[int, Usage]] = {}
    for name, beyond, usage in spends:
        sizes = grouped.setdefault(name, {})
        sizes[beyond] = tokens.total([usage, sizes.get(beyond, Usage())])
    fields = tokens.stored({name: tokens.total(s.values()) for name, s in grouped.items()}, model)
    for name, sizes in grouped.items():
        long = {str(size): tokens.as_fields(sizes[size]) for size in sorted(sizes) if size}
        if fields and long:
            (fields["models"][name] if "models" in fields else fields)["long_requests"] = long
    return fields


def read(fields: Any, model: str) -> list[Spend]:
    spends = []
    for name, part in tokens.parts(fields, model).items():
        whole, listed = tokens.from_fields(part), part.get("long_requests")
        listed = listed if isinstance(listed, dict) else {}
        long = [
            Spend(name, size, tokens.from_fields(listed[str(size)]))
            for size in LONG_REQUESTS
            if isinstance(listed.get(str(size)), dict)
        ]
        rest = whole
        for each in long:
            rest = Usage(*(left - taken for left, taken in zip(rest, each.usage, strict=True)))
        spends += [Spend(name, 0, rest), *long] if min(rest) >= 0 else [Spend(name, 0, whole)]
    return [spend for spend in spends if any(spend.usage)]
