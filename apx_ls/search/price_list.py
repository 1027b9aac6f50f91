"""List prices from `genai-prices`, offline. It is slow to load, so its answers are kept."""

import os
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from hashlib import blake2s
from importlib.util import find_spec
from typing import Any, NamedTuple

import orjson

from apx_ls import __version__, clock
from apx_ls.home.paths import machine_state
from apx_ls.home.private import replace_file


class Rates(NamedTuple):
    """US dollars for a million tokens of each kind in `Usage`."""

    input: float
    cached: float
    cache_write: float
    output: float
    cache_write_hour: float


Schedule = list[tuple[int, int, Rates]]
"""In order: from which day, and for requests beyond which size, rates hold. Empty if unknown."""

_KEYS = ("input", "cache_read", "cache_write", "output", "cache_write_1h")


@lru_cache(maxsize=256)
def schedule_of(model: str) -> Schedule:
    if not model:
        return []
    # By a hash, since `forget` does not reach this file and the name comes from the log.
    key, file = blake2s(model.encode(), digest_size=8).hexdigest(), machine_state() / "prices.json"
    edition, known = _edition(), {}
    with suppress(OSError, ValueError, TypeError, LookupError):
        known = dict(orjson.loads(file.read_bytes())[edition])
        return [(int(day), int(size), Rates(*map(float, each))) for day, size, each in known[key]]
    schedule = _looked_up(model)
    with suppress(OSError):
        replace_file(file, orjson.dumps({edition: known | {key: schedule}}, default=list))
    return schedule


def rates_from(
    fresh: float, cached: float | None, write: float | None, output: float, hour: float | None
) -> Rates:
    """A kind of token with no price of its own costs what the wider kind does."""
    write = fresh if write is None else write
    return Rates(
        fresh, fresh if cached is None else cached, write, output, write if hour is None else hour
    )


@lru_cache(maxsize=1)
def _edition() -> str:
    spec = find_spec("genai_prices")
    return f"{__version__} {os.stat(spec.origin).st_mtime_ns if spec and spec.origin else ''}"


def _looked_up(model: str) -> Schedule:
    from genai_prices import Usage, calc_price
    from genai_prices.types import StartDateConstraint

    # Some agents put the provider first, as in `anthropic/claude-sonnet-4-5`.
    for name in dict.fromkeys([model, model.rpartition("/")[2]]):
        with suppress(LookupError):
            found = calc_price(Usage(), name[:200]).model
            listed = found.prices if isinstance(found.prices, list) else []
            conditions = (each.constraint for each in listed)
            changes = [c.start_date for c in conditions if isinstance(c, StartDateConstraint)]
            return [
                (clock.day_number(day.isoformat()), size, rates)
                for day in sorted({datetime.fromtimestamp(0, UTC).date(), *changes})
                for size, rates in _tiers(found.get_prices(datetime.combine(day, time(12), UTC)))
            ]
    return []


def _tiers(price: Any) -> list[tuple[int, Rates]]:
    kinds = [getattr(price, f"{key}_mtok") for key in _KEYS]
    tiers = []
    for size in sorted({0, *(tier.start for kind in kinds for tier in getattr(kind, "tiers", ()))}):
        fresh, cached, write, output, hour = (_beyond(size, kind) for kind in kinds)
        if fresh is not None and output is not None:
            tiers.append((size, rates_from(fresh, cached, write, output, hour)))
    return tiers


def _beyond(size: int, price: Any) -> float | None:
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= size)][-1])
