"""The query language, and what it means for a message to match."""

import re
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal

from attrs import evolve, frozen

from apx_ls.errors import BadArgument
from apx_ls.ledger.channels import matched_by
from apx_ls.ledger.message import Message
from apx_ls.search.filters import FILTERS
from apx_ls.search.text import fold, tool_text

if TYPE_CHECKING:
    from apx_ls.search.patterns import Pattern

Scope = Literal["project", "global", "all"]

_TOKEN = re.compile(r'(?:([a-z]+):)?(?:"((?:[^"]|"")*+)"(?!\S)|“([^“”]*)”(?!\S)|(\S+))')


@frozen(kw_only=True)
class Query:
    terms: tuple[str, ...] = ()
    """Folded. All must occur."""
    in_tools: bool = False
    channels: tuple[str, ...] = ()
    """Each of these narrows it, as does each of the agents, tools and files."""
    agents: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    changed: str | None = None
    """A path from the project's root that a step must have changed."""
    session: str | None = None
    """A session, or an a2a thread."""
    failed: bool = False
    unbacked: bool = False
    since: int | None = None
    until: int | None = None
    scope: Scope = "project"
    where: tuple[tuple[str, Any], ...] = ()
    """The filters that have no field here, by name, each with its value."""
    pattern: "Pattern | None" = None
    """It must match too. Its plain text is among the `terms`."""

    @cached_property
    def conditions(self) -> list[tuple[str, Any]]:
        """Every filter that is set, by name, with its value."""
        found = []
        for name, each in FILTERS.items():
            if each.field is None:
                found += [pair for pair in self.where if pair[0] == name]
            elif (held := getattr(self, each.field)) is not None and held is not False:
                found += [(name, value) for value in (held if type(held) is tuple else [held])]
        return found

    def narrowed(self, name: str, value: Any) -> "Query":
        """With one more filter."""
        field = FILTERS[name].field
        if field is None:
            return evolve(self, where=(*self.where, (name, value)))
        held = getattr(self, field)
        change: dict[str, Any] = {field: (*held, value) if type(held) is tuple else value}
        return evolve(self, **change)

    @property
    def channel_names(self) -> frozenset[str]:
        return frozenset.intersection(*map(matched_by, self.channels or [""])) - {""}

    def matches(self, message: Message) -> bool:
        if self.in_tools and not message.trace:
            return False
        for name, value in self.conditions:
            if not FILTERS[name].holds(message, value):
                return False
        if not (self.terms or self.pattern):
            return True
        text = tool_text(message) if self.in_tools else message.said
        if self.pattern and not self.pattern.is_in(text):
            return False
        folded = fold(text)
        return all(term in folded for term in self.terms)


def parse_query(text: str, base: Query | None = None) -> Query:
    """Any text is a query: what is not a filter is looked for as it stands."""
    query = base or Query()
    for token in _TOKEN.finditer(text):
        name, value = _name_and_value(token)
        if filtered := _filtered(query, name, value):
            query = filtered
        elif term := fold(f"{name}:{value}" if name else value):
            query = evolve(query, terms=(*query.terms, term))
    return query


@cache
def lack_of_patterns() -> str | None:
    from importlib.util import find_spec

    problem = "google-re2 is not installed (it has no build for musl), so search takes only words."
    return None if find_spec("re2") else problem


def parse_pattern(text: str, base: Query | None = None) -> Query:
    """What is not a filter is one regular expression. Raises BadArgument for a bad one."""
    if lack := lack_of_patterns():
        raise BadArgument("regex", lack)
    from apx_ls.search.patterns import Pattern

    query, kept, start = base or Query(), "", 0
    for token in _TOKEN.finditer(text):
        if filtered := _filtered(query, *_name_and_value(token)):
            query, kept, start = filtered, kept + text[start : token.start()].rstrip(), token.end()
            if not kept:
                start = len(text) - len(text[start:].lstrip())
    pattern = Pattern(kept + text[start:])
    return evolve(query, pattern=pattern, terms=(*query.terms, *pattern.terms))


def _name_and_value(token: re.Match[str]) -> tuple[str | None, str]:
    name, quoted, curly, word = token.groups()
    return name, word or curly or (quoted or "").replace('""', '"')


def _filtered(query: Query, name: str | None, value: str) -> Query | None:
    """None where the word is no filter."""
    if (whole := f"{name}:{value}") == "in:tools":
        return evolve(query, in_tools=True)
    if whole in FILTERS:
        return query.narrowed(whole, True)
    if name and value and _takes_value(name) and (read := FILTERS[name].read(value)) is not None:
        return query.narrowed(name, read)
    return None


def as_one_term(argument: str) -> str:
    """A command-line argument as query text: one with a space in it is a phrase."""
    if len(argument.split()) == 1 == len(f"x{argument}x".split()) and argument[0] not in '"“':
        return argument
    name, _, value = argument.partition(":")
    if _takes_value(name) and FILTERS[name].read is str and value[:1].strip():
        return f"{name}:{as_one_term(value)}"
    already_quoted = len(argument) > 2 and argument[0] == argument[-1] == '"'
    return argument if already_quoted else '"' + argument.replace('"', '""') + '"'


def _takes_value(name: str | None) -> bool:
    return name in FILTERS and FILTERS[name].in_query
