"""Regular expressions: what they match, what the index is asked for, and what is refused."""

import pytest

from apx_ls.db.patterns import Pattern, required_by
from apx_ls.errors import BadArgument
from support.client import ResponseError
from support.rows import append, bodies, row


@pytest.mark.parametrize(
    ("pattern", "required"),
    [
        (r"ECONN\w+ on port \d+", [["ECONN"], [" on port "]]),
        (r"colou?r\.py", [["colo"], ["r.py"]]),
        (r"ab+c{2}d{0,3}e", [["a"], ["b"], ["c"], ["e"]]),
        (r"(?i)(?P<what>cart|the basket) (total)?", [["cart", "the basket"], [" "]]),
        (r"cart|\d+", []),
        (r"[]|)[:alpha:]\]]x\x41\p{Greek}\pLy", [["x"], ["y"]]),
        (r"a\Q|\Eb", []),
    ],
)
def test_the_text_that_a_match_must_hold(pattern, required):
    assert required_by(pattern) == required


def test_a_pattern_takes_filters_and_shows_where_it_matched(sandbox, server):
    refused = "First line.\r\nECONNREFUSED  on port 5432\r\nLast line."
    append(
        sandbox,
        row(refused, author="codex"),
        row("econnreset on port 80", "2026-09-21T10:00:00Z"),
        row("ran it", "2026-09-21T11:00:00Z", trace=[{"tool": "sh", "result": "exit 137"}]),
        row("a" * 100_000 + "!", "2026-09-21T12:00:00Z", interim=['said "on the way"']),
    )

    def found(query):
        return bodies(server.command("apx.search", query=query, regex=True)["messages"])

    assert found(r"ECONN\w+ +on port \d+$") == ["econnreset on port 80", refused]
    assert found(r"^(?-i)ECONN") == found(r"agent:codex \bon port") == [refused]
    assert found(r"D  on since:2026-09-01") == [refused]
    assert found(r"in:tools exit 1[0-9]{2}") == ["ran it"]
    assert len(found(r'"on (the|a) way"')) == 1
    assert found(r"(a+)+$") == found(r"(a|aa)*b") == []
    hit = server.command("apx.search", query=r"\d{4}", regex=True)
    assert hit["excerpts"] == ["ECONNREFUSED on port 5432"]
    assert server.command("apx.search", query="", limit=1)["excerpts"][0].startswith("aaa")
    assert hit["ranges"][0]["start"]["character"] == len("    ECONNREFUSED  on port ")
    assert bodies(sandbox.json("messages", "search", "--regex", r"port \d{4}")) == [refused]
    for pattern, fault in [
        ("total(", r"missing \): total\("),
        ("a(?=b)", "no lookaround"),
        (r"(a)\1", "no lookaround or backreference"),
        ("a{2000}", "invalid repetition size"),
        (r"\pL{100}", "too large"),
    ]:
        with pytest.raises(ResponseError, match=fault):
            found(pattern)


def test_a_search_that_spends_too_long_matching_is_stopped():
    pattern = Pattern(r"[ab]*a.{900}x", most_seconds=0.001)
    with pytest.raises(BadArgument, match="add plain text"):
        for _ in range(1000):
            pattern.is_in("ab" * 5000)
