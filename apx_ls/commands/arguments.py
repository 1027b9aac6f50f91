"""Arguments that several commands share, and the checks on them."""

from typing import TYPE_CHECKING, Any

from apx_ls.db.filters import FILTERS
from apx_ls.db.query import Query, Scope
from apx_ls.errors import BadArgument
from apx_ls.shapes import argument, light_dataclass

MAX_LIMIT = 100_000
MAX_QUERY = 10_000


def is_limit(value: int) -> str | None:
    return None if 1 <= value <= MAX_LIMIT else f"must be between 1 and {MAX_LIMIT:,}"


def is_query(value: str) -> str | None:
    return f"is longer than {MAX_QUERY:,} characters" if len(value) > MAX_QUERY else None


def is_name(value: str) -> str | None:
    fits = value.strip() and value.isprintable() and len(value) <= 200
    return None if fits else "must be one line of 1 to 200 characters"


def is_agent(value: str) -> str | None:
    joined = "cannot hold `~`, which joins a thread's names" if "~" in value else None
    return is_name(value) or joined


def limit_argument(default: int) -> Any:
    return argument("How many.", default=default, check=is_limit, flags=("-n", "--last", "--limit"))


NAMED_FILTERS = {name: each for name, each in FILTERS.items() if each.is_argument}

if TYPE_CHECKING:
    _Named = object
else:
    _fields = {
        name: argument(each.help, default=None, metavar=each.metavar)
        for name, each in NAMED_FILTERS.items()
    }
    _types = dict.fromkeys(_fields, str | None)
    _Named = light_dataclass(type("_Named", (), {**_fields, "__annotations__": _types}))


@light_dataclass
class Filters(_Named):
    """Also has a field for each of `NAMED_FILTERS`."""

    scope: Scope = argument("This project, the global store, or all.", default="project")
    limit: int = limit_argument(50)

    def as_query(self) -> Query:
        query = Query(scope=self.scope)
        for name, each in NAMED_FILTERS.items():
            if text := getattr(self, name):
                if (value := each.read(text)) is None:
                    problem = f"{text!r:.40} is no date; use 2026-09-21, today, yesterday or 3d"
                    raise BadArgument(name, problem)
                query = query.narrowed(name, value)
        return query
