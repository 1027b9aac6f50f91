"""Our own rules for secrets: the commonest tokens, and what kingfisher does not look for."""

import re
from collections.abc import Iterator

from apx_ls import lazily
from apx_ls.secrets import key_lines, shell
from apx_ls.secrets.values import has_letter_and_digit, is_placeholder, looks_random

# Where a rule has a group, that is the secret and the rest is context.
_SHAPES = {
    "private key": (
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:(?:\s|\\[rn]|Proc-Type: \S+|DEK-Info: \S+)*+[A-Za-z0-9+/=]{16,}+)++"
        r"(?:[\w+/=\s\\]{0,40}-----END [A-Z0-9 ]{0,50}-----)?"
    ),
    "AWS access key": r"A[KS]IA(?<![A-Z0-9]{5})[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "GitLab token": r"glpat-[\w-]{20,}",
    "API key": r"sk-(?<![aeiou]...)(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{20,}",
    "Stripe key": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "Google API key": r"AIza[\w-]{35}",
    "Slack token": r"xox[abeprs]-\d[A-Za-z0-9-]{16,}",
    "Slack webhook": r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})",
    "npm token": r"npm_[A-Za-z0-9]{36}",
    "Telegram bot token": r"(?<!\d)\d{8,10}:[\w-]{35}(?![\w-])",
    "JSON web token": r"eyJ(?<![\w-]...)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",
}
_RULES = {kind: lazily.pattern(shape, re.ASCII) for kind, shape in _SHAPES.items()}
# Hosted services name their keys. What follows the name must still look random.
_PREFIXED = lazily.pattern(
    r"""(?<![A-Za-z0-9])(?:
        (?:sbp|ntn|whsec|hf|gsk|r8|napi|nfp|vc[pk]|sntry[su]|phx|re|figd|shp(?:at|ss|ca)|fo1|fm2
          |ops|pcsk|lsv2_[a-z]{2}|rnd|lin_api|pscale_(?:tkn|pw)|cf(?:ut|at|k)|bkua|[sr]k_test)_
        |(?:xai|pplx|pypi|gl(?:rt|dt|ptt|cbt|soat|oas)|tskey-[a-z]+|GOCSPX|xapp-\d|nvapi|tvly|csk)-
        |(?:hv[sbr]|ya29|dp\.[a-z]{2}|SG)\.|AGE-SECRET-KEY-|ATATT
        |(?:[a-z]{2,12}_(?:[A-Za-z0-9]{1,40}_)?)?(?:(?i:secret)|sk|pat|api_?key)[_-]
    )(?=[\w.-]{0,40}?[A-Za-z0-9]{16})([\w-]{16,}+(?:\.[\w-]{16,}+)*+=*)""",
    re.VERBOSE | re.ASCII,
)
_HEADER = lazily.pattern(r"(?:Bearer|bearer|Basic) +([\w.~+/-]{16,}=*)", re.ASCII)
_URL = lazily.pattern(r"://([^\s:/@]{0,100}):([^\s/]{1,200})@[\w\[]")
_ASSIGNMENT = lazily.pattern(
    r"""(?P<name>(?P<password>pass(?:word|wd|phrase)|_pass|pwd)|secret|token|credential
        |(?:api|access|secret|private|account|auth|master|signing|encryption)[_\ -]?key(?:_base)?
        |(?P<any_key>(?-i:_KEY)))
    (?:\\?["'`]|\*\*)?
    (?P<sign>[\ \t]{0,8}(?:=>|:=|=(?!=)|:\*\*|:)[\ \t]{0,8}|\ (?:is|was)\ |\ )
    (?=\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[!-~]){6,500}+)\\?(?P=quote)
        |(?P<bare>[^\s"'`,;\\\x80-\U0010ffff]{6,500}))""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# Where the name that gives a value away does not stand right before it.
_NAME = r"(?i:password|passwd|secret|token|api_?key)"
_APART = [
    lazily.pattern(shape, re.ASCII)
    for shape in (
        rf"{_NAME}>([^\s<]{{6,500}})</",
        r"(?i:cookie):[^\n]{0,500}?(?i:session|sid|auth)\w{0,20}=([\w.%+/=-]{16,})",
        rf"{_NAME}['\"]?,?\s{{1,40}}['\"]?value['\"]?: ?['\"]?([^\s'\"]{{6,500}})",
        rf"-{_NAME}['\"], ?['\"]([^\s'\"]{{6,500}})",
    )
]
_IN_EVERY_NAME = ("pass", "pwd", "secret", "token", "credential", "key", "cookie")
"""The rules that go by a name are the slowest, and cannot match a text with none of these."""
_CODE = lazily.pattern(
    r"""^[&*!:]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*[(\[<]
    |^[&*!]*[A-Za-z_$][A-Za-z_$]*\d?(?:(?:\??\.|::|->)[A-Za-z_$][\w$]{0,30})+!?$
    |^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$
    |^(?i:u?int\d|bytes\d|base\d\d|utf-?\d|sha-?\d|aes-?\d|oauth\d|argon2|pbkdf2|ed255|\d+-[a-z]+$)""",
    re.VERBOSE,
)
_AFTER_TOKEN = lazily.pattern(r"[^\w./+=~:|-].*")


def matches(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and the offsets of each match, the surest rules first. They may overlap."""
    for kind, rule in _RULES.items():
        for found in rule.finditer(text):
            if "xxxxxx" not in found[0].lower():
                yield kind, *found.span(rule.groups)
    for found in _PREFIXED.finditer(text):
        if looks_random(found[1]):
            yield "key or token", *found.span()
    yield from key_lines.matches(text)
    yield from shell.matches(text)
    for found in _HEADER.finditer(text):
        if looks_random(found[1]):
            yield "authorization header", *found.span(1)
    for found in _URL.finditer(text):
        if not is_placeholder(found[2]) and found[1] != found[2]:
            yield "password in a URL", *found.span(2)
    if not any(map(text.lower().__contains__, _IN_EVERY_NAME)):
        return
    for found in (found for rule in _APART for found in rule.finditer(text)):
        if has_letter_and_digit(found[1]) and not is_placeholder(found[1]):
            yield "password", *found.span(1)
    end = 0
    for found in _ASSIGNMENT.finditer(text):
        if found.start() >= end and (value := _assigned_secret(found)):
            end = (start := found.start("quoted" if found["quoted"] else "bare")) + len(value)
            yield "password" if found["password"] else "key or token", start, end


def _assigned_secret(found: re.Match[str]) -> str:
    value: str = found["quoted"] or found["bare"].rstrip(".)]}:")
    if len(value) < 6 or is_placeholder(value):
        return ""
    is_literal = found["quote"] in ('"', "'") and found["sign"] not in (" ", " is ", " was ")
    if _CODE.match(value) and (not is_literal or value.isupper()):
        return ""
    in_environment = found["name"].isupper() and found["sign"] == "="
    if found["password"]:
        return value if is_literal or in_environment or has_letter_and_digit(value) else ""
    if in_environment and found["name"] != "TOKEN" and not found["any_key"]:
        return value if len(value) >= 8 else ""
    value = value if is_literal else _AFTER_TOKEN.sub("", value)
    # "token 3f9a…" is as often a commit or an id as a credential.
    return (
        value if len(value) >= (24 if found["sign"] == " " else 12) and looks_random(value) else ""
    )
