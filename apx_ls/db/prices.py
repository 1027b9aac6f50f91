"""What tokens would cost at list prices, or at the prices in the user's settings."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from hashlib import blake2s
from importlib.util import find_spec
from typing import Any, NamedTuple, TypedDict

import orjson
from attrs import Factory, define

from apx_ls import __version__, clock
from apx_ls.home.paths import machine_state
from apx_ls.home.private import replace_file
from apx_ls.home.settings import Settings
from apx_ls.log.usage import Spend, Usage, total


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
_CONTEXT_SIZE = re.compile(r"\[\d+[km]\]$", re.IGNORECASE)
_BEDROCK = re.compile(r"(?:[a-z-]+\.){1,2}([a-z].*?)(?:-v\d+(?::\d+)?)?")


class CostJson(TypedDict):
    cost: float | None
    unpriced: list[str]


@define
class Bill:
    usage: Usage
    cost: float | None
    """In US dollars, of the tokens that have a price. None where none has."""
    unpriced: frozenset[str] = Factory(frozenset)
    """The models that `cost` lacks. What was not recorded, a model or a count, has no name."""

    def as_json(self) -> CostJson:
        cost = None if self.cost is None else round(self.cost, 6)
        return {"cost": cost, "unpriced": sorted(self.unpriced)}


def added(bills: Iterable[Bill]) -> Bill:
    parts = list(bills)
    costs = [each.cost for each in parts if each.cost is not None]
    return Bill(
        total(each.usage for each in parts),
        sum(costs) if costs else None,
        frozenset().union(*(each.unpriced for each in parts)),
    )


class Prices:
    def __init__(self, settings: Settings) -> None:
        self._own: Mapping[str, Rates] = {
            name.lower(): rates_from(own.input, own.cached, own.cache_write, own.output, None)
            for name, own in settings.prices.items()
        }

    def bill(self, day: int, spend: Spend) -> Bill:
        """At the prices of that day, counted from 1970."""
        usage, rates = spend.usage, self._rates(day, spend)
        if rates is None:
            return Bill(usage, None, frozenset([spend.model]))
        hour = min(usage.cache_write_hour, usage.cache_write)
        # What may have come from a cache is priced as if it had, so the cost is never too high.
        doubtful = usage.unsplit if rates.cached < rates.input else 0
        fresh, cached = usage.input - doubtful, usage.cached + doubtful
        counts = (fresh, cached, usage.cache_write - hour, usage.output, hour)
        cost = sum(n * rate for n, rate in zip(counts, rates, strict=True)) / 1e6
        # No call is without input, so the agent did not record it.
        return Bill(usage, cost, frozenset([""] if doubtful or not usage.all_input else []))

    def _rates(self, day: int, spend: Spend) -> Rates | None:
        name = spend.model.lower()
        if own := self._own.get(name) or self._own.get(_CONTEXT_SIZE.sub("", name)):
            return own
        schedule = reversed(schedule_of(spend.model))
        return next(
            (r for start, size, r in schedule if start <= day and size <= spend.beyond), None
        )


@lru_cache(maxsize=256)
def schedule_of(model: str) -> Schedule:
    """From `genai-prices`, offline. It is slow to load, so its answers are kept."""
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
    return f"{__version__}+1 {os.stat(spec.origin).st_mtime_ns if spec and spec.origin else ''}"


def _looked_up(model: str) -> Schedule:
    from genai_prices import Usage, calc_price
    from genai_prices.types import StartDateConstraint

    for name, provider in _listed_names(_CONTEXT_SIZE.sub("", model[:200])):
        with suppress(LookupError):
            found = calc_price(Usage(), name, provider_id=provider).model
            listed = found.prices if isinstance(found.prices, list) else []
            conditions = (each.constraint for each in listed)
            changes = [c.start_date for c in conditions if isinstance(c, StartDateConstraint)]
            return [
                (clock.day_number(day.isoformat()), size, rates)
                for day in sorted({datetime.fromtimestamp(0, UTC).date(), *changes})
                for size, rates in _tiers(found.get_prices(datetime.combine(day, time(12), UTC)))
            ]
    return []


def _listed_names(model: str) -> list[tuple[str, str | None]]:
    """What the list may call it, and under which provider, the most exact first."""
    # Some agents put the provider first, as in `anthropic/claude-sonnet-4-5`.
    name = model.rpartition("/")[2]
    if bedrock := _BEDROCK.fullmatch(name):
        return [(name, "aws"), (bedrock[1], None)]
    return [(each, None) for each in dict.fromkeys([model, name, f"{name}-preview"])]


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
