"""Knowing a forgotten text again, however it is escaped, without keeping it."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b, shake_128
from pathlib import Path

import orjson
from attrs import asdict, frozen

from apx_ls.home.paths import apx_home
from apx_ls.home.private import opener

Place = tuple[int, int]

_SIEVED = 10
_DEEPEST = 6
_ESCAPE = re.compile(
    rb'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
)


@frozen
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


def places(data: bytes, prints: Sequence[Fingerprint], depth: int = _DEEPEST) -> list[Place]:
    """Where the texts stand, as they are or inside JSON inside JSON. They may overlap."""
    found = [place for each in prints if each.length <= len(data) for place in each.places(data)]
    if depth and b"\\" in data:
        plain = _ESCAPE.sub(lambda escape: _decoded(escape[0]), data)
        if len(plain) < len(data) and (inner := places(plain, prints, depth - 1)):
            origins = _origins(data)
            found += [(origins[start], origins[end]) for start, end in inner]
    return found


def fingerprints_file() -> Path:
    return apx_home() / "apx-ls-forgotten.jsonl"


def stored() -> tuple[Fingerprint, ...]:
    return _read()[0]


def damage() -> str | None:
    if lines := _read()[1]:
        return (
            f"{fingerprints_file()}:{lines[0]} is damaged, so a forgotten text may come back. "
            "Delete that line, and forget the text once more."
        )
    return None


def store(texts: Sequence[bytes]) -> None:
    known = stored()
    new = [text for text in texts if (0, len(text)) not in places(text, known, depth=0)]
    with open(fingerprints_file(), "ab", buffering=0, opener=opener) as file:
        # The line before may have been cut short.
        file.write(b"".join(b"\n" + orjson.dumps(asdict(Fingerprint.of(text))) for text in new))
        os.fsync(file.fileno())


def _read() -> tuple[tuple[Fingerprint, ...], list[int]]:
    try:
        with open(fingerprints_file(), "rb") as file:
            return _parsed(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return (), []


@lru_cache(maxsize=1)
def _parsed(data: bytes) -> tuple[tuple[Fingerprint, ...], list[int]]:
    prints, damaged = [], []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                saved = orjson.loads(line)
                salt, sieve, digest = (str(saved[key]) for key in ("salt", "sieve", "digest"))
                prints.append(Fingerprint(salt, int(saved["length"]), sieve, digest))
        except (ValueError, TypeError, LookupError):
            damaged.append(number)
    return tuple(prints), damaged


def _table(salt: str) -> bytes:
    return bytes(b"0123"[byte & 3] for byte in shake_128(salt.encode()).digest(256))


def _digest(salt: str, text: bytes) -> str:
    return blake2b(salt.encode() + text, digest_size=16).hexdigest()


@lru_cache(maxsize=4096)
def _decoded(escape: bytes) -> bytes:
    try:
        return str(orjson.loads(b'"%s"' % escape)).encode()
    except ValueError:  # Half a surrogate pair.
        return "\ufffd".encode()


def _origins(data: bytes) -> list[int]:
    """For each byte of the data with its escapes decoded, and for the end, where it came from."""
    origins: list[int] = []
    at = 0
    for escape in _ESCAPE.finditer(data):
        origins += range(at, escape.start())
        origins += [escape.start()] * len(_decoded(escape[0]))
        at = escape.end()
    return [*origins, *range(at, len(data) + 1)]
