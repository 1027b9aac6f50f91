"""From a selection in a view back to what was said."""

from apx_ls.errors import ApxError
from apx_ls.views.escape import INDENT, code, fence_for, visible
from apx_ls.views.highlighting import fenced_in
from apx_ls.views.outline import Section

Place = tuple[int, int]
"""A line, and a count of characters into it."""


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
