"""Arguments that several commands share, and the checks on them."""

from typing import TYPE_CHECKING, Any

from attrs import Attribute, field, frozen, make_class

from apx_ls.db.filters import FILTERS
from apx_ls.db.query import Query, Scope
from apx_ls.errors import BadArgument
from apx_ls.shapes import about, public_name

MAX_LIMIT = 100_000
MAX_QUERY = 10_000


def is_limit(_: Any, attribute: "Attribute[int]", value: int) -> None:
    if not 1 <= value <= MAX_LIMIT:
        raise BadArgument(attribute.name, f"must be between 1 and {MAX_LIMIT:,}")


def is_query(_: Any, attribute: "Attribute[str]", value: str) -> None:
    if len(value) > MAX_QUERY:
        raise BadArgument(attribute.name, f"is longer than {MAX_QUERY:,} characters")


def is_name(_: Any, attribute: "Attribute[Any]", value: str | None) -> None:
    if value is not None and not (value.strip() and value.isprintable() and len(value) <= 200):
        raise BadArgument(public_name(attribute), "must be one line of 1 to 200 characters")


def is_agent(instance: Any, attribute: "Attribute[Any]", value: str | None) -> None:
    is_name(instance, attribute, value)
    if value and "~" in value:
        raise BadArgument(public_name(attribute), "cannot hold `~`, which joins a thread's names")


LIMIT = about("How many.", flags=("-n", "--last", "--limit"))
NAMED_FILTERS = {name: each for name, each in FILTERS.items() if each.is_argument}

if TYPE_CHECKING:
    _Named = object
else:
    _Named = make_class(
        "_Named",
        {
            name: field(
                default=None, type=str | None, metadata=about(each.help, metavar=each.metavar)
            )
            for name, each in NAMED_FILTERS.items()
        },
        frozen=True,
        slots=True,
        kw_only=True,
    )


@frozen(kw_only=True)
class Filters(_Named):
    """Also has a field for each of `NAMED_FILTERS`."""

    scope: Scope = field(
        default="project", metadata=about("This project, the global store, or all.")
    )
    limit: int = field(default=50, validator=is_limit, metadata=LIMIT)

    def as_query(self) -> Query:
        query = Query(scope=self.scope)
        for name, each in NAMED_FILTERS.items():
            if text := getattr(self, name):
                if (value := each.read(text)) is None:
                    problem = f"{text!r:.40} is no date; use 2026-09-21, today, yesterday or 3d"
                    raise BadArgument(name, problem)
                query = query.narrowed(name, value)
        return query
