"""A title for a conversation that nobody named: its first words that tell it apart."""

import re

from apx_ls.secrets.scanning import shortened

# An opening such as "Implement the following plan:" says less than the document's own heading.
_LEAD_IN = re.compile(r"\A\s*[^\n]{0,80}:\s*\n(?:#+ +(?:Plan: +)?|(?<=following plan:\n\n))(?=\S)")
WIDTH = 100


def title_from(text: str) -> str:
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :].partition("\n")[0]
    return shortened(" ".join(text.split(maxsplit=WIDTH)[:WIDTH]), WIDTH)


def plan_named(text: str) -> str:
    """The heading of the plan that a text is, or that it asks to carry out. Else empty."""
    if text.startswith("# "):
        text = f"Plan:\n{text}"
    return title_from(text) if _LEAD_IN.match(text) else ""


def told_apart(title: str, by: str) -> str:
    """Both parts stay in sight in a narrow list."""
    return shortened(f"{shortened(title, WIDTH // 3)} · {by}", WIDTH) if by else title
