"""Recognising a text by a salted hash, as it is or in JSON, URL or Base64 encoding."""

import os
import re
from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b, shake_128
from urllib.parse import unquote_to_bytes

import orjson

from apx_ls import lazily

Place = tuple[int, int]

_SIEVED = 10
_DEEPEST = 6
_ESCAPES = (
    lazily.pattern(
        rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
        rb'|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
    ),
    lazily.pattern(rb"%[0-9a-fA-F]{2}"),
    lazily.pattern(rb"\+(?<=[^\s+]\+)(?=[^\s+])"),
    # Where Base64 was wrapped.
    lazily.pattern(rb"\n(?:(?<=[\w+/]{60}\n)|(?<=[\w+/]{60}\r\n)) *(?=[\w+/])"),
    lazily.pattern(rb"\r(?<=[\w+/]{60}\r)"),
)
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_AS_BASE64 = bytes(
    byte if byte in _ALPHABET else {ord("-"): ord("+"), ord("_"): ord("/")}.get(byte, ord("A"))
    for byte in range(256)
)
_IS_BASE64 = bytes(b" x"[byte in _ALPHABET + b"-_"] for byte in range(256))


@dataclass(frozen=True)
class Fingerprint:
    salt: str
    length: int
    sieve: str
    """Two salted bits of each of the first bytes, so that few places need hashing."""
    digest: str

    @classmethod
    def of(cls, text: bytes) -> "Fingerprint":
        salt = os.urandom(16).hex()
        sieve = text[:_SIEVED].translate(_table(salt)).decode()
        return cls(salt, len(text), sieve, _digest(salt, text))

    def places(self, data: bytes) -> Iterator[Place]:
        sieved, at = data.translate(self._table), -1
        while (at := sieved.find(self.sieve.encode(), at + 1)) >= 0:
            if _digest(self.salt, data[at : at + self.length]) == self.digest:
                yield at, at + self.length

    @cached_property
    def _table(self) -> bytes:
        return _table(self.salt)


def places(data: bytes, prints: Sequence[Fingerprint]) -> list[Place]:
    """Where the texts stand, under any layers of escapes. The places may overlap.

    The data is decoded, since a fingerprint of each encoding would give the text's start away.
    """
    prints = [each for each in prints if each.length <= len(data)]
    seen = {data}

    def within(data: bytes, depth: int) -> list[Place]:
        found = [place for each in prints for place in each.places(data)]
        found += _in_base64(data, prints)
        for escapes in _ESCAPES if depth else ():
            plain = escapes.sub(lambda escape: _decoded(escape[0]), data)
            if plain not in seen:
                seen.add(plain)
                if inner := within(plain, depth - 1):
                    origins = _origins(data, escapes)
                    found += [(origins[start], origins[end]) for start, end in inner]
        return found

    return within(data, _DEEPEST) if prints else []


def _in_base64(data: bytes, prints: Sequence[Fingerprint]) -> Iterator[Place]:
    """All of the data is decoded at each alignment, which is quicker than run by run."""
    if b"x" * (min(each.length for each in prints) * 4 // 3) not in data.translate(_IS_BASE64):
        return
    digits = data.translate(_AS_BASE64)
    for skip in range(4):
        plain = a2b_base64(digits[skip:] + b"A" * ((skip - len(digits)) % 4))
        for start, end in (place for each in prints for place in each.places(plain)):
            yield skip + start * 4 // 3, min(skip + (end * 4 + 2) // 3, len(data))


def _table(salt: str) -> bytes:
    return bytes(b"0123"[byte & 3] for byte in shake_128(salt.encode()).digest(256))


def _digest(salt: str, text: bytes) -> str:
    return blake2b(salt.encode() + text, digest_size=16).hexdigest()


@lru_cache(maxsize=4096)
def _decoded(escape: bytes) -> bytes:
    if escape.isspace():
        return b""
    if not escape.startswith(b"\\"):
        return unquote_to_bytes(escape.replace(b"+", b" "))
    try:
        return str(orjson.loads(b'"%s"' % escape)).encode()
    except ValueError:  # Half a surrogate pair.
        return "\ufffd".encode()


def _origins(data: bytes, escapes: re.Pattern[bytes]) -> list[int]:
    """For each byte of the data with its escapes decoded, and for the end, where it came from."""
    origins: list[int] = []
    at = 0
    for escape in escapes.finditer(data):
        origins += range(at, escape.start())
        origins += [escape.start()] * len(_decoded(escape[0]))
        at = escape.end()
    return [*origins, *range(at, len(data) + 1)]
