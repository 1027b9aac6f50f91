"""A query as SQL: the conditions that decide, and the full-text searches that only narrow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from apx_ls.db.database import Database, as_json
from apx_ls.db.filters import FILTERS
from apx_ls.db.query import Query
from apx_ls.db.rows import key_of, stored_key
from apx_ls.db.text import MASKED, indexable, tool_words

SAID = "coalesce(folded, lower(body))"
_MOST_TRIGRAMS = 64
_MOST_COMPLETIONS = 500
_FEW = 100
_LARGE = 50_000
_ENOUGH_TRIGRAMS = 5


class Sql(NamedTuple):
    text: str
    values: Sequence[Any] = ()


def conditions(query: Query, first: list[Sql]) -> Sql:
    """On a row of `messages`. Tools' text, patterns and filters' tests are left to the caller."""
    parts = list(first)
    for name, value in query.filters:
        if (each := FILTERS[name]).sql:
            parts.append(Sql(f"({each.sql})", [value] * each.sql.count("?")))
        elif len(keys := [stored_key(name, key) for key in each.wants(value)]) == 1:
            parts.append(Sql("instr(keys, ?)", keys))
        else:
            any_of = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(keys, value))"
            parts.append(Sql(any_of, [as_json(keys)]))
    if query.in_tools:
        parts.append(Sql("outcome IS NOT NULL"))
    else:
        parts += [Sql(f"instr({SAID}, ?)", [term]) for term in dict.fromkeys(query.terms)]
    return _all(parts)


def _all(parts: list[Sql]) -> Sql:
    """In halves, since SQLite refuses a chain of a thousand."""
    if len(parts) == 1:
        return parts[0]
    one, other = _all(parts[: len(parts) // 2]), _all(parts[len(parts) // 2 :])
    return Sql(f"({one.text} AND {other.text})", [*one.values, *other.values])


def full_text(db: Database, query: Query) -> list[Sql | None]:
    """Where the candidates are: each a table and a condition on it, or None for all messages."""
    choices = query.pattern.trigrams if query.pattern else []
    if query.mask and any(sign in str(choices) for sign in (MASKED, "…", ".")):
        choices = []  # One branch could match a secret in the index, and another the mask's sign.
    if query.in_tools:
        words = tuple(tool_words(indexable(" ".join(query.terms))).split())
        whole = [each for each in choices if all(tool_words(t).split() == [t] for t in each)]
        found = expression(db, "tools", _telling(db, "tools", words), whole)
        if found != "":
            indexed = [Sql("tools tools MATCH ?", [found])] if found else []
            return [*indexed, Sql("unindexed 1")]
        query, choices = query._replace(terms=()), []
    found = expression(db, "speech", _telling(db, "speech", query.terms), keys_of(query) + choices)
    return [] if found is None else [Sql("speech speech MATCH ?", [found]) if found else None]


def keys_of(query: Query) -> list[list[str]]:
    """A match has at least one trigram of each list."""
    keyed = ((name, value) for name, value in query.filters if FILTERS[name].keys)
    groups = ([key_of(name, key) for key in FILTERS[name].wants(value)] for name, value in keyed)
    return list(filter(None, groups))


def expression(
    db: Database, table: str, terms: Sequence[str], groups: list[list[str]]
) -> str | None:
    """The FTS5 query that every match satisfies: empty for all, None for nothing."""
    terms = tuple(map(indexable, terms))
    trigrams = sorted({term[at : at + 3] for term in terms for at in range(len(term) - 2)})
    groups = groups + [[gram] for gram in trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1]]
    # A single Latin letter is in nearly every message, and has thousands of completions.
    short = [term for term in terms if len(term) == 2 or not term.isascii()]
    for term in [] if trigrams else short[:4]:
        sql = f"SELECT term FROM {table}_terms WHERE term BETWEEN ? AND ? LIMIT {_MOST_COMPLETIONS}"
        completions = [each for (each,) in db.execute(sql, [term, term + "\U0010ffff" * 2])]
        if not completions:
            return None
        if len(completions) < _MOST_COMPLETIONS:
            groups.append(completions)
    return " AND ".join(f"({' OR '.join(map(_quoted, group))})" for group in groups)


def _telling(db: Database, table: str, terms: Sequence[str]) -> Sequence[str]:
    """In a large index, common trigrams cost more to list than they rule out."""
    if not 0 < len(terms) <= 4 or sum(map(len, terms)) <= _ENOUGH_TRIGRAMS + 4:
        return terms
    if db.execute("SELECT total(used) FROM files").fetchone()[0] < _LARGE:
        return terms
    sql = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT 1 OFFSET {_FEW}"

    def rarity(trigram: str) -> float:
        """How far into the log its first few entries reach."""
        return float((db.execute(sql, [_quoted(trigram)]).fetchone() or ["inf"])[0])

    chosen = []
    for term in map(indexable, terms):
        places = range(min(len(term) - 2, _MOST_TRIGRAMS))
        kept: list[int] = []
        for at in sorted(places, key=lambda at: rarity(term[at : at + 3]), reverse=True):
            # Neighbours mostly occur together.
            if len(kept) < _ENOUGH_TRIGRAMS and at - 1 not in kept and at + 1 not in kept:
                kept.append(at)
        chosen += [term[at : at + 3] for at in kept]
    return chosen or terms


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
