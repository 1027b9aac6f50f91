"""The line map of a view, read from its text, so that it fits whatever the editor holds.

Logged text is always indented, so every line that starts at the margin is the view's own.
"""

import re

from attrs import Factory, define

from apx_ls.log.ids import ID_PATTERN
from apx_ls.views.escape import INDENT
from apx_ls.views.hits import GAP
from apx_ls.views.page import RULE
from apx_ls.views.steps import ASIDE, MARKS
from apx_ls.views.transcript import YOU

_MESSAGE = re.compile(f"## (.*) · `({ID_PATTERN})`")
_NOTE = re.compile(r"## (.*) · `(\.apc/notes/[^`]+):(\d{1,9})`")
_SOURCE = re.compile(f"_.*from message `({ID_PATTERN})`.*_")
_STEP = tuple(opening + mark for opening in ("- ", ASIDE, "### ") for mark in MARKS.values())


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
