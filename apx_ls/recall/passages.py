"""Cutting what was said into passages, each short enough to be about one thing."""

from collections.abc import Iterator

from apx_ls.ledger.message import Message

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
