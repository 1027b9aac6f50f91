"""Amending a long list by the items that differ, so that a growing turn is written only once."""

from typing import Any


def places_to_splice(old: Any, new: Any) -> list[int] | None:
    """Where `new` differs. None if it has to be written whole: it is shorter, or all new."""
    if type(old) is not list or type(new) is not list or len(new) < len(old):
        return None
    places = [at for at, item in enumerate(new) if at >= len(old) or item != old[at]]
    return places if len(places) < len(new) else None


def spliced(old: Any, places: Any, items: Any) -> list[Any]:
    """Items whose row was lost to damage are left out."""
    held = dict(enumerate(old if type(old) is list else ()))
    if type(places) is list and type(items) is list:
        held |= {at: item for at, item in zip(places, items, strict=False) if type(at) is int}
    return [held[at] for at in sorted(held)]
