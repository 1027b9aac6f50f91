"""Where a query's words stand in a view's lines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from apx_ls.db.query import Query
from apx_ls.db.text import fold, fold_character
from apx_ls.views.escape import INDENT
from apx_ls.views.page import Match

_MOST = 5000


def spans_in(line: str, query: Query) -> list[tuple[int, int]]:
    """In order, and apart from each other. A phrase of several lines is found by its first."""
    if query.pattern:
        return query.pattern.spans_in(line)
    folded = fold(line)
    heads = [head for head in _heads(query.terms) if head in folded]
    if not heads:
        return []
    found = sorted((at, at + len(head)) for head in heads for at in _places(head, folded))
    if len(folded) != len(line):
        ends = list(accumulate(map(len, map(fold_character, line))))
        found = [(bisect_right(ends, at), bisect_right(ends, end - 1) + 1) for at, end in found]
    spans: list[tuple[int, int]] = []
    for start, end in found:
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans


def lines_worth_reading(text: str, query: Query) -> Iterator[tuple[int, str]]:
    """With their numbers. A long reply has hundreds that cannot match."""
    lines = enumerate(text.split("\n"))
    if query.pattern:
        return lines
    heads = _heads(query.terms)
    folded = fold(text).split("\n")
    return (pair for pair in lines if any(map(folded[pair[0]].__contains__, heads)))


def matches_in(
    lines: list[str], query: Query, first: int = 0, end: int | None = None
) -> list[Match]:
    """In logged text: what was said or, with `in:tools`, the lines of steps too."""
    openings = (INDENT, "- ", "  - ", "> ") if query.in_tools else (INDENT,)
    matches: list[Match] = []
    for number, line in enumerate(lines[first:end], first):
        if line.startswith(openings) and len(matches) < _MOST:
            margin = len(INDENT) if line.startswith(INDENT) else line.index(" ", 1) + 1
            spans = spans_in(line[margin:], query)[:_MOST]
            matches += [Match(number, start + margin, stop + margin) for start, stop in spans]
    return matches


def best_line(lines: list[str], matches: list[Match]) -> int:
    """The first of those with the most different words found."""
    words = defaultdict(set)
    for line, start, end in matches:
        words[line].add(fold(lines[line][start:end]))
    return max(words, key=lambda line: len(words[line]))


@lru_cache(maxsize=16)
def _heads(terms: tuple[str, ...]) -> list[str]:
    return [head for term in terms if (head := term.strip("\n").partition("\n")[0])]


def _places(word: str, text: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + len(word))
