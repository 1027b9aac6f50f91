"""What tokens would cost at list prices, or at the prices in the user's settings."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from attrs import Factory, define

from apx_ls.home.settings import Settings
from apx_ls.ledger.spending import Spend
from apx_ls.ledger.usage import Usage, total
from apx_ls.search.price_list import Rates, rates_from, schedule_of


class CostJson(TypedDict):
    cost: float | None
    unpriced: list[str]


@define
class Bill:
    usage: Usage
    cost: float | None
    """In US dollars, of the tokens that have a price. None where none has."""
    unpriced: frozenset[str] = Factory(frozenset)
    """The models that `cost` lacks. One that was not recorded has the empty name."""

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
        counts = (usage.input, usage.cached, usage.cache_write - hour, usage.output, hour)
        return Bill(usage, sum(n * rate for n, rate in zip(counts, rates, strict=True)) / 1e6)

    def _rates(self, day: int, spend: Spend) -> Rates | None:
        if own := self._own.get(spend.model.lower()):
            return own
        schedule = reversed(schedule_of(spend.model))
        return next(
            (r for start, size, r in schedule if start <= day and size <= spend.beyond), None
        )
