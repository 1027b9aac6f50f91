"""Whatever the index and the byte filter rule out, a plain scan rules out too."""

import json
import re
import shutil
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from apx_ls.apc.project import open_project
from apx_ls.db import loader
from apx_ls.db.find import find
from apx_ls.db.patterns import Pattern
from apx_ls.db.query import Query, as_one_term, parse_pattern, parse_query
from apx_ls.db.text import fold, tool_text
from apx_ls.errors import BadArgument
from apx_ls.log.project_log import Log
from support.database import in_each_state
from support.rows import append, day_file, line, row

TEXT = st.text('abAB éÉßİıﬁΣς\u0301购物한"\\/%*:(（\xa0\n\0\u2028\uffff😋1', max_size=12) | st.text(
    max_size=12
)
ROWS = st.lists(st.tuples(st.integers(1, 3), TEXT, TEXT, st.booleans()), min_size=1, max_size=12)


def holds(message, query):
    text = fold(tool_text(message) if query.in_tools else message.said)
    return all(term in text for term in query.terms)


def test_indexed_search_equals_a_plain_scan(inside):
    log = Log(open_project(inside.project))

    @given(ROWS, st.data())
    def check(rows, data):
        shutil.rmtree(log.store.folder, ignore_errors=True)
        for day, body, result, escaped in rows:
            stored = row(body, f"2026-09-0{day}T09:00:00Z", trace=[{"tool": "t", "result": result}])
            with day_file(inside, stored["ts"][:10]).open("ab") as file:
                file.write(json.dumps(stored, ensure_ascii=escaped).encode() + b"\n")
        everything = list(find(log, Query()))
        assert len(everything) == len(rows)
        parts = [data.draw(st.sampled_from(rows))[at] for at in (1, 1, 2)]
        cuts = [
            text[data.draw(st.integers(0, 4)) :][: data.draw(st.integers(1, 5))] for text in parts
        ]
        texts = [*cuts, as_one_term(cuts[0]), f"in:tools {cuts[2]}", data.draw(TEXT)]
        texts += [as_one_term(parts[0] or "a")]
        for _ in in_each_state(log.store):
            for query in map(parse_query, texts):
                wanted = [message.as_json() for message in everything if holds(message, query)]
                assert [message.as_json() for message in find(log, query)] == wanted

    check()


LETTERS = "abcAB éÉſKς购物"
MARKS = r"""| | | . * + ? ^ $ {0} {2} {0,2} {,2} (?i) (?-i) (?s) [ab] [^]a] [|(] [[:alpha:]]
\b \w \x61 \141 \pL \n \. \Qa|\E"""
SYNTAX = st.sampled_from(MARKS.split())


def patterns_from(texts):
    """Pieces of the texts, so that many match, joined by any syntax."""
    places = st.tuples(st.sampled_from(texts), st.integers(0, 6), st.integers(1, 5))
    piece = places.map(lambda at: re.sub(r"[\n\r]", r"\\s", at[0][at[1] :][: at[2]]))
    opening = st.sampled_from(["(", "(?:", "(?i:"])

    def grown(inner):
        joined = st.lists(inner | SYNTAX, max_size=4).map("".join)
        choice = st.lists(inner, min_size=2, max_size=3).map("|".join)
        return joined | st.tuples(opening, choice | joined, st.just(")")).map("".join)

    return st.recursive(piece | piece.map(str.swapcase), grown, max_leaves=6)


def test_a_pattern_finds_the_same_by_the_index_as_by_itself(inside):
    log = Log(open_project(inside.project))

    @given(st.lists(st.text(LETTERS + "\r\n", min_size=6), min_size=2, max_size=6), st.data())
    def check(texts, data):
        shutil.rmtree(log.store.folder, ignore_errors=True)
        for at, text in enumerate(texts):
            trace = [{"tool": "t", "result": texts[at - 1]}]
            append(inside, row(text, f"2026-09-0{at + 1}T09:00:00Z", trace=trace))
        everything = list(find(log, Query()))
        cases = []
        for text in data.draw(
            st.lists(patterns_from(texts).map(str.lstrip), min_size=8, max_size=8)
        ):
            with suppress(BadArgument):
                alone = Pattern(text)
                said = [each.id for each in everything if alone.is_in(each.said)]
                done = [each.id for each in everything if alone.is_in(tool_text(each))]
                cases += [(parse_pattern(text), said), (parse_pattern(f"in:tools {text}"), done)]
        for _ in in_each_state(log.store):
            for query, wanted in cases:
                assert [message.id for message in find(log, query)] == wanted

    check()


@given(TEXT, TEXT.filter(str.strip), TEXT)
def test_a_phrase_is_found_wherever_it_stands(before, phrase, after):
    terms = parse_query(as_one_term(phrase)).terms
    assert all(term in fold(before + phrase + after) for term in terms)


def test_words_of_tools_are_found_across_marks_and_repeats(inside):
    result = "if (a:b) {\n\tcall(x, y)\n\tcall(y, x) => 购物（车）\n}"
    append(inside, row("", "2026-09-01T09:00:00Z", trace=[{"tool": "t", "result": result}]))
    log = Log(open_project(inside.project))
    loader.update(log.store, lambda size: None, wait=5)
    for size in (1, 2, 3, 5, 9):
        for at in range(len(result)):
            assert list(find(log, parse_query(f"in:tools {as_one_term(result[at:][:size])}")))
    assert list(find(log, parse_query("in:tools a:b) call")))
    assert not list(find(log, parse_query("in:tools call(x,y)")))


def test_a_large_index_finds_phrases_by_their_rarer_trigrams(inside):
    common = [row(f"with this that wit {at}", "2026-09-20T10:00:00Z") for at in range(50_000)]
    day_file(inside, "2026-09-20").write_bytes(b"".join(map(line, common)))
    append(inside, row("that with this"), row("THÁT WITH THIS quokka"))
    inside.run("index")
    log = Log(open_project(inside.project))
    for text, count in {'"that with this"': 2, '"this quokka" with': 1, '"wit 4999"': 11}.items():
        assert len(list(find(log, parse_query(text)))) == count
