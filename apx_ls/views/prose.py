"""Logged Markdown as part of a document: formatted as written, but with no power over the rest."""

import re

from markdown_it import MarkdownIt

from apx_ls.views.inert import fence_for, shown_lines

_CODE_OR_ACTIVE = re.compile(r"(\\.|(?<!`)(`+)(?!`).{1,1000}?(?<!`)\2(?!`))|<|!(?=\[)")
_ACTIVE = ("html_block", "html_inline", "image")
_HARMLESS_LINK = re.compile(r"(?i:https?:|mailto:)|[^:]*(?:/.*|:\d+(?::\d+)?)?$")
"""Any other scheme, such as `command:`, can make an editor act."""
_DEEPER = 3
"""Its headings go this many levels down, below the document's own."""


def prose(text: str) -> list[str]:
    """No HTML and no images, which would load from elsewhere. What stays unsafe is fenced."""
    lines = shown_lines(text)
    tokens = MarkdownIt("commonmark", {"html": False}).parse("\n".join(lines))
    verbatim: set[int] = set()
    for token in tokens:
        first, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            verbatim.update(range(first, end))
        elif token.type == "heading_open" and token.markup[0] == "#":
            deeper = "#" * min(len(token.markup) + _DEEPER, 6)
            lines[first] = lines[first].replace(token.markup, deeper, 1)
        elif token.type == "heading_open":
            lines[end - 1] = f"\n{lines[end - 1]}"  # Parted from its underline.
    tamed = [
        line if at in verbatim else _CODE_OR_ACTIVE.sub(lambda it: it[1] or _entity(it[0]), line)
        for at, line in enumerate(lines)
    ]
    if tokens and tokens[-1].type == "fence" and not _is_contained(tamed):
        tamed.append(tokens[-1].markup)
    if _is_contained(tamed):
        return "\n".join(tamed).split("\n")
    fence = fence_for(text, 3)
    return [fence, *shown_lines(text), fence]


def _entity(character: str) -> str:
    return "&lt;" if character == "<" else "&#33;"


def _is_contained(lines: list[str]) -> bool:
    defined: dict[str, object] = {}
    *tokens, opening, _, _ = MarkdownIt().parse("\n".join(["# -", *lines, "", "# -"]), defined)
    inside = [each for token in tokens[3:] for each in (token, *(token.children or ()))]
    return (
        (opening.tag, opening.level) == ("h1", 0)
        and len(tokens) >= 3
        and not defined
        and all(_HARMLESS_LINK.match(str(each.attrs.get("href", ""))) for each in inside)
        and not any(each.type in _ACTIVE or each.tag in ("h1", "h2", "h3") for each in inside)
    )
