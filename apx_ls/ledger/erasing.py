"""Removing one text from the rows that hold it, in place."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from apx_ls.errors import BadArgument
from apx_ls.home.mapping import Content, mapped
from apx_ls.ledger.fingerprints import Fingerprint, places
from apx_ls.ledger.forgetting import PATIENCE, lines_of, overwrite, row_in
from apx_ls.ledger.message import Message, Span
from apx_ls.ledger.scrubbing import GAP, scrubbed
from apx_ls.ledger.store import Store

SHORTEST, LONGEST = 6, 64 * 1024
_KEY_LINE = re.compile(r"\S{20,}")
_ESCAPED_LETTER = re.compile(rb"\\u00(?:3\d|[46][1-9a-fA-F]|[57][0-9aA]|5[cC])")


class Wording:
    """A text that is looked for, in any escaping."""

    def __init__(self, *texts: str) -> None:
        self.texts = [text.encode(errors="replace") for text in dict.fromkeys(texts)]
        self.prints = [Fingerprint.of(text) for text in self.texts]
        words = (re.findall(rb"[A-Za-z0-9]+", text) for text in self.texts)
        self._words = {tuple(sorted(each, key=len, reverse=True)[:4]) for each in words}

    @classmethod
    def asked_for(cls, text: str) -> "Wording":
        """As a person gives it: with a line ending, or as several lines of a key or a view."""
        lines = re.split(r"\r?\n", text.removeprefix("\ufeff").strip())
        whole = "\n".join(lines)
        if not SHORTEST <= len(whole) <= LONGEST or whole in GAP:
            raise BadArgument("text", f"must be a text of {SHORTEST} to {LONGEST:,} characters")
        bare = [line.strip() for line in lines]
        # Tools put numbers and signs before each line of a key.
        alone = filter(_KEY_LINE.fullmatch, bare[:200])
        return cls(*(end.join(each) for each in (lines, bare) for end in ("\n", "\r\n")), *alone)

    @classmethod
    def of(cls, messages: list[Message]) -> "Wording":
        """A telling line from each of them, by which a copy is known."""
        lines = (max(each.body.split("\n"), key=len).strip()[:200] for each in messages)
        return cls(*sorted((line for line in lines if len(line) > 8), key=len)[-200:])

    def may_be_in(self, data: Content) -> bool:
        """Quick, and never wrongly false."""
        plain = any(all(data.find(word) >= 0 for word in words) for words in self._words)
        return plain or (bool(self._words) and _ESCAPED_LETTER.search(data) is not None)

    def is_in_file(self, path: str | Path) -> bool:
        with suppress(OSError, ValueError), mapped(path) as data:
            if self.may_be_in(data):
                if any(data.find(text) >= 0 for text in self.texts):
                    return True
                with open(path, "rb") as lines:
                    return any(self.may_be_in(x) and places(x, self.prints) for x in lines)
        return False


def holding(store: Store, wording: Wording) -> list[Message]:
    """The messages with the text in one of their rows."""
    found = []
    for day in store.days():
        if spans := {span for span, _ in _changes(store, day, wording)}:
            found += _messages_at(store, day, spans)
    return found


def erase(store: Store, wording: Wording) -> Iterator[list[Message]]:
    """For each day that it has changed, the messages that held the text."""
    for day in store.days():
        if any(_changes(store, day, wording)):
            with store.lock(PATIENCE):
                changes = list(_changes(store, day, wording))
                messages = _messages_at(store, day, {span for span, _ in changes})
                overwrite(store, changes)
            yield messages


def _messages_at(store: Store, day: int, spans: set[Span]) -> list[Message]:
    return [each for each in store.read(day).messages if not spans.isdisjoint(each.spans)]


def _changes(store: Store, day: int, wording: Wording) -> Iterator[tuple[Span, bytes]]:
    with suppress(FileNotFoundError), mapped(store.path(day)) as data:
        starts = (data.find(text[:SHORTEST]) >= 0 for text in wording.texts)
        if not (wording.may_be_in(data) or any(starts)):
            return
    for span, line in lines_of(store, day):
        cut = not line.rstrip().endswith(b"}")
        if (cut or wording.may_be_in(line)) and (changed := _without(line, wording)) != line:
            yield span, changed


def _without(line: bytes, wording: Wording) -> bytes:
    if (row := row_in(line)) is not None:
        with suppress(RecursionError, orjson.JSONEncodeError):
            clean = scrubbed(row, wording.prints)
            if clean == row:
                return line
            if len(shorter := orjson.dumps(clean)) <= len(line):
                return shorter
    starred = bytearray(line)
    for start, end in [*places(line, wording.prints), *_cut_short(line, wording)]:
        starred[start:end] = b"*" * (end - start)
    return bytes(starred)


def _cut_short(line: bytes, wording: Wording) -> Iterator[tuple[int, int]]:
    """A torn line may end inside the text."""
    for text in wording.texts:
        at = line.find(text[:SHORTEST], max(0, len(line) - len(text)))
        while at >= 0 and not text.startswith(line[at:]):
            at = line.find(text[:SHORTEST], at + 1)
        if at >= 0:
            yield at, len(line)
