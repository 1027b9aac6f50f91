"""The mask: a value that is recognised once is hidden wherever it stands."""

import re
import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

import orjson

from apx_ls import lazily
from apx_ls.home.paths import mask_cache
from apx_ls.home.private import opener
from apx_ls.secrets.edition import edition
from apx_ls.secrets.names import telling
from apx_ls.secrets.scanning import COLOUR, Secret, find_secrets, needs_kingfisher, without_colour

_QUICK_TO_SCAN = 2000
Span = tuple[int, int, str]
"""A secret's offsets and its kind."""
_SHORTEST_REPEATED = 6
_PIECE = 12
"""This many characters of a long secret give away a part of it, as an edit might quote."""
_RUN = lazily.pattern(rf"[\w+/=-]{{{_PIECE},}}", re.ASCII)
# The log and the agents cut long results anywhere, and no rule knows half a secret.
_CUT = lazily.pattern(
    r"\n\[… [\d,]+ bytes cut …\]\n|…\d+ \w+ truncated…"
    r"|\n*\.\.\. \[\d+ characters truncated\] \.\.\.\n*"
)
_HALF = lazily.pattern(r"""[ "':=]{0,3}[\w+/=.~!@#$%^&*-]{1,200}""", re.ASCII)
_MARKUP = lazily.pattern(r"[\\`*\[\]<>|]|(?<![^\W_])_|_(?![^\W_])")
_ADDRESSES = frozenset(
    ("id", "session", "channel", "path", "folder", "root", "program", "command", "remains")
)
"""Fields that a program acts on. A project's folder may well be named as its test password is."""
_OUR_WORDS = ("status", "kind", "type")


def _secrets_in(texts: list[str]) -> list[list[Secret]]:
    """As `find_secrets`. A cache that cannot be read or written only costs time."""
    slow = {text for text in texts if len(text) > _QUICK_TO_SCAN or needs_kingfisher(text)}
    keys = {text: _key(text) for text in slow}
    found: dict[str, list[Secret]] = {}
    if keys:
        with suppress(sqlite3.Error, OSError, ValueError, TypeError), closing(_open()) as db:
            for text, key in keys.items():
                for (saved,) in db.execute("SELECT places FROM scans WHERE key = ?", [key]):
                    found[text] = [Secret(*each) for each in orjson.loads(saved)]
    fresh = {text: find_secrets(text) for text in set(texts) - found.keys()}
    rows = [(keys[text], orjson.dumps(fresh[text], default=tuple)) for text in slow & fresh.keys()]
    if rows:
        with suppress(sqlite3.Error, OSError), closing(_open()) as db, db:
            db.executemany("INSERT OR REPLACE INTO scans VALUES (?, ?)", rows)
    found |= fresh
    return [found[text] for text in texts]


def _key(text: str) -> bytes:
    return sha256(f"{edition()}\n{text}".encode(errors="surrogatepass")).digest()[:16]


def _open() -> sqlite3.Connection:
    path = mask_cache() / "scans.sqlite"
    open(path, "ab", opener=opener).close()  # SQLite would make it readable by all.
    db = sqlite3.connect(path, timeout=0.05)
    try:
        db.execute("CREATE TABLE IF NOT EXISTS scans (key PRIMARY KEY, places) WITHOUT ROWID")
    except sqlite3.Error:
        db.close()
        raise
    return db


def mask(text: str) -> str:
    return Mask().text(text)


@lru_cache(maxsize=1024)
def mask_title(title: str) -> str:
    """With every rule. It loads the scanner only for what looks like a key, and then only once."""
    return mask(title)


class Mask:
    """It keeps the values that it has recognised, in memory only."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        self._has_found = False

    def learn(self, documents: Iterable[Any]) -> list[bool]:
        """Recognise the secrets in each text or piece of plain data, and say which had any."""
        return list(map(bool, self._scan([_Document(each).text for each in documents])))

    def learn_around(self, clues: set[str], documents: Iterable[Any]) -> None:
        """Only in lines that hold a clue, and only by a value's place, so it loads no scanner."""
        for lines in (_Document(each).text.split("\n") for each in documents):
            held = {at for clue in clues for at, line in enumerate(lines) if clue in line}
            text = "\n".join(lines[at] for at in sorted(held | {at - 1 for at in held if at}))
            for secret in find_secrets(text, quick=True):
                self._remember(COLOUR.sub("", text[secret.start : secret.end]), secret.kind)

    def text(self, text: str) -> str:
        masked: str = self.data(text)
        return masked

    def spans(self, text: str) -> list[Span]:
        return merged([*self._scan([text])[0], *self._repeats(text)])

    def data(self, value: Any) -> Any:
        """A masked copy of plain data."""
        return self._masked(_Document(value))

    def learnt(self, value: Any) -> Any:
        """As `data`, for a part of what it has learnt from. Quick where that had no secret."""
        if self._has_found:
            return self.data(value)
        return _Document(value).rebuilt(lambda _, text, __: _without_halves(text))

    def lines(self, lines: list[str]) -> list[str]:
        """Read as one text, and as many lines as before."""
        masked: list[str] = self._masked(_Document(lines, are_lines=True))
        return masked

    def _masked(self, document: "_Document") -> Any:
        [found] = self._scan([document.text])
        ruled, repeated = document.split(found), document.split(self._repeats(document.text))

        def masked(at: int, text: str, is_address: bool) -> str:
            spans = ruled.get(at, []) + ([] if is_address else repeated.get(at, []))
            return _without_halves(redacted(text, merged(spans)) if spans else text)

        return document.rebuilt(masked)

    def _scan(self, texts: list[str]) -> list[list[Span]]:
        every = [[(s.start, s.end, s.kind) for s in secrets] for secrets in _secrets_in(texts)]
        self._has_found |= any(every)
        for text, spans in zip(texts, every, strict=True):
            for start, end, kind in spans:
                self._remember(COLOUR.sub("", text[start:end]), kind)
        return every

    def _remember(self, value: str, kind: str) -> None:
        if len(value) < _SHORTEST_REPEATED or value in self._kinds:
            return
        # As a URL, a string in code and a view's heading spell it.
        escaped = value.replace("\\", "\\\\").replace('"', '\\"'), _MARKUP.sub(r"\\\g<0>", value)
        in_url = quote(value, safe="", errors="replace"), unquote(value)
        self._kinds |= dict.fromkeys((value, *in_url, *escaped), kind)
        for run in _RUN.findall(value) if len(value) >= 20 else ():
            pieces = (run[at : at + _PIECE] for at in range(len(run) - _PIECE + 1))
            self._pieces |= {piece: kind for piece in pieces if _is_telling(piece)}

    def _repeats(self, text: str) -> list[Span]:
        if not self._kinds:
            return []
        plain, back = without_colour(text)
        spans = [
            (start, end, kind)
            for value, kind in self._kinds.items()
            for start, end in _places_of(value, plain)
        ]
        for found in _RUN.finditer(plain) if self._pieces else ():
            run = found[0]
            starts = [*range(0, len(run) - _PIECE, _PIECE // 3), len(run) - _PIECE]
            kinds = (self._pieces.get(run[at : at + _PIECE]) for at in starts)
            if (kind := next(filter(None, kinds), "")) and not _holds(run, self._kinds):
                spans.append((*found.span(), kind))
        return [(*back(start, end), kind) for start, end, kind in spans]


def redacted(text: str, spans: list[Span]) -> str:
    parts, done = [], 0
    for start, end, kind in spans:
        parts += [text[done:start], f"[redacted {kind}]"]
        done = end
    return "".join(parts) + text[done:]


class _Document:
    """Plain data as one text, in which a value follows the field or the flag that names it."""

    def __init__(self, value: Any, are_lines: bool = False) -> None:
        self._value, self._are_lines = value, are_lines
        self._parts: list[str] = []
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._length = 0
        self._add(value, "", "\n")
        self.text = "".join(self._parts)

    def split(self, spans: list[Span]) -> dict[int, list[Span]]:
        """By the number of the string that they lie in, with offsets into that."""
        within: dict[int, list[Span]] = {}
        for start, end, kind in spans:
            for at in range(bisect_right(self._ends, start), bisect_right(self._starts, end - 1)):
                first, last = self._starts[at], self._ends[at]
                if first < last:
                    span = max(start, first) - first, min(end, last) - first, kind
                    within.setdefault(at, []).append(span)
        return within

    def rebuilt(self, change: Callable[[int, str, bool], str]) -> Any:
        numbers = iter(range(len(self._starts)))

        def copy(value: Any, name: str, is_logged: bool) -> Any:
            if isinstance(value, dict):
                is_logged = is_logged or name in ("trace", "meta", "checks")
                return {
                    change(next(numbers), key, not is_logged or key.isalpha()): copy(
                        child, key, is_logged
                    )
                    for key, child in value.items()
                }
            if isinstance(value, list):
                return [copy(child, name, is_logged) for child in value]
            if not isinstance(value, str):
                return value
            is_ours = name in _OUR_WORDS and value.isalpha()
            return change(next(numbers), value, is_ours or (name in _ADDRESSES and not is_logged))

        return copy(self._value, "", False)

    def _add(self, value: Any, name: str, after: str) -> None:
        if isinstance(value, str):
            is_named = name and len(value) <= 500 and "\n" not in value and telling(name)
            before, after = (f'{name}="', f'"{after}') if is_named else ("", after)
            self._starts.append(self._length + len(before))
            self._ends.append(self._starts[-1] + len(value))
            self._length = self._ends[-1] + len(after)
            self._parts += (before, value, after)
        elif isinstance(value, dict):
            for key, child in value.items():
                self._add(key, "", "\n")
                named = value.get("name", value.get("key")) if key == "value" else key
                self._add(child, named if isinstance(named, str) else "", "\n")
        elif isinstance(value, list):
            is_command = not self._are_lines and all(type(each) is str for each in value)
            is_command = is_command and any(each.startswith("-") for each in value)
            for at, child in enumerate(value, 1):
                is_word = is_command and at < len(value) and "\n" not in child
                self._add(child, name, " " if is_word and " " not in child else "\n")


def _places_of(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Whole, or as the start of it that a view's cut has left."""
    start = -1
    while (start := text.find(value[:4], start + 1)) >= 0:
        end = start + len(value)
        if not text.startswith(value, start):
            end = text.find("…", start, end)
            if end < 0 or not value.startswith(text[start:end]):
                continue
        # A password that is a word is not in every longer word that holds it.
        beside = text[start - 1 : start] + text[end : end + 1]
        if not (value.isalpha() and re.search("[a-z]", beside)):
            yield start, end


def _holds(run: str, values: Iterable[str]) -> bool:
    return any(len(value) >= 20 and value in run for value in values)


def merged(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1]), joined[-1][2]
        else:
            joined.append((start, end, kind))
    return joined


def _is_telling(piece: str) -> bool:
    """Not a provider's prefix or padding, which other text has too."""
    return len(set(piece)) > 5 and piece.count("-") + piece.count("_") < 2


def _without_halves(text: str) -> str:
    cuts = _CUT.findall(text) if "…" in text or "truncated]" in text else []
    if not cuts:
        return text
    parts = _CUT.split(text)
    for at in range(len(cuts)):
        if half := _HALF.match(parts[at][:-204:-1]):
            parts[at] = parts[at][: -half.end()] + "…"
        if half := _HALF.match(parts[at + 1]):
            parts[at + 1] = "…" + parts[at + 1][half.end() :]
    return "".join(part + cut for part, cut in zip(parts, [*cuts, ""], strict=True))
