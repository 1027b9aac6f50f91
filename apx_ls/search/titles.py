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


def told_apart(title: str, by: str) -> str:
    """Both parts stay in sight in a narrow list."""
    return shortened(f"{shortened(title, WIDTH // 3)} · {by}", WIDTH) if by else title
