"""Search results: where a query's words are in a view, and each hit with its matching lines."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from apx_ls.db.hints import Hint
from apx_ls.db.query import Query
from apx_ls.db.text import fold, fold_character, whole_word
from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message
from apx_ls.views.escape import INDENT, code, counted, indented, label, one_line, shown_lines
from apx_ls.views.labels import Labels
from apx_ls.views.page import RULE, Match, Offer, Page
from apx_ls.views.steps import action_group, group_heading, plain, step_line
from apx_ls.views.transcript import heading, remarks

GAP = "_…_"
_MOST = 5000
_MOST_LINES = 3
_WIDTH = 400
_NEXT_HITS = 200


def spans_in(line: str, query: Query) -> list[tuple[int, int]]:
    """In order, and apart from each other. A phrase of several lines is found by its first."""
    if query.pattern:
        return query.pattern.spans_in(line)
    folded = fold(line)
    heads = [head for head in _heads(query.terms) if head in folded]
    if not heads:
        return []
    found = sorted((at, at + len(head)) for head in heads for at in _places(head, folded, query))
    if len(folded) != len(line):
        ends = list(accumulate(map(len, map(fold_character, line))))
        found = [(bisect_right(ends, at), bisect_right(ends, end - 1) + 1) for at, end in found]
    spans: list[tuple[int, int]] = []
    for start, end in found:
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans


def _lines_worth_reading(text: str, query: Query) -> Iterator[tuple[int, str]]:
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


def _places(word: str, text: str, query: Query) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        if word not in query.words or whole_word(word).match(text, at):
            yield at
        at = text.find(word, at + len(word))


def hits_page(
    text: str,
    query: Query,
    hits: list[Message],
    *,
    more: bool,
    facts: bool,
    hints: Sequence[Hint],
    project: str,
    labels: Labels,
    continued: bool,
    unfinished: bool,
) -> Page:
    """`hints` say what would find something. `continued` is for a page after the first."""
    title = " · ".join(filter(None, [f"# Search {code(text)}".rstrip(), label(project)]))
    page = Page(f"search {text}", [title, ""], hits, query=text)
    if continued:
        page.offer("Newer hits come before these.", Offer("Show the newest", {"cursor": None}))
    if unfinished:
        so_far = f"{counted(len(hits), 'hit')} so far: older days are still being searched."
        page.offer(so_far, Offer("Show all hits", {"early": None}))
        page.focus = len(page.lines)
    elif hits:
        shown = counted(len(hits), "hit")
        shown = f"The newest {shown}" if more and not continued else shown
        page.lines += [f"_{shown}. Each leads to its conversation._", ""]
        page.focus = len(page.lines)
    else:
        page.lines += ["_No hits._", ""]
    for why, subject, nearby, scope in hints:
        offer = Offer(
            f"Search {'all projects ' * bool(scope)}for {one_line(nearby, 60) or 'everything'}",
            {"query": nearby, "scope": scope or query.scope},
            "apx.search",
        )
        page.offer(why.format(code(subject)), offer)
    judged = facts and bool(query.values("is:unbacked"))  # The rules cost more than a search.
    for message in hits:
        page.starts.append(len(page.lines))
        page.lines += [heading(message, labels, judged), "", *_hit_lines(message, query, facts)]
    page.matches = matches_in(page.lines, query)
    if more:
        page.lines += [RULE, ""]
        older = Offer("Show more hits", {"limit": len(hits) + _NEXT_HITS})
        page.offer("There are older hits.", older)
    return page


def excerpt(message: Message, query: Query) -> str:
    """One line that shows the match."""
    width = 120
    text = plain("\n".join(strings_in(message.trace))) if query.in_tools else _said(message, query)
    found = _matching_lines(text, query, width, most=1)
    line = found[0][1].strip() if found else ""
    # A picker cuts a row's end off, so the match stays in the first half.
    if (spans := spans_in(line, query)) and (at := spans[0][0]) > width // 2:
        line = "…" + line[at - width // 4 :]
    return one_line(line, width + 2)


def matching_steps(message: Message, query: Query) -> dict[int, str]:
    """The text of the first steps that hold one of the query's words, by their place."""
    found: dict[int, str] = {}
    for at, step in enumerate(message.trace or ()):
        text = plain("\n".join(strings_in([step["tool"], step["args"], step["result"]])))
        if spans_in(text, query):
            found[at] = text
            if len(found) == 6:
                break
    return found


def _said(message: Message, query: Query) -> str:
    """With no word to look for, the final reply says more than a remark on the way."""
    return message.said if query.terms or query.pattern else message.body or message.said


def _hit_lines(message: Message, query: Query, facts: bool) -> list[str]:
    lines: list[str] = []
    previous = None
    wanted = Query() if query.in_tools else query
    for number, line in _matching_lines(_said(message, wanted), wanted):
        if previous is not None and number > previous + 1:
            lines += ["", GAP, ""]
        lines += indented(shown_lines(line))
        previous = number
    lines += [""] * bool(lines)
    for remark in remarks(message):
        lines += [f"_{remark}_", ""]
    if not message.step_count:
        return lines
    if query.in_tools and (steps := matching_steps(message, query)):
        lines.append(group_heading(message, facts))
        for at, text in steps.items():
            lines.append(f"- {step_line((message.trace or [])[at])}")
            found = _matching_lines(text, query, 140)
            lines += [f"  - {code(line, 150)}" for _, line in found if line.strip()]
        return [*lines, ""]
    if query.in_tools or any(map(query.values, ("tool", "file", "is:failed", "is:unbacked"))):
        return [*lines, *action_group(message, facts), ""]
    return [*lines, group_heading(message, facts), ""]


def _matching_lines(
    text: str, query: Query, width: int = _WIDTH, most: int = _MOST_LINES
) -> list[tuple[int, str]]:
    """The first few lines with a match in them, by number; the opening lines if there is none."""
    text = text.strip("\r\n")
    found: list[tuple[int, str]] = []
    for number, line in _lines_worth_reading(text, query):
        if spans := spans_in(line, query):
            found.append((number, _window(line.removesuffix("\r"), spans[0][0], width)))
            if len(found) == most:
                break
    if found or not text:
        return found
    opening = "\n".join(text.split("\n", most)[:most]).rstrip().split("\n")
    return [(at, _window(line.removesuffix("\r"), 0, width)) for at, line in enumerate(opening)]


def _window(line: str, at: int, width: int) -> str:
    if len(line) <= width:
        return line
    start = max(0, min(at - width // 4, len(line) - width))
    return "…" * (start > 0) + line[start : start + width] + "…" * (start + width < len(line))
