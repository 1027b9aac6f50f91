"""Aider's chat history as Markdown: who wrote each part of it, and the edits in a reply."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from apx_ls.capture.readers.diffs import edits_of, hunks_in
from apx_ls.ledger.steps import Edit

Voice = Literal["start", "person", "aider", "model"]

_START = "# aider chat started at "
_FENCED = r"^(?P<fence>`{3,})\w*\n(?P<body>.*?)^(?P=fence)$"
_BLOCK = re.compile(
    r"^<{5,9} SEARCH>? *\n(.*?)^={5,9} *\n(.*?)^>{5,9} REPLACE *$", re.MULTILINE | re.DOTALL
)


def parts_of(lines: Iterable[str]) -> Iterator[tuple[Voice, str]]:
    """A prompt or a reply whole, and Aider's own notices a line at a time."""
    for voice, voiced in groupby(_voiced(lines), key=lambda line: line[0]):
        texts = [text for _, text in voiced]
        for text in ["\n".join(texts).strip()] if voice in ("person", "model") else texts:
            if text:
                yield voice, text


def _voiced(lines: Iterable[str]) -> Iterator[tuple[Voice, str]]:
    """Two spaces end a prompt's line or a notice, and tell them from the model's Markdown."""
    voice: Voice = "model"
    in_notice = False
    for line in lines:
        closed = line.endswith("  ")
        if line.startswith(_START):
            voice, text = "start", line.removeprefix(_START)
        elif in_notice or (line[:1] == ">" and (closed or voice != "model" or "Tokens: " in line)):
            voice, text = "aider", line.removeprefix(">").strip()
        elif line.startswith("####") and line[4:5] == " " and closed:
            voice, text = "person", line[5:-2]
        else:
            voice, text = "model", line
        in_notice = voice == "aider" and not closed
        yield voice, text


def edits_to(path: str, reply: str) -> list[Edit]:
    """In the formats `diff`, `diff-fenced`, `udiff` and `whole`."""
    edits, named, since = [], "", 0
    for block in _BLOCK.finditer(reply):
        before = reply[since : block.start()].split("\n")[-4:]
        above = [line.strip("`*#: ") for line in before if line and not line.startswith("```")]
        # A block that follows another need not name the file again.
        if above and (above[-1] == path or " " not in above[-1]):
            named = above[-1]
        since = block.end()
        if f"/{path}".endswith(f"/{named}"):
            edits.append(Edit(path=path, old=block[1], new=block[2]))
    if since:
        return edits
    name = re.escape(path)
    for diff in re.findall(rf"^\+\+\+ (?:b/)?{name}\n(.*?)(?=^--- |^```)", reply, re.M | re.S):
        edits += edits_of(hunks_in(path, diff))
    for whole in re.finditer(rf"^[*`# ]*{name}[*`: ]*\n{_FENCED}", reply, re.M | re.S):
        edits = edits or [Edit(path=path, old="", new=whole["body"], kind="write")]
    return edits
