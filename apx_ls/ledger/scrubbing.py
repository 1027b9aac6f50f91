"""Taking forgotten texts out of rows and turns, and leaving the rest as it is."""

from collections.abc import Sequence
from typing import Any

import attrs

from apx_ls.ledger import fingerprints
from apx_ls.ledger.fingerprints import Fingerprint, places
from apx_ls.ledger.turn import Turn

GAP = "[forgotten]"
_SHORT_GAP = b"***"
# What orders and joins rows is ours, whatever it happens to spell.
_STRUCTURE = frozenset(
    {"ts", "channel", "direction", "type", "id", "turn", "key", "amends", "amended_at", "twins"}
    | {"route", "status", "forgotten", "apx_id", "external_id", "actor_kind", "covers_until_ts"}
)
_TOOL_DATA = ("args", "result")


def without_forgotten(turn: Turn) -> Turn:
    """Before a result is cut to size, which could leave half of a text."""
    prints = fingerprints.stored()
    if not prints:
        return turn
    fields = attrs.asdict(turn, recurse=False)
    return attrs.evolve(turn, **scrubbed(fields, prints))


def scrubbed(value: Any, prints: Sequence[Fingerprint], in_tool: bool = False) -> Any:
    """A copy of a JSON value. It is never longer than the value, when both are written."""
    if isinstance(value, str):
        return _scrubbed_text(value, prints)
    if isinstance(value, dict) and in_tool:
        return {scrubbed(k, prints): scrubbed(v, prints, True) for k, v in value.items()}
    if isinstance(value, dict):
        return {
            key: each if key in _STRUCTURE else scrubbed(each, prints, key in _TOOL_DATA)
            for key, each in value.items()
        }
    if hasattr(value, "_asdict"):
        return value._replace(**scrubbed(value._asdict(), prints))
    if isinstance(value, list):
        return [scrubbed(each, prints, in_tool) for each in value]
    if in_tool and type(value) is int and places(b"%d" % value, prints):
        return _SHORT_GAP.decode()
    return value


def _scrubbed_text(text: str, prints: Sequence[Fingerprint]) -> str:
    data = text.encode(errors="replace")
    found = places(data, prints)
    if not found:
        return text
    kept, at = [], 0
    for start, end in sorted(found):
        if start >= at:
            kept += [data[at:start], GAP.encode() if end - start >= len(GAP) else _SHORT_GAP]
        at = max(at, end)
    return b"".join([*kept, data[at:]]).decode(errors="replace")
