"""Telling a secret's value from a placeholder, a name, a path or code."""

import re
from collections.abc import Iterator
from functools import lru_cache

from apx_ls import lazily

_PLACEHOLDER = lazily.pattern(
    r"""^(?:<[a-z_-]+$|<.*>$|\\?\[.*\]$|\\?\[redacted|\{.*\}$|\(.*\)$|%\w+%$|%[-+\#.\d]*[a-z]$
        |%\(|\$\(|\#\{|<%|\w+://|__\w+__$|@\w+@$)
    |\$\{|\{\{|\.\.\.|…|xxxx|\*\*\*|•••|^(.)\1+$
    |your|example|change.?(?:me|this|it)|placeholder|redacted|dummy|replace
    |^(?:[a-z]+[_-])*(?:my|new|old|the)?(?:pass(?:word|wd)?|pwd?|secret|token|key)(?:[_-][a-z]+)*$
    |^(?:test(?:ing)?|postgres|root|admin|guest|string|required|optional|undefined|hidden
        |true|false|null|none|[~^v]\d+\.\d+\.\d+\S*|(?:required|nullable)\|\S+)$""",
    re.IGNORECASE | re.VERBOSE,
)
_WORDS = lazily.pattern(
    r"""_?(?:(?:[A-Z]?[a-z]{2,14}+|[A-Z]{2,8}(?![a-z])|v?\d{1,8}+(?![\da-z])
        |(?:A[nst]?|B[ey]|[DGNT]o|I[dfnst]|O[fknr]|Up)(?![a-z]))[_./:-]?)++T?""",
    re.VERBOSE,
)
_VARIABLE = lazily.pattern(r"\\?\$(?:env:)?([A-Za-z_]\w*)")
_PATH = lazily.pattern(r"(?:~|\.*|[A-Z]:)[/\\]+\.?([\w.-]*).*")
_CODE = lazily.pattern(
    r"""^[&*!:@]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*
        (?:[(\[<{](?:.*[)\]>},]|["'].*|[a-z_.]*)$)
    |^[&*!]*[A-Za-z_$][A-Za-z_$]*\d?(?:(?:\??\.|::|->)[A-Za-z_$][\w$]{0,30})+!?(?:$|[(\[{])
    |^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|^(?:\[\]|[\[{(]+["'])|^(?:Get|Read|New|Convert\w+)-[A-Z]
    |^(?i:u?int\d|bytes\d|base\d\d$|(?:utf|latin)-?\d|sha-?\d|aes-?\d|oauth\d|argon2|pbkdf2|ed255|\d+-[a-z]+$)""",
    re.VERBOSE,
)
_SHORTEST_KEY = 16
_LONG_PART = lazily.pattern("[A-Za-z0-9]{8,}")
_KEY_CHARACTERS = bytes(
    ord("k") if chr(code).isalnum() or chr(code) in "_+=-" else ord(" ") for code in range(128)
).ljust(256)


def is_placeholder(value: str) -> bool:
    if value[:1] in "$\\~./" or value[1:2] == ":":
        named = _VARIABLE.match(value) or _PATH.fullmatch(value)
        if named and (named[1].isupper() or named[1].islower() or is_words(named[1] or "root")):
            return True
    return bool(_PLACEHOLDER.search(value[:48]))


def is_code(value: str) -> bool:
    """A call, an attribute, a constant's name or a type."""
    return bool(_CODE.match(value))


def is_words(value: str) -> bool:
    """Names are made of words, and words have runs of letters that random text seldom has."""
    return bool(_WORDS.fullmatch(value) and re.search("[a-z]{3}[g-z]|[g-z][a-z]{3}", value))


def has_letter_and_digit(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def looks_random(value: str) -> bool:
    mixed = has_letter_and_digit(value) or value not in (value.lower(), value.upper())
    return mixed and not is_words(value) and not is_placeholder(value)


def is_strong(value: str) -> bool:
    """As rules for passwords demand, and unlike a name, an address or a format."""
    has_sign = bool(re.search("[!#$%&*?^]", value))
    kinds = [has_sign, *(any(map(test, value)) for test in (str.isupper, str.islower))]
    is_other = re.search(r"[\s/\\=:(){}\[\]<>|]|\.[a-z]{2,}$|%[a-z]", value)
    is_name = is_words(value) and not re.fullmatch(r"[A-Za-z]+\d\d+|.*-.*", value)
    is_mixed = len(value) > 7 and has_letter_and_digit(value) and sum(kinds) > 1
    return is_mixed and not (is_other or is_name)


def key_runs(text: str) -> Iterator[tuple[int, int]]:
    """Where a run of characters is long and odd enough to be part of a provider's key."""
    shape = text.encode("ascii", "replace").translate(_KEY_CHARACTERS) + b" "
    end = 0
    while (start := shape.find(b"k" * _SHORTEST_KEY, end)) >= 0:
        end = shape.find(b" ", start)
        if any(_is_odd(part[:200]) for part in _LONG_PART.findall(text, start, end)):
            yield start, end


@lru_cache(maxsize=8192)
def _is_odd(part: str) -> bool:
    return not (part.isdigit() or is_words(part))
