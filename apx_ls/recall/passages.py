"""Logged text in pieces: passages that are about one thing, and quotations for a prompt."""

from collections.abc import Iterator

from apx_ls.log.message import Message
from apx_ls.secrets.masking import Mask

_LENGTH = 700
_BREAKS = ("\n#", "\n\n", "\n", ". ", "。", " ")


def passages_of(message: Message) -> list[str]:
    """A remark is often one line, so they are joined; the final reply starts afresh."""
    remarks = "\n\n".join(remark.text for remark in message.remarks)
    return [*passages_in(remarks), *passages_in(message.body)]


def passages_in(text: str) -> Iterator[str]:
    """Cut at the strongest break in the second half of each stretch."""
    start = 0
    while start < len(text):
        end = start + _LENGTH
        if end + _LENGTH // 4 >= len(text):
            end = len(text)
        else:
            places = (text.rfind(mark, start + _LENGTH // 2, end) for mark in _BREAKS)
            end = next((place + 1 for place in places if place >= 0), end)
        if passage := text[start:end].strip():
            yield passage
        start = end


def clipped(text: str, room: int, mask: Mask) -> str:
    """Masked first, since half a secret is no longer recognised."""
    text = mask.text(text[: room + 10_000])
    return text if len(text) <= room else f"{text[: max(room - 12, 0)]}… [cut here]"


def quoted(text: str) -> str:
    """Every line marked, so that no line of it can pass for ours."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
