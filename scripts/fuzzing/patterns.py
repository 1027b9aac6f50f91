"""Regular expressions: any text that one matches holds what the index is asked for."""

import re
from random import Random

from apx_ls.db.patterns import Pattern
from apx_ls.db.text import fold, indexable
from apx_ls.errors import BadArgument
from fuzzing.stage import Stage

_SIGNS = re.compile(r"[\\()\[\]{}?*+|^$]")


def seeds(stage: Stage) -> list[bytes]:
    patterns = [
        *(r"ECONN\w+ on (port|host) \d{1,3}", r"(?i)^ab(?:cd|efg)*hij?k+?$", r"a\.b[]c-e]fgh{0,2}"),
        *(r"(?P<n>abc){2}\x41\pL\p{Greek}de", r"Straße|İst\Qa.b\E", r"[[:alpha:]]xyz\b(?s).é\101"),
    ]
    return [pattern.encode() for pattern in patterns]


def check(stage: Stage, data: bytes) -> None:
    text = data[:80].decode(errors="replace")
    try:
        pattern = Pattern(text)
    except BadArgument:
        return
    chance = Random(data)
    # A match is likeliest among pieces of the pattern itself.
    for source in (text, _SIGNS.sub("", text)) * 6:
        rate = chance.random() / 2
        tried = "".join(
            c * chance.choice((0, 0, 2)) if chance.random() < rate else c for c in source
        )
        if pattern.is_in(tried):
            folded = fold(tried)
            assert all(term in folded for term in pattern.terms), f"a term is not in {tried!r}"
            held = (any(each in indexable(folded) for each in group) for group in pattern.trigrams)
            assert all(held), f"no trigram is in {tried!r}"
            assert all(start <= end <= len(tried) for start, end in pattern.spans_in(tried))
