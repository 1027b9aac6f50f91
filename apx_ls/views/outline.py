"""From a view's text back to its messages: the line map, and the words behind a selection."""

import re

from attrs import Factory, define

from apx_ls.errors import ApxError
from apx_ls.log.ids import ID_PATTERN
from apx_ls.log.message import NO_ANSWER
from apx_ls.views.escape import INDENT, code, fence_for, visible
from apx_ls.views.highlighting import fenced_in
from apx_ls.views.hits import GAP
from apx_ls.views.page import RULE
from apx_ls.views.steps import ASIDE, MARKS
from apx_ls.views.transcript import YOU

_MESSAGE = re.compile(f"## (.*) · `({ID_PATTERN})`")
_NOTE = re.compile(r"## (.*) · `(\.apc/notes/[^`]+):(\d{1,9})`")
_SOURCE = re.compile(f"_.*from message `({ID_PATTERN})`.*_")
_STEP = tuple(opening + mark for opening in ("- ", ASIDE, "### ") for mark in MARKS.values())
Place = tuple[int, int]
"""A line, and a count of characters into it."""


@define
class Section:
    """One `##` heading, and the lines up to the next."""

    title: str
    start: int
    end: int
    """Its last line that is not blank."""
    message: str | None = None
    note: tuple[str, int] | None = None
    """A notes file, and a line in it from 0."""
    words: list[int] = Factory(list)
    """The lines that hold what was said."""
    evidence: int | None = None
    """The line that counts its actions, after which nothing is speech."""
    steps: list[int] = Factory(list)
    passages: list[range] = Factory(list)
    """Its words again, parted where steps came between them. The last is the final reply."""
    groups: list[range] = Factory(list)
    """Each heading of steps, with the lines listed under it."""
    source: str | None = None
    """The message that its note came from."""

    @property
    def is_yours(self) -> bool:
        return self.title.startswith((f"{YOU} → ", f"{YOU} · "))


def outline(lines: list[str]) -> list[Section]:
    sections: list[Section] = []
    section, speaking = None, False
    for number, line in enumerate(lines):
        if line.startswith("## "):
            sections.append(section := _section(line, number))
            speaking = False
        elif line == RULE:
            section = None
        elif section and line:
            section.end = number
            if not line.startswith(INDENT):
                _add_own_line(section, line, number)
                speaking = speaking and line == GAP
            elif section.evidence is None:
                section.words.append(number)
                start = section.passages.pop().start if speaking else number
                section.passages.append(range(start, number + 1))
                speaking = True
    for each in sections:
        # It stands where a reply would, and nobody said it.
        if each.passages and lines[each.passages[-1][0]].startswith(INDENT + NO_ANSWER):
            stand_in = each.passages.pop()
            each.words = [at for at in each.words if at not in stand_in]
    return sections


def section_at(sections: list[Section], line: int) -> Section | None:
    found = next((section for section in reversed(sections) if section.start <= line), None)
    # One blank line follows each. What comes later is the view's own.
    return found if found and line <= found.end + 1 else None


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _add_own_line(section: Section, line: str, number: int) -> None:
    if line.startswith(_STEP):
        section.steps.append(number)
    if line.startswith(("**", f"{ASIDE}**")):
        section.groups.append(range(number, number + 1))
        if section.evidence is None and line.startswith("**"):
            section.evidence = number
    elif section.groups and section.groups[-1].stop == number:
        section.groups[-1] = range(section.groups[-1].start, number + 1)
    elif section.note and (found := _SOURCE.fullmatch(line)):
        section.source = found[1]


def _section(line: str, number: int) -> Section:
    if found := _MESSAGE.fullmatch(line):
        return Section(unescaped(found[1]), number, number, message=found[2])
    if found := _NOTE.fullmatch(line):
        note = (found[2], max(int(found[3]) - 1, 0))
        return Section(unescaped(found[1]), number, number, note=note)
    return Section(unescaped(line[3:]), number, number)


def selected_words(
    lines: list[str], sections: list[Section], start: Place, end: Place
) -> tuple[Section, str]:
    """The words between two places, and their message. Raises if they cannot be a note."""
    # A selection of whole lines ends at the start of the next.
    last = end[0] - 1 if end[1] == 0 else end[0]
    touched = [s for s in sections if s.start <= last and start[0] <= s.end]
    spoken = [(s, text) for s in touched if (text := _words(lines, s, start, end)).strip()]
    if len(spoken) > 1:
        raise ApxError("The selection spans several messages. Select within one.")
    steps = (at for section in touched for at in section.steps)
    if any(start[0] <= at <= last for at in steps) or any(
        section.evidence is not None and section.evidence <= last for section in touched
    ):
        raise ApxError("The selection takes in tool output. Select only what was said.")
    if not spoken:
        raise ApxError("The selection holds nothing that was said.")
    return spoken[0]


def all_words(lines: list[str], section: Section, line: int | None = None) -> str:
    """The remark that a line lies in; else the last thing said, which is the final reply."""
    chosen = [each for each in section.passages if line in each] or section.passages[-1:]
    return _words(lines, section, (chosen[0][0], 0), (chosen[0].stop, 0)) if chosen else ""


def as_code(text: str, margin: str, language: str, place: str = "") -> str:
    """A note's body for selected code. `margin` is what stood before it on its first line."""
    text = text.rstrip() if margin.strip() else (margin + text).rstrip().lstrip("\r\n")
    fence = fence_for(text, 3)
    return f"{code(place, 400)}\n\n" * bool(place) + f"{fence}{language}\n{text}\n{fence}"


def language_at(lines: list[str], section: Section, first: int, last: int) -> str | None:
    """That of the fenced code which holds both lines, if one does."""
    for passage in (each for each in section.passages if first in each):
        for opening, closing, language in fenced_in(lines[passage.start : passage.stop]):
            if opening < first - passage.start and last - passage.start < closing:
                return language
    return None


def as_said(shown: str, body: str) -> str:
    """Shown text with its control characters back, and without a hit's ellipses."""
    said = body.replace("\r\n", "\n")
    displayed = visible(said)

    def original(text: str) -> str | None:
        if text in said:
            return text
        return said[at : at + len(text)] if (at := displayed.find(text)) >= 0 else None

    # A hit shows lines that lie apart, and cuts long ones.
    return original(shown) or "\n".join(
        original(line) or original(line.strip("…")) or line for line in shown.split("\n")
    )


def _words(lines: list[str], section: Section, start: Place, end: Place) -> str:
    if not section.words:
        return ""
    parts: list[str] = []
    for number in range(max(start[0], section.words[0]), min(end[0], section.words[-1]) + 1):
        line = lines[number]
        if line and not line.startswith(INDENT):
            del parts[-1:]  # A gap between a hit's lines leaves one of its two blank lines.
            continue
        first = max(start[1] if number == start[0] else 0, len(INDENT))
        parts.append(line[first : end[1] if number == end[0] else None])
    return "\n".join(parts)
