"""What recall found: the notes, then the passage of each turn that matched."""

import re

from apx_ls.db.query import parse_query
from apx_ls.db.text import fold
from apx_ls.log.message import Message
from apx_ls.recall.code_status import WORDING
from apx_ls.recall.ranking import terms_of
from apx_ls.recall.search import Coverage, Recalled
from apx_ls.views.escape import code, counted, indented, label, one_line, shown_lines
from apx_ls.views.hits import GAP, matches_in
from apx_ls.views.labels import Labels
from apx_ls.views.notes import note_lines
from apx_ls.views.page import PERHAPS_REWOUND, Offer, Page
from apx_ls.views.transcript import heading

_SENTENCES = re.compile(r"\n|(?<=[.?!])\s+(?=[A-Z])")


def recalled_page(question: str, found: Recalled, coverage: Coverage, labels: Labels) -> Page:
    page = Page(f"recall {question}", [f"# Recall {code(question)}", ""], found.messages)
    counts = [(len(found.notes), "note"), (len(found.messages), "turn")]
    if listed := " and ".join(counted(count, noun) for count, noun in counts if count):
        how = "words and meaning" if coverage.model else "words"
        page.lines += [f"_{listed}, best first, by {how}._", ""]
    else:
        page.lines += ["_Nothing in the notes or the log bears on that._", ""]
    if notice := notice_of(coverage):
        page.lines += [f"_{label(notice, 500)}_", ""]
    elif not (coverage.model or listed):
        offer = Offer("Set up recall by meaning", {}, "apx.setupMeaning")
        page.offer(
            "Recall by meaning (`setup meaning`) finds what was said in other words too.", offer
        )
    page.focus = len(page.lines) if listed else 0
    page.lines += [line for note in found.notes for line in note_lines(note)]
    for message in found.messages:
        page.starts.append(len(page.lines))
        page.lines += [heading(message, labels), "", *_passage_lines(message)]
        if message.is_perhaps_rewound:
            page.lines += [f"_{PERHAPS_REWOUND}_", ""]
        if status := message.meta.get("code"):
            page.lines += [f"_In this checkout, {WORDING[status]}._", ""]
    page.query = words_to_mark(question)
    page.matches = matches_in(page.lines, parse_query(page.query))
    return page


def words_to_mark(question: str) -> str:
    """As a search's query. A short stem would light up inside other words."""
    stems = (term.stem for term in terms_of(question))
    return " ".join(stem for stem in stems if len(stem) > 3 or not stem.isascii())


def notice_of(coverage: Coverage) -> str | None:
    """Why meaning had less of a part than the user set it up for."""
    if coverage.days_behind:
        days = counted(coverage.days_behind, "day")
        return f"Ranked partly by words alone: {days} of the log are still to be embedded."
    return coverage.fault


def excerpts(question: str, messages: list[Message]) -> list[str]:
    """Each passage on one line, from the sentence that has most of the question's words."""
    terms = terms_of(question)
    lines = []
    for message in messages:
        parts = _SENTENCES.split(message.meta["passage"].replace("**", ""))
        held = [sum(term.count(fold(part)) >= 1 for term in terms) for part in parts]
        lines.append(one_line(" ".join(parts[held.index(max(held)) :]).lstrip("#>-| "), 120))
    return lines


def _passage_lines(message: Message) -> list[str]:
    passage, said = message.meta["passage"], message.said.strip()
    before = [] if said.startswith(passage) else [GAP, ""]
    after = [] if said.endswith(passage) else [GAP, ""]
    return [*before, *indented(shown_lines(passage)), "", *after]
