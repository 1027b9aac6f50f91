"""Filters as trigrams, so that one index intersects them with the words.

A facet is a mark and two private-use characters made from a hash. A collision only adds a
candidate, and every candidate is checked.
"""

import zlib
from functools import lru_cache

from apx_ls.ledger.log import stamp_of
from apx_ls.ledger.message import Message
from apx_ls.search.filters import FILTERS
from apx_ls.search.query import Query

EDITION = zlib.crc32(" ".join(FILTERS).encode()) & 0xFFFF
"""Changes with the filters, so that an index that lacks one is built again."""
_KEYED = [(name, each.has) for name, each in FILTERS.items() if each.has]


@lru_cache(maxsize=4096)
def facet(kind: str, value: str = "") -> str:
    high, low = divmod(zlib.crc32(f"{kind}:{value}".encode()), 0xFFF0)
    return f"\uf8f0{chr(0xF0000 + high % 0xFFF0)}{chr(0x100000 + low)}"


def facets_of(message: Message, in_global_store: bool) -> str:
    found = {facet(name, key) for name, has in _KEYED for key in has(message)}
    if in_global_store:
        found.add(facet("stamp", stamp_of(message)))
    return "".join(sorted(found))


def required_facets(query: Query, stamps: frozenset[str] | None) -> list[list[str]]:
    """A match has at least one facet of each list."""
    groups = [[facet("stamp", stamp) for stamp in stamps or ()]]
    groups += [
        [facet(name, key) for key in FILTERS[name].wants(value)]
        for name, value in query.conditions
        if FILTERS[name].has
    ]
    groups += query.pattern.trigrams if query.pattern else []
    return [group for group in groups if group]
