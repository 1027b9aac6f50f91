"""Filters as trigrams, so that one index intersects them with the words.

A facet is a mark and two private-use characters made from a hash. A collision only adds a
candidate, and every candidate is checked.
"""

import zlib
from functools import lru_cache

from apx_ls.ledger.log import stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import changed_paths
from apx_ls.search import files
from apx_ls.search.query import Query, agent_names, has_failure, tool_names
from apx_ls.search.text import fold


@lru_cache(maxsize=4096)
def facet(kind: str, value: str = "") -> str:
    high, low = divmod(zlib.crc32(f"{kind}:{value}".encode()), 0xFFF0)
    return f"\uf8f0{chr(0xF0000 + high % 0xFFF0)}{chr(0x100000 + low)}"


def facets_of(message: Message, in_global_store: bool) -> str:
    from apx_ls.evidence.claims import unbacked  # Only indexing pays for its patterns.

    found = {facet("channel", message.channel), facet("session", message.session)}
    found.update(facet("agent", name) for name in agent_names(message))
    if message.thread:
        found.add(facet("session", message.thread))
    if in_global_store:
        found.add(facet("stamp", stamp_of(message)))
    found.update(facet("tool", name) for name in tool_names(message))
    for step in message.trace or ():
        found.update(facet("file", files.file_name(fold(p))) for p in files.mentioned_paths(step))
        found.update(facet("changed", path) for path in changed_paths(step))
    if has_failure(message):
        found.add(facet("failed"))
    if unbacked(message):
        found.add(facet("unbacked"))
    return "".join(found)


def required_facets(query: Query, stamps: frozenset[str] | None) -> list[list[str]]:
    """A match has at least one facet of each list."""
    groups = [
        [facet("channel", name) for name in query.channel_names],
        *([facet("agent", fold(name))] for name in query.agents),
        [facet("stamp", stamp) for stamp in stamps or ()],
        [facet("session", query.session)] if query.session is not None else [],
        [facet("changed", query.changed)] if query.changed else [],
        [facet("failed")] if query.failed else [],
        [facet("unbacked")] if query.unbacked else [],
        *([facet("tool", fold(name))] for name in query.tools),
        *([facet("file", files.file_name(fold(path)))] for path in query.files),
    ]
    return [group for group in groups if group]
