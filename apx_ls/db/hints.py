"""For a search that found nothing: the nearest searches that find something."""

from collections.abc import Iterator
from typing import NamedTuple

from apx_ls import lazily
from apx_ls.db.filters import FILTERS
from apx_ls.db.find import glance
from apx_ls.db.query import Query, Scope, parse_query
from apx_ls.log.project_log import Log

_PART = lazily.pattern(r'(?:"[^"]*"|“[^”]*”|\S)+')
_SCAN_BYTES = 16 * 1024 * 1024
_MISTAKEN = "{} is no filter, so it was looked for as text."
_MOST_HINTS, _MOST_PARTS = 3, 6


class Hint(NamedTuple):
    why: str
    """A sentence, in which `{}` stands for `subject`."""
    subject: str
    query: str
    scope: Scope | None = None
    """Where to search, if elsewhere."""


def hints_for(log: Log, text: str, base: Query) -> list[Hint]:
    """`base` holds the filters that were given apart from the text."""
    tries = list(_variants(text, parse_query(text, base)))
    found = []
    for at, hint in enumerate(tries):
        # Where the index does not reach, the first gets a full share and the rest share one.
        allowed = _SCAN_BYTES // len(tries) if at else _SCAN_BYTES
        if hint.why == _MISTAKEN or glance(log, parse_query(hint.query, base), allowed):
            found.append(hint)
    return found[:_MOST_HINTS] + _elsewhere(log, text, base)


def _elsewhere(log: Log, text: str, base: Query) -> list[Hint]:
    everywhere = parse_query(text, base._replace(scope="all"))
    if base.scope != "project" or not glance(log, everywhere, _SCAN_BYTES):
        return []
    why = "There are hits outside this project: add {}."
    if log.project.capturable and not glance(log, Query(), _SCAN_BYTES):
        why += " If this folder was moved or restored, run `apx-ls link OLD_FOLDER`."
    return [Hint(why, "--scope all", text, "all")]


def in_tools(text: str) -> Hint:
    why = "Nobody said this, but a tool's trace has it. Add {} to see."
    return Hint(why, "in:tools", f"{text} in:tools")


def _variants(text: str, query: Query) -> Iterator[Hint]:
    parts = _PART.findall(text)
    if query.terms and not query.in_tools:
        yield in_tools(text)
    for at, part in enumerate(parts[:_MOST_PARTS]):
        others = [*parts[:at], *parts[at + 1 :]]
        rest = " ".join(others)
        if part == "in:tools":
            yield Hint("No tool's trace has this, but it was said: leave out {}.", part, rest)
        elif part[0] in '"“' and " " in part:
            words = " ".join([*others, part.strip('"“”')])
            yield Hint("The words of {} occur, but not as a phrase.", part, words)
        elif _is_mistaken_filter(part):
            yield Hint(_MISTAKEN, part, rest)
        elif parse_query(rest).terms or (others and not query.terms):
            yield Hint("There are hits without {}.", part, rest)


def _is_mistaken_filter(part: str) -> bool:
    names = {"in", *(name.partition(":")[0] for name in FILTERS)}
    name, colon, _ = part.partition(":")
    return bool(colon and name in names and parse_query(part).terms)
