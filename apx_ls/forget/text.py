"""A text to forget: finding it whole, encoded, or halved by a cut."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import orjson

from apx_ls.errors import BadArgument
from apx_ls.home.fingerprints import Fingerprint, Place, places
from apx_ls.home.forgotten import GAP
from apx_ls.home.private import Content, mapped
from apx_ls.log.message import Message
from apx_ls.log.steps import CUT

_SHORTEST, _LONGEST = 6, 64 * 1024
_KEY_LINE = re.compile(r"\S{20,}")
_WORD = re.compile(rb"[A-Za-z0-9]+")
_ESCAPED_LETTER = re.compile(rb"\\u00(?:3\d|[46][1-9a-fA-F]|[57][0-9aA]|5[cC])")
_IN_A_CUT = re.compile(rb" bytes cut ")


class TextToForget:
    """`spellings` are looked for as they are and under escapes; `encoded` ones in Base64 too."""

    def __init__(self, spellings: list[str], encoded: list[str] | None = None) -> None:
        self.spellings = [each.encode(errors="replace") for each in dict.fromkeys(spellings)]
        self._prints = [Fingerprint.of(each) for each in self.spellings]
        whole = [each.encode(errors="replace") for each in dict.fromkeys(encoded or ())]
        base64 = [form for each in whole for form in _in_base64(each)]
        self._forms = {*self.spellings, *base64, *(x for each in whole for x in _escaped(each))}
        # A line break may fall in one end of the Base64, but not in both.
        ends = (end for x in base64 for end in (x[: len(x) // 2][:16], x[len(x) // 2 :][-16:]))
        self._words = {_longest_words(each) for each in (*self.spellings, *ends)}
        self._ends = {
            word
            for form in self._forms
            for end in (form[:_SHORTEST], form[-_SHORTEST:])
            for word in _longest_words(end)[:1] or [b""]
        }
        self._reach = 2 * max(map(len, self._forms), default=0) + 32

    @classmethod
    def given(cls, text: str) -> "TextToForget":
        """As a person gives it: with a line ending, or as several lines of a key or a view."""
        lines = re.split(r"\r?\n", text.removeprefix("\ufeff").strip())
        if not _SHORTEST <= len(joined := "\n".join(lines)) <= _LONGEST or joined in GAP:
            raise BadArgument("text", f"must be a text of {_SHORTEST} to {_LONGEST:,} characters")
        bare = [line.strip() for line in lines]
        whole = [end.join(each) for each in (lines, bare) for end in ("\n", "\r\n")]
        # Tools put numbers and signs before each line of a key.
        return cls([*whole, *filter(_KEY_LINE.fullmatch, bare[:200])], whole)

    @classmethod
    def of(cls, messages: list[Message]) -> "TextToForget":
        """The longest line of each, by which a copy is recognised."""
        lines = (max(each.body.split("\n"), key=len).strip()[:200] for each in messages)
        return cls(sorted((line for line in lines if len(line) > 8), key=len)[-200:])

    def places(self, data: bytes) -> list[Place]:
        found = places(data, self._prints)
        for cut in CUT.finditer(data):
            found += [*self.begun_at(data, cut.start()), *self._ended_from(data, cut.end())]
        return found

    def begun_at(self, data: bytes, end: int) -> Iterator[Place]:
        """Where the data stops, at `end`, in the middle of the text."""
        for form in self._forms:
            at = data.find(form[:_SHORTEST], max(0, end - len(form)), end)
            while at >= 0 and not form.startswith(data[at:end]):
                at = data.find(form[:_SHORTEST], at + 1, end)
            if at >= 0:
                yield at, end

    def _ended_from(self, data: bytes, start: int) -> Iterator[Place]:
        for form in self._forms:
            at = data.rfind(form[-_SHORTEST:], start, start + len(form))
            while at >= 0 and not form.endswith(data[start : at + _SHORTEST]):
                at = data.rfind(form[-_SHORTEST:], start, at + _SHORTEST - 1)
            if at >= 0:
                yield start, at + _SHORTEST

    def may_be_in(self, data: Content) -> bool:
        """Quick, and never wrongly false."""
        if any(all(data.find(word) >= 0 for word in words) for words in self._words):
            return True
        for cut in _IN_A_CUT.finditer(data):
            around = data[max(0, cut.start() - self._reach) : cut.end() + self._reach]
            if any(word in around for word in self._ends):
                return True
        return bool(self._words) and _ESCAPED_LETTER.search(data) is not None

    def may_begin_in(self, data: Content) -> bool:
        return any(data.find(each[:_SHORTEST]) >= 0 for each in self.spellings)

    def is_in_file(self, path: str | Path) -> bool:
        with suppress(OSError, ValueError), mapped(path) as data:
            if self.may_be_in(data):
                if any(data.find(each) >= 0 for each in self.spellings):
                    return True
                with open(path, "rb") as lines:
                    return any(self.may_be_in(line) and self.places(line) for line in lines)
        return False

    def is_in_name(self, path: Path) -> bool:
        """A name that was made from a text has lost its signs, and perhaps its end."""
        name = _letters(path.stem)
        begins = (_letters(each.decode())[:12] for each in self.spellings)
        return any(len(each) >= _SHORTEST and each in name for each in begins)


def _in_base64(text: bytes) -> Iterator[bytes]:
    """For each alignment, the digits that do not depend on what stands around the text."""
    for before in range(3):
        digits = b64encode(bytes(before) + text)
        yield digits[(before * 4 + 2) // 3 : (before + len(text)) * 4 // 3]


def _escaped(text: bytes) -> list[bytes]:
    return [orjson.dumps(text.decode())[1:-1], quote(text, safe="").encode()]


def _longest_words(text: bytes) -> tuple[bytes, ...]:
    """No escape changes them."""
    return tuple(sorted(_WORD.findall(text), key=len, reverse=True)[:4])


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
