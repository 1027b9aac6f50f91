"""Our own rules for secrets: the commonest tokens, and what kingfisher does not look for."""

import re
from collections.abc import Iterator

from apx_ls import lazily
from apx_ls.secrets import key_lines, names, shell
from apx_ls.secrets.values import has_letter_and_digit, is_placeholder, key_runs, looks_random

_PRIVATE_KEY = lazily.pattern(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:(?:\s|\\[rn]|Proc-Type: \S+|DEK-Info: \S+)*+[A-Za-z0-9+/=]{16,}+)++"
    r"(?:[\w+/=\s\\]{0,40}-----END [A-Z0-9 ]{0,50}-----)?"
)
# Where a rule has a group, that is the secret and the rest is context.
_SHAPES = {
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
_HEADER = lazily.pattern(
    r"(?:[Bb]earer|Basic|(?i:authorization)\W{1,4}\w{2,10}) +([\w.~+/-]{16,}=*)", re.ASCII
)
_COOKIE = lazily.pattern(
    r"(?i:cookie):[^\n]{0,500}?(?i:session|sid|auth)\w{0,20}=([\w.%+/=-]{16,})", re.ASCII
)
# A password may hold a slash or an @, so it runs to the last @. A port and a path are none.
_URL = lazily.pattern(r"""://([^\s:/"']{0,100}):(?!\d{1,5}[/?#])([^\s"'`]{1,200})@[\w\[$]""")
_URL_TOKEN = lazily.pattern(r"://([\w.~%-]{16,})(?::(?:x-oauth-basic)?)?@\w")
# Known by its position alone, as for Go's MySQL driver, Oracle, JDBC and in .pgpass.
_CONNECTIONS = {
    "@tcp(": lazily.pattern(r"""\w:([^\s"'`:]{4,200})@tcp\("""),
    "@unix(": lazily.pattern(r"""\w:([^\s"'`:]{4,200})@unix\("""),
    "jdbc:oracle": lazily.pattern(r"jdbc:oracle:\w+:\w+/(\S{4,200})@"),
    "sqlplus": lazily.pattern(r"sqlplus(?: -\w+)* \w+/(\S{4,200})@"),
    "getConnection(": lazily.pattern(r'getConnection\([^\n]{1,200}, ?"([^\s"]{4,200})"\)'),
    "code=": lazily.pattern(r"[?&]code=((?=[\w%-]{0,40}\d)[\w%=-]{20,})"),
    ":5432:": lazily.pattern(r":5432:[\w*-]+:[\w*-]+:(\S{4,200})"),
}
_LOGIN = lazily.pattern(r"""(?<![^\s"'`=(])(?!mailto)\w+:([^\s"'`:/@]{6,200})@[\w.-]+(?::\d+)?/""")
_AT_HOST = lazily.pattern(r"@[\w.-]{1,100}(?::\d+)?/")
_AROUND = 600


def matches(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and the offsets of each match, the surest rules first. They may overlap."""
    if "PRIVATE KEY" in text:
        yield from (("private key", *found.span()) for found in _PRIVATE_KEY.finditer(text))
    # Most text holds nothing like a key, and these rules would take most of the time.
    for start, end in _lines_with_keys(text):
        yield from ((kind, start + a, start + b) for kind, a, b in _keys(text[start:end]))
        yield from key_lines.full_lines(text, start, end)
    yield from key_lines.last_lines(text)
    yield from shell.matches(text)
    if "@" in text and "://" in text:
        for found in _URL.finditer(text):
            if not is_placeholder(found[2]) and found[1] != found[2]:
                yield "password in a URL", *found.span(2)
    for host in _AT_HOST.finditer(text):
        login = _LOGIN.search(text, max(host.start() - 250, 0), host.end())
        if login and looks_random(login[1]):
            yield "password", *login.span(1)
    for sign, rule in _CONNECTIONS.items():
        for found in rule.finditer(text) if sign in text else ():
            if not is_placeholder(found[1]):
                yield "password", *found.span(1)
    yield from names.matches(text)


def _lines_with_keys(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for start, end in key_runs(text):
        if start >= done:
            line = text.rfind("\n", done, start) + 1 or done
            done = len(text) if (line_end := text.find("\n", end)) < 0 else line_end
            yield max(line, start - _AROUND), done


def _keys(line: str) -> Iterator[tuple[str, int, int]]:
    for kind, rule in _RULES.items():
        for found in rule.finditer(line):
            if "xxxxxx" not in found[0].lower():
                yield kind, *found.span(rule.groups)
    for found in _PREFIXED.finditer(line):
        if looks_random(found[1]):
            yield "key or token", *found.span()
    for kind, rule in (("authorization header", _HEADER), ("key or token", _URL_TOKEN)):
        for found in rule.finditer(line):
            if looks_random(found[1]):
                yield kind, *found.span(1)
    for found in _COOKIE.finditer(line):
        if has_letter_and_digit(found[1]) and not is_placeholder(found[1]):
            yield "password", *found.span(1)
