"""Regular expressions, matched by RE2 in a time that grows only in step with the text."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import re2

from apx_ls.cancelling import stop_if_cancelled
from apx_ls.db.text import fold, indexable
from apx_ls.errors import BadArgument

_MOST_INSTRUCTIONS = 20_000
_MOST_SPANS = 50
_MOST_CLAUSES = 8
_MOST_ALTERNATIVES = 64
_LACKING = re.compile(r"\(\?<?[=!]|\\[1-9]")

Clauses = list[list[str]]
"""A match holds at least one text of each list."""

_DEEPEST = 100
_TOKEN = re.compile(
    r"""(?P<flags>\(\?[-a-zA-Z]*\))
    | (?P<open>\((?:\?(?:P?<[^>]*>|[-a-zA-Z]*:))?)
    | (?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})\??)
    | (?P<other>
        \[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]
        | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\\d+ | \\[a-zA-Z] | \\?[\x00-\x1f] | [.^$|)]
    )
    | \\?(?P<plain>.)""",
    re.VERBOSE | re.DOTALL,
)


class Pattern:
    """Made for one search, whose time it keeps. Raises BadArgument, naming the fault."""

    def __init__(self, text: str, most_seconds: float = 10) -> None:
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        try:
            re2.compile(text.encode(), options)  # Alone first, so that a fault quotes only it.
            self._compiled = re2.compile(f"(?m){text}".encode(), options)
        except re2.error as error:
            fault = error.args[0].decode(errors="replace")
            hint = ". There is no lookaround or backreference" if _LACKING.search(fault) else ""
            raise BadArgument("query", f"is no regular expression: {fault:.200}{hint}") from None
        if self._compiled.programsize > _MOST_INSTRUCTIONS:
            raise BadArgument("query", "is too large a pattern; lower its counted repeats")
        self._seconds, self._most = 0.0, most_seconds
        clauses = [list(map(fold, clause)) for clause in required_by(text)]
        self.terms = tuple(filter(None, (clause[0] for clause in clauses if len(clause) == 1)))
        """Folded texts that every match holds."""
        choices = [clause for clause in clauses if 1 < len(clause) <= _MOST_ALTERNATIVES]
        self.trigrams = [group for each in choices[:_MOST_CLAUSES] for group in _trigrams(each)]
        """A match holds at least one of each list."""

    def is_in(self, text: str) -> bool:
        with self._timed():
            return self._compiled.search(_encoded(text.replace("\r\n", "\n"))) is not None

    def spans_in(self, line: str) -> list[tuple[int, int]]:
        """The first matches that are not empty, in characters."""
        data = _encoded(line.removesuffix("\r"))
        with self._timed():
            spans = [found.span() for found in islice(self._compiled.finditer(data), _MOST_SPANS)]

        def column(offset: int) -> int:
            return len(data[:offset].decode(errors="ignore"))

        return [(column(start), column(end)) for start, end in spans if end > start]

    @contextmanager
    def _timed(self) -> Iterator[None]:
        stop_if_cancelled()
        if self._seconds > self._most:
            raise BadArgument(
                "query", f"took over {self._most} s to match; add plain text to it, or a filter"
            )
        start = time.thread_time()
        yield
        self._seconds += time.thread_time() - start


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _trigrams(texts: list[str]) -> list[list[str]]:
    """For a choice of texts: one of their first trigrams, one of their second, and so on."""
    if min(map(len, texts)) < 3:
        return []
    places = range(min(max(map(len, texts)) - 2, 8))
    return [[indexable(text[at % (len(text) - 2) :][:3]) for text in texts] for at in places]


def required_by(pattern: str) -> Clauses:
    """The plain text that every match of a valid pattern must hold. In doubt, it is none."""
    if "\\Q" in pattern or pattern.count("(") > _DEEPEST:
        return []
    return _alternatives(token for token in _TOKEN.finditer(pattern) if not token["flags"])


def _alternatives(tokens: Iterator[re.Match[str]]) -> Clauses:
    """Reads to the end of the group."""
    branches: list[list[str | Clauses]] = [[]]
    for token in tokens:
        parts = branches[-1]
        if token[0] == ")":
            break
        if token[0] == "|":
            branches.append([])
        elif token["open"]:
            parts.append(_alternatives(tokens))
        elif token["repeat"]:
            if token[0].startswith(("*", "?", "{0")):
                parts[-1:] = [[]]
            elif parts and isinstance(parts[-1], str):  # What follows is not next to the first.
                parts[-1] = [[parts[-1]]]
        else:
            parts.append(token["plain"] or [])
    first, *others = each = list(map(_joined, branches))
    if not others or not all(each):
        return [] if others else first
    return [[text for clauses in each for text in max(clauses, key=_shortest)]]


def _joined(parts: list[str | Clauses]) -> Clauses:
    clauses, run = [], ""
    for part in [*parts, []]:
        if isinstance(part, str):
            run += part
        else:
            clauses += [[run]] * bool(run) + part
            run = ""
    return clauses


def _shortest(texts: list[str]) -> int:
    return min(map(len, texts))
