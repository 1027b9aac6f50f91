"""Queries: any text is one, and the index finds what reading every message finds."""

from contextlib import suppress

from apx_ls.commands.arguments import MAX_QUERY
from apx_ls.db.find import find, newest
from apx_ls.db.query import as_one_term, parse_pattern, parse_query
from apx_ls.db.text import fold, tool_text
from apx_ls.errors import BadArgument
from fuzzing import rows
from fuzzing.stage import Stage
from support.rows import line, row

_ODD = 'İstanbul Straße ﬁn ΟΔΟΣ 日本語 😀 e\u0301 a\0b \uffff "said" NEAR(x*) AND ^y\n100% \\ /'


def seeds(stage: Stage) -> list[bytes]:
    stored = [each for conversation in rows.conversations() for each in conversation]
    stored.append(row(_ODD, trace=[{"tool": "Read", "result": _ODD, "reads": ["a b/İ.py"]}]))
    rows.write(stage, b"".join(map(line, stored)))
    stage.index()
    queries = [
        *('cafe "the total" “tests pass” """said"""', "in:tools 1 failed", "is:failed is:unbacked"),
        *('channel:a2a agent:"builder"', "tool:bash file:./cart.py", 'file:"a b/i.py"', "日本"),
        *("since:3d until:today", "since:2026-09-21T09:00+02:00 until:2026-09-22", *_ODD.split()),
    ]
    return [query.encode() for query in queries]


def check(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")[:MAX_QUERY]
    term = as_one_term(text)
    quoted_by_user = term.endswith('"') and text.endswith(term.partition(":")[2] or term)
    assert quoted_by_user or len(parse_query(term).terms) <= 1, "not one term"
    queries = [parse_query(text)]
    with suppress(BadArgument):
        queries.append(parse_pattern(text))
    for query in queries:
        newest(stage.log, query, 2)


def follow(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")[:MAX_QUERY]
    query = parse_query(text)
    found = [message["id"] for message in stage.run("search", query=text)["messages"]]
    try:
        stage.assert_indexed()
    finally:
        stage.index()
    # With the filters alone, the trigrams of the words rule nothing out.
    texts = {
        m.id: tool_text(m) if query.in_tools else m.said
        for m in find(stage.log, query._replace(terms=()))
    }
    assert found == [
        name for name in texts if all(term in fold(texts[name]) for term in query.terms)
    ]
