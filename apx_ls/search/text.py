"""Text as search compares it: without case or accents."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from apx_ls.ledger.message import Message

_ASCII = bytes(range(128))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Latin, Greek, Cyrillic, Hebrew and Arabic accents. Other scripts' marks are letters.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]"
)


@lru_cache(maxsize=1 << 16)
def fold_character(character: str) -> str:
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return _ACCENTS.sub("", plain).lower()


def fold(text: str) -> str:
    """Character by character, so that a substring of a text folds to a substring of its fold."""
    if text.isascii():
        return text.lower()
    # Most such text has only a few dashes and arrows, which stay as they are.
    others = text.encode(errors="surrogatepass").translate(None, _ASCII)
    if any(fold_character(each) != each for each in set(others.decode(errors="surrogatepass"))):
        text = _NOT_ASCII.sub(lambda found: fold_character(found[0]), text)
    return text.lower()


def tool_text(message: Message) -> str:
    """What `in:tools` searches."""
    found: list[str] = []
    for step in message.trace or ():
        _gather([step["tool"], step["args"], step["result"], step.get("command")], found)
    return "\n".join(found)


def strings_in(value: Any) -> Iterator[str]:
    found: list[str] = []
    _gather([value], found)
    return iter(found)


def _gather(values: Iterable[Any], found: list[str]) -> None:
    for value in values:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict):
            _gather(value.values(), found)
        elif isinstance(value, list):
            _gather(value, found)
        elif type(value) in (int, float):
            found.append(str(value))
