"""Syntax highlighting of logged Markdown, and the marks in it that an editor may hide."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

_MARKUP = ("heading", "strong", "emphasis", "raw", "bullet", "quote", "link", "markup")
_CODE = {
    "Comment": "comment",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Keyword.Type": "type",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Name.Class": "type",
    "Name.Function": "function",
    "Name.Builtin": "function",
    "Name.Decorator": "decorator",
    "Name.Tag": "property",
    "Name.Attribute": "property",
    "Name.Variable": "variable",
    "Generic.Inserted": "inserted",
    "Generic.Deleted": "deleted",
    "Generic.Heading": "heading",
    "Generic.Subheading": "heading",
}
KINDS = (*dict.fromkeys([*_MARKUP, *_CODE.values()]), "match")

_FENCE = re.compile(r"[\s>]*(?:[-*+] |\d+[.)] )?(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#.-]*)(.*)")
_WHOLE_LINE = re.compile(
    r"(?P<heading> {0,3}#{1,6} .*)|(?P<markup>[\s|:]*(?:[-*_=]{3}[\s|:*_=-]*))|(?P<quote>\s*>.*)"
)
_INLINE = re.compile(
    r"^\s*(?P<bullet>[-*+](?: \[[ xX]\])?|\d{1,9}[.)])(?= )"
    r"|(?P<raw>(?<!`)(?P<ticks>`{1,3})(?!`).{1,500}?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<strong>\*\*(?=\S).{0,500}?\S\*\*)"
    r"|(?P<emphasis>(?<![\w*])\*[^\s*][^*`]{0,300}(?<!\s)\*(?![\w*])"
    r"|(?<!\w)_[^\s_][^_`]{0,300}(?<!\s)_(?!\w))"
    r"|(?P<link>\[[^\]\[]{1,300}\](?=\())"
    r"|(?P<markup>\|)"
)
_HASHES = re.compile(r" {0,3}#+ ")
_BOLD = re.compile(r"(?<![\w/*])\*\*[^/*].*\*\*(?![\w/*])")
"""Not a glob, a power or keyword arguments."""
# Lexers are regular expressions that were not written for hostile text.
_LONGEST_LINE, _LONGEST_BLOCK = 1000, 30_000


class Paint(NamedTuple):
    line: int
    start: int
    end: int
    kind: str


class Fenced(NamedTuple):
    """Lines from the opening fence to the closing one, which is past the end if there is none."""

    opening: int
    closing: int
    language: str


def fenced_in(lines: list[str]) -> Iterator[Fenced]:
    opening, marks, language = 0, "", ""
    for number, line in enumerate(lines):
        found = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        if found and not marks:
            opening, marks, language = number, found[1], found[2]
        elif found and found[1].startswith(marks) and not (found[2] or found[3]):
            yield Fenced(opening, number, language)
            marks = ""
    if marks:
        yield Fenced(opening, len(lines), language)


@lru_cache(maxsize=2048)
def coloured(text: str, fences: bool = True) -> tuple[Paint, ...]:
    """Without `fences` for lines taken from the middle of a text, where a fence may be an end."""
    lines, done = text.split("\n"), 0
    paints: list[Paint] = []
    for opening, closing, language in fenced_in(lines) if fences else ():
        paints += _prose(lines, done, opening)
        paints.append(Paint(opening, 0, len(lines[opening]), "markup"))
        paints += code_colours(lines[opening + 1 : closing], language, opening + 1)
        paints += [Paint(closing, 0, len(line), "markup") for line in lines[closing : closing + 1]]
        done = closing + 1
    return (*paints, *_prose(lines, done, len(lines)))


@lru_cache(maxsize=2048)
def markup_in(text: str) -> tuple[tuple[int, int, int], ...]:
    """The line and span of each mark that says no more than its colour does. None is in code."""
    lines: list[str] = text.split("\n")
    for opening, closing, _ in list(fenced_in(lines)):
        lines[opening : closing + 1] = [""] * (closing + 1 - opening)
    marks = []
    for number, line in enumerate(lines):
        if hashes := _HASHES.match(line):
            marks.append((number, *hashes.span()))
        marks += [(number, *span) for span in _paired_marks(line, 0, 10 * _LONGEST_LINE)]
    return tuple(marks)


def _paired_marks(line: str, first: int, last: int) -> Iterator[tuple[int, int]]:
    for found in _INLINE.finditer(line, first, last):
        start, end = found.span()
        is_bold = (
            found["strong"] and (bold := _BOLD.match(line, start, end + 1)) and bold.end() == end
        )
        if width := 2 if is_bold else len(found["ticks"] or ""):
            yield start, start + width
            yield from _paired_marks(line, start + 2, end - 2) if is_bold else ()
            yield end - width, end


def code_colours(lines: list[str], language: str, first: int = 0) -> Iterator[Paint]:
    text = "".join(f"{line if len(line) <= _LONGEST_LINE else ''}\n" for line in lines)
    lexer = _lexer(language.lower())
    if lexer is None or len(text) > _LONGEST_BLOCK:
        yield from (Paint(at, 0, len(line), "raw") for at, line in enumerate(lines, first) if line)
        return
    line, column = first, 0
    for _, token, value in lexer.get_tokens_unprocessed(text):
        kind = _kind(token)
        for at, part in enumerate(value.split("\n")):
            line, column = (line + 1, 0) if at else (line, column)
            if kind and part.strip():
                yield Paint(line, column, column + len(part), kind)
            column += len(part)


def _prose(lines: list[str], first: int, end: int) -> Iterator[Paint]:
    for number, line in enumerate(lines[first:end], first):
        if whole := _WHOLE_LINE.fullmatch(line):
            yield Paint(number, 0, len(line), str(whole.lastgroup))
            continue
        for found in _INLINE.finditer(line, 0, 10 * _LONGEST_LINE):
            kind = str(found.lastgroup)
            if kind != "markup" or line.lstrip().startswith("|"):
                yield Paint(number, *found.span(kind), kind)


@lru_cache(maxsize=256)
def _lexer(language: str) -> Any:
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
    from pygments.util import ClassNotFound

    try:
        found = language and find_lexer_class_by_name(language)
    except ClassNotFound:
        found = find_lexer_class_for_filename(f"code.{language}")
    return found() if found else None


@lru_cache(maxsize=512)
def _kind(token: tuple[str, ...]) -> str | None:
    names = (".".join(token[:length]) for length in (2, 1))
    return next((_CODE[name] for name in names if name in _CODE), None)
