"""Masking a document: what is recognised once in it is masked wherever it stands."""

import re
from collections.abc import Iterable
from typing import Any

from apx_ls import lazily
from apx_ls.secrets.scanning import COLOUR, Secret, find_secrets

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
_OUR_WORDS = ("status", "kind", "type")
"""Fields whose values are the log's own words, even where a password is the same word."""


def mask(text: str, quick: bool = False) -> str:
    document = _Document(quick)
    return document.without_repeats(document.masked(text))


def mask_json(value: Any, name: str = "", *, beside: Iterable[str] = ()) -> Any:
    """A masked copy of plain data. A secret in the texts `beside` it is masked in it too."""
    document = _Document(quick=False)
    for text in beside:
        document.learn(text, find_secrets(text, quick=True))
    return document.data_without_repeats(document.masked_data(value, name))


class _Document:
    def __init__(self, quick: bool) -> None:
        self._quick = quick
        self._masked: dict[str, str] = {}
        self._markers: dict[str, str] = {}
        self._pieces: dict[str, str] = {}

    def learn(self, text: str, secrets: list[Secret]) -> None:
        for secret in secrets:
            value, marker = COLOUR.sub("", text[secret.start : secret.end]), _marker(secret)
            if len(value) >= _SHORTEST_REPEATED:
                self._markers[value] = marker
            for run in _RUN.findall(value) if len(value) >= 20 else ():
                pieces = (run[at : at + _PIECE] for at in range(len(run) - _PIECE + 1))
                self._pieces |= {piece: marker for piece in pieces if _is_telling(piece)}

    def masked(self, text: str) -> str:
        if text not in self._masked:
            secrets = find_secrets(text, self._quick)
            self.learn(text, secrets)
            parts, done = [], 0
            for secret in secrets:
                parts += [text[done : secret.start], _marker(secret)]
                done = secret.end
            self._masked[text] = _without_halves("".join(parts) + text[done:])
        return self._masked[text]

    def masked_data(self, value: Any, name: str) -> Any:
        """A field's name, or the flag before it, can be what gives a value away."""
        if isinstance(value, dict):
            named = {"value": str(value.get("name", ""))}
            return {
                self.masked(key): self.masked_data(child, named.get(key) or key)
                for key, child in value.items()
            }
        if isinstance(value, list):
            if len(value) <= 100 and all(type(word) is str and len(word) < 500 for word in value):
                command = " ".join(value)
                self.learn(command, find_secrets(command, quick=True))
            flags = [each if isinstance(each, str) and each[:2] == "--" else name for each in value]
            return list(map(self.masked_data, value, [name, *flags]))
        if not isinstance(value, str):
            return value
        if name and len(value) <= 500 and " " not in value:
            assignment = f'{name}="{value}"'
            for secret in find_secrets(assignment, quick=True):
                if secret.end - secret.start == len(value):
                    self.learn(assignment, [secret])
                    return _marker(secret)
        return self.masked(value)

    def without_repeats(self, text: str) -> str:
        if not self._markers:
            return text
        plain = result = COLOUR.sub("", text)
        for value in sorted(filter(plain.__contains__, self._markers), key=len, reverse=True):
            # A password that is a word is not in every longer word that holds it.
            shape = rf"(?<![a-z]){value}(?![a-z])" if value.isalpha() else re.escape(value)
            result = re.sub(shape, self._markers[value], result)
        if self._pieces:
            result = _RUN.sub(self._unless_a_piece, result)
        return text if result == plain else result

    def data_without_repeats(self, value: Any, name: str = "") -> Any:
        if not self._markers:
            return value
        if isinstance(value, dict):
            return {key: self.data_without_repeats(child, key) for key, child in value.items()}
        if isinstance(value, list):
            return [self.data_without_repeats(child) for child in value]
        if not isinstance(value, str) or (name in _OUR_WORDS and value.isalpha()):
            return value
        return self.without_repeats(value)

    def _unless_a_piece(self, found: re.Match[str]) -> str:
        run = found[0]
        starts = [*range(0, len(run) - _PIECE, _PIECE // 3), len(run) - _PIECE]
        return next(filter(None, (self._pieces.get(run[at : at + _PIECE]) for at in starts)), run)


def _is_telling(piece: str) -> bool:
    """Not a provider's prefix or padding, which other text has too."""
    return len(set(piece)) > 5 and piece.count("-") + piece.count("_") < 2


def _without_halves(text: str) -> str:
    cuts = _CUT.findall(text) if "…" in text or "truncated]" in text else []
    parts = _CUT.split(text) if cuts else [text]
    for at in range(len(cuts)):
        if half := _HALF.match(parts[at][:-204:-1]):
            parts[at] = parts[at][: -half.end()] + "…"
        if half := _HALF.match(parts[at + 1]):
            parts[at + 1] = "…" + parts[at + 1][half.end() :]
    return "".join(part + cut for part, cut in zip(parts, [*cuts, ""], strict=True))


def _marker(secret: Secret) -> str:
    return f"[redacted {secret.kind}]"
