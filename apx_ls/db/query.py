"""The query language."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from apx_ls.db.filters import FILTERS
from apx_ls.db.text import fold
from apx_ls.errors import BadArgument

if TYPE_CHECKING:
    from apx_ls.db.patterns import Pattern
    from apx_ls.log.message import Message

Scope = Literal["project", "global", "all"]

_TOKEN = re.compile(r'(?:([a-z]+):)?(?:"((?:[^"]|"")*+)"(?!\S)|“([^“”]*)”(?!\S)|(\S+))')


class Query(NamedTuple):
    terms: tuple[str, ...] = ()
    """Folded. All must occur."""
    in_tools: bool = False
    filters: tuple[tuple[str, Any], ...] = ()
    """Names in `FILTERS`, each with its value. All must hold."""
    scope: Scope = "project"
    pattern: "Pattern | None" = None
    """It must match too. Its plain text is among the `terms`."""
    words: tuple[str, ...] = ()
    """Those of the `terms` that must occur as whole words."""
    mask: "Callable[[Message, bool], Message] | None" = None
    """Masks a message, and if told its steps. Only what it leaves can match."""

    def shown(self, message: "Message") -> "Message":
        """With its speech as the asker may see it."""
        return self.mask(message, False) if self.mask else message

    def where(self, **filters: Any) -> "Query":
        """With these in place of any of the same names. None only removes."""
        kept = (pair for pair in self.filters if pair[0] not in filters)
        given = (pair for pair in filters.items() if pair[1] is not None)
        return self._replace(filters=(*kept, *given))

    def narrowed(self, name: str, value: Any) -> "Query":
        """With one more filter."""
        return self._replace(filters=(*self.filters, (name, value)))

    def values(self, name: str) -> list[Any]:
        return [value for each, value in self.filters if each == name]

    @property
    def since(self) -> int | None:
        return max(self.values("since"), default=None)

    @property
    def until(self) -> int | None:
        return min(self.values("until"), default=None)

    @property
    def session(self) -> str | None:
        return next(iter(self.values("session")), None)


def where(**filters: Any) -> Query:
    return Query().where(**filters)


def parse_query(text: str, base: Query | None = None) -> Query:
    """Any text is a query: what is not a filter is looked for as it stands."""
    query = base or Query()
    for token in _TOKEN.finditer(text):
        name, value = _name_and_value(token)
        if filtered := _filtered(query, name, value):
            query = filtered
        elif term := fold(f"{name}:{value}" if name else value):
            query = query._replace(terms=(*query.terms, term))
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
    from apx_ls.db.patterns import Pattern

    query, kept, start = base or Query(), "", 0
    for token in _TOKEN.finditer(text):
        if filtered := _filtered(query, *_name_and_value(token)):
            query, kept, start = filtered, kept + text[start : token.start()].rstrip(), token.end()
            if not kept:
                start = len(text) - len(text[start:].lstrip())
    pattern = Pattern(kept + text[start:])
    return query._replace(pattern=pattern, terms=(*query.terms, *pattern.terms))


def parse_search(text: str, regex: bool, base: Query | None = None) -> Query:
    return (parse_pattern if regex else parse_query)(text, base)


def _name_and_value(token: re.Match[str]) -> tuple[str | None, str]:
    name, quoted, curly, word = token.groups()
    return name, word or curly or (quoted or "").replace('""', '"')


def _filtered(query: Query, name: str | None, value: str) -> Query | None:
    """None where the word is no filter."""
    if (whole := f"{name}:{value}") == "in:tools":
        return query._replace(in_tools=True)
    if name == "word" and (word := fold(value)):
        return query._replace(terms=(*query.terms, word), words=(*query.words, word))
    if whole in FILTERS:
        return query.narrowed(whole, True)
    if name and value and _takes_value(name) and (read := FILTERS[name].read(value)) is not None:
        return query.narrowed(name, read)
    return None


def query_syntax() -> dict[str, str]:
    """Each filter as it is typed in a query, such as `since:DATE`, with its help."""
    syntax = {
        name if ":" in name else f"{name}:{each.metavar}": each.help
        for name, each in FILTERS.items()
        if each.in_query
    }
    return syntax | {
        "word:WORD": "A whole word, and not a part of one.",
        "in:tools": "Search tool traces, in place of speech.",
    }


def as_one_term(argument: str) -> str:
    """A command-line argument as query text: one with a space in it is a phrase."""
    if len(argument.split()) == 1 == len(f"x{argument}x".split()) and argument[0] not in '"“':
        return argument
    name, _, value = argument.partition(":")
    takes_text = name == "word" or (_takes_value(name) and FILTERS[name].read is str)
    if takes_text and value[:1].strip():
        return f"{name}:{as_one_term(value)}"
    already_quoted = len(argument) > 2 and argument[0] == argument[-1] == '"'
    return argument if already_quoted else '"' + argument.replace('"', '""') + '"'


def _takes_value(name: str | None) -> bool:
    return name in FILTERS and FILTERS[name].in_query
