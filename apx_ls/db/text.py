"""Text as search compares it: without case or accents."""

import re
import unicodedata
from functools import lru_cache

from apx_ls.jsontext import strings_in
from apx_ls.log.message import Message

UNSPACED = (
    "\u0e00-\u0eff\u1100-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
)
"""Thai, Lao, Khmer, kana, Han and Hangul, where spaces do not mark off a word's stem."""
MASKED = "\ufffc"
_ASCII = bytes(range(128))
_MARKS = b"(){}[]<>,;:=*&|/\\\"'`"
_MARKS_AS_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))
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


@lru_cache(maxsize=64)
def whole_word(term: str) -> re.Pattern[str]:
    """For folded text: the term where no letter, digit or `_` goes on with it."""
    letter = f"[^\\W{UNSPACED}]"
    start = f"(?<!{letter})" if re.match(letter, term) else ""
    return re.compile(
        start + re.escape(term) + (f"(?!{letter})" if re.match(letter, term[-1]) else "")
    )


def tool_text(message: Message) -> str:
    """What `in:tools` searches."""
    parts = (
        [it["tool"], it["args"], it["result"], it.get("command")] for it in message.trace or ()
    )
    return "\n".join(strings_in(list(parts)))


def tool_words(text: str) -> str:
    """Tools repeat themselves, so their index has each word of a message once, in any order.

    A word of a part of the text is a part of one of them.
    """
    words = text.encode(errors="replace").translate(_MARKS_AS_SPACES).split()
    return b" ".join(dict.fromkeys(words)).decode()


def indexable(text: str) -> str:
    # SQLite ends a text at NUL, and reads the two non-characters as U+FFFD.
    text = text.replace("\0", " ")
    return text if text.isascii() else text.replace("\ufffe", " ").replace("\uffff", " ")


def unmarked(masked: str) -> str:
    """Without the words that stand for secrets. The index lacks them, so they must not match."""
    return re.sub(r"\[redacted [^\[\]\n]*\]", MASKED, masked)
