"""Telling a secret's value from a placeholder, a name or a word."""

import re

from apx_ls import lazily

_PLACEHOLDER = lazily.pattern(
    r"""^(?:[<{\[(%*~/]|\.+/|\$(?:[{(]|[A-Za-z_]+\d?$)|\w+://)|\$\{|\{\{|\.\.\.|xxxx|\*\*\*
    |your|example|change.?(?:me|this|it)|placeholder|redacted|dummy|replace
    |^(?:[a-z]+[_-])*(?:my|new|old|the)?(?:pass(?:word|wd)?|pwd?|secret|token|key)(?:[_-][a-z]+)*$
    |^(?:test(?:ing)?|postgres|root|admin|guest|string|required|optional|undefined|hidden)$""",
    re.IGNORECASE | re.VERBOSE,
)
_WORDS = lazily.pattern(
    r"_?(?:(?:[A-Z]?[a-z]{2,14}+|[A-Z]{2,8}(?![a-z])|v?\d{1,5}+(?![\da-z]))[_./:-]?)++T?"
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:48]))


def has_letter_and_digit(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def looks_random(value: str) -> bool:
    mixed = has_letter_and_digit(value) or value not in (value.lower(), value.upper())
    # Names are made of words, and words have runs of letters that random text seldom has.
    is_name = _WORDS.fullmatch(value) and re.search("[a-z]{3}[g-z]|[g-z][a-z]{3}", value)
    return mixed and not is_name and not is_placeholder(value)
