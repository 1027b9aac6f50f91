"""Our own rules for secrets: the commonest tokens, and what kingfisher does not look for."""

import re
from collections.abc import Iterator

from apx_ls import lazily
from apx_ls.secrets import names
from apx_ls.secrets.values import (
    has_letter_and_digit,
    is_placeholder,
    is_strong,
    key_runs,
    looks_random,
)

# PEM wraps at 64 characters and OpenSSH at 70.
_FULL = lazily.pattern(r"(?:(?<=\\n)|(?<![\w+/\\])|(?<=^\+))[A-Za-z0-9+/]{64,}+=*", re.MULTILINE)
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
# Indentation, a diff's sign, a line number, or the quote of a string in code.
_MARGIN = r"""(?:[^\s:]{1,200}:\d{0,7}:?)?[ \t]*(?:\d{1,7}[→\t:|-])?[ \t"'+-]*"""
_STARTS_LINE = lazily.pattern(rf"(?:^|\n|\\n){_MARGIN}\Z")
_ENDS_LINE = lazily.pattern(rf"""["' ]*(?:{_BREAK}|\Z)""")
_PART_BEFORE = lazily.pattern(rf"(?:^|\n|\\n){_MARGIN}?([A-Za-z0-9+/]{{1,70}}){_BREAK}{_MARGIN}\Z")
_PART_AFTER = lazily.pattern(rf"""{_BREAK}{_MARGIN}?([A-Za-z0-9+/]+=*)(?=["']|{_BREAK}|\Z)""")
_LAST_LINE = lazily.pattern(
    rf"(?:^|\n|\\n){_MARGIN}?([A-Za-z0-9+/]{{4,70}}=*){_BREAK}{_MARGIN}?-----END [A-Z ]*PRIVATE"
)
_ARMOUR = lazily.pattern(r"-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----")
_REST = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_QUOTED = r"""\\?(?P<quote>['"])(?P<quoted>[^\s'"\\]{4,500})\\?(?P=quote)"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>[^\s'"`\\|;-][^\s'"`\\|;]{{5,500}}))"""

# Short flags mean other things to other programs, so each is listed with the programs that take it.
_BEFORE_VALUE = {
    r"mysql\w*|mariadb[\w-]*|mycli|7z[ar]?|unrar": "-p",
    r"mongo\w*|sshpass|cqlsh|cypher-shell|rabbitmqadmin|rethinkdb|couchbase-cli|beeline"
    r"|snowsql|twine|login|auth": "-p[ =]?",
    r"sqlcmd|bcp|[iot]sql|mssql-cli|mosquitto_\w+|ipmitool|(?:un)?zip": "-P ?",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": "(?:-a|(?i:auth)) ",
    r"ldap[a-z]+|vsql|security add-\w+-password": "-w ?",
    r"curl|etcdctl|lftp|smbclient|rpcclient|(?:https?|xh)(?= )": (
        r"""(?:-[a-zA-Z]{0,4}[uUa] ?|--(?:proxy-)?user[ =]|--auth )['"]?[\w@.\\$-]{0,100}[:,%]"""
    ),
    r"x?freerdp|ssh-keygen|nuget|openssl enc": "(?:/p:|-[NPk] )",
    r"htpasswd(?= -\w*b)": r"-\w+ \S+ \S+ ",
    r"openssl": "-pass(?:in|out)? pass:",
    r"influx|login": "(?:-t|--token)[ =]",
    r"secrets? (?:set|create|put)": "(?:-b|--body|--value|--secret-string)[ =]",
}
_LOGS_IN = (
    r"(?! *(?:[ef]?grep|rg|sed|awk|jq|tee|cat)\b)" + _REST + r"(?:\b(?:login|auth|chpasswd|kinit)\b"
    r"|-stdin\b|--with-token|--passphrase-fd|\bsudo -\w*S|\bsecrets? (?:set|create|put)\b)"
)
_PROGRAM_RULES = [
    lazily.pattern(rf"\b(?:{names})\b{_REST}\s{flag}{_VALUE}")
    for names, flag in _BEFORE_VALUE.items()
]
_ANY_PROGRAM = lazily.pattern(rf"\b(?:{'|'.join(_BEFORE_VALUE)})\b")
_FLAG = lazily.pattern(
    r" (?:-[pPNkauUwtb]|-\w+u |/p:|--(?:user|proxy|auth|token|body|value|secret)|auth |AUTH )"
)
# Each with words of which a text must hold one, since looking for them is far quicker.
_COMMAND_RULES = [
    (signs, lazily.pattern(shape))
    for signs, shape in {
        ("-pass", "requirepass", "masterauth", "storepass", "keypass"): (
            rf"-(?:-pass|-?password|-requirepass|-masterauth|storepass|keypass)[ =]{_VALUE}"
        ),
        ("echo ", "printf "): (
            rf"""(?:echo|printf)(?: -\w+| ['"]?%s(?:\\n)?['"]?)* {_VALUE}(?:\\n)?\s*\|{_LOGS_IN}"""
        ),
        ("<<<",): rf"(?:login|-stdin|--with-token)\b{_REST}<<< ?{_VALUE}",
        ("IDENTIFIED ", "identified ", " PASSWORD ", "with password"): (
            r"\b(?:(?i:identified(?: with \w+)? by)|(?:WITH|LOGIN|ENCRYPTED) PASSWORD"
            rf"|with password) {_VALUE}"
        ),
        ("net user ", "vault login ", "add_user ", "wpa_passphrase "): (
            rf"\b(?:(?:net user|add_user|wpa_passphrase) \S+|vault login) (?!/){_VALUE}"
        ),
        ("| ConvertTo-Secure",): rf"{_VALUE} \| ConvertTo-SecureString",
    }.items()
]
# A port, a word of a sentence, or the name of a variable or a file.
_NO_SECRET = lazily.pattern(
    r"[\d:.]+(?:/\w+)?|[A-Z]?[a-z]{1,9}[.,:)]*|\$\w+|[A-Z]+(?:_[A-Z]+)+|\S+\.(?:txt|json|ya?ml)"
)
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
    "webhook": r"/webhooks?/\d{8,}/([\w-]{32,})",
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
    r"(?:(?i:cookie)[: ]| -b )[^\n]{0,500}?(?i:session|sid|auth)\w{0,20}=([\w.%+/=-]{16,})",
    re.ASCII,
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
    "543": lazily.pattern(r":(?:543\d|6543):[A-Za-z*][\w-]*:[\w*-]+:(\S{4,200})"),
    "_PAT=": lazily.pattern(r"""_PAT=["']?(\w{20,})"""),
}
_LOGIN = lazily.pattern(r"""(?<![^\s"'`=(])(?!mailto)\w+:([^\s"'`:/@]{6,200})@[\w.-]+(?::\d+)?/""")
# In prose: after a user's name, or before the words that say what it is.
_PAIR = lazily.pattern(
    r"(?:og ?in|ign in|redentials|reds)\b[\w :*`@.-]{1,50}?[\w`](?: / |:)`?([^\s`'\"]{6,200}+)"
)
_CALLED_PASSWORD = lazily.pattern(r" (?:as|is|for) (?:the |my |its |our )?(?:\w+ )?password\b")
_LAST_WORD = lazily.pattern(r"""([^\s`'"]+)[`'"]?\Z""")
_AT_HOST = lazily.pattern(r"@[\w.-]{1,100}(?::\d+)?/")
_AROUND = 600


def _full_lines(text: str, first: int, last: int) -> Iterator[tuple[str, int, int]]:
    """Between those offsets, with the cut lines beside them."""
    for line in _FULL.finditer(text, first, last) if last - first >= 64 else ():
        start, end = line.span()
        before = text[max(0, start - 300) : start]
        if not (_is_key_line(line[0]) and _STARTS_LINE.search(before)):
            continue
        if not _ENDS_LINE.match(text, end) or _is_public(text, start):
            continue
        yield "private key", start, end
        if (part := _PART_BEFORE.search(before)) and not _is_word(part[1]):
            shift = start - len(before)
            yield "private key", shift + part.start(1), shift + part.end(1)
        if (part := _PART_AFTER.match(text, end)) and not _is_word(part[1]):
            yield "private key", *part.span(1)


def _last_lines(text: str) -> Iterator[tuple[str, int, int]]:
    if "-----END" in text:
        for last in _LAST_LINE.finditer(text):
            if not _is_word(last[1]):
                yield "private key", *last.span(1)


def _is_key_line(line: str) -> bool:
    body = line[1:] if line[0] == "+" and len(line) in (65, 71) else line
    capitals = sum(map(str.isupper, body))
    return len(body) in (64, 70) and 12 <= capitals < len(body) and not _is_hex(body)


def _is_hex(text: str) -> bool:
    return not text.strip("0123456789abcdefABCDEF")


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) < 16 and (text[1:].islower() or text.isupper())


def _is_public(text: str, at: int) -> bool:
    """Whether it stands in a certificate, a public key or a signature."""
    opened = [*_ARMOUR.finditer(text, max(0, at - 10_000), at)][-1:]
    closed = _ARMOUR.search(text, at, at + 10_000)
    if closed and closed[1] == "END":
        return "PRIVATE" not in closed[2]
    return any(mark[1] == "BEGIN" and "PRIVATE" not in mark[2] for mark in opened)


def _command_matches(text: str) -> Iterator[tuple[str, int, int]]:
    rules = [rule for signs, rule in _COMMAND_RULES if any(sign in text for sign in signs)]
    every = [found for rule in rules for found in rule.finditer(text)]
    end = 0
    for flag in _FLAG.finditer(text):
        start = max(flag.start() - 300, 0)
        if flag.end() + 600 > end and _ANY_PROGRAM.search(text, start, flag.end() + 2):
            end = flag.end() + 2000
            every += [found for rule in _PROGRAM_RULES for found in rule.finditer(text, start, end)]
    for found in every:
        group = "quoted" if found["quoted"] else "bare"
        value = found[group]
        is_word = _NO_SECRET.fullmatch(value) and not (group == "quoted" and value.isalnum())
        if not is_word and not is_placeholder(value):
            yield "password", *found.span(group)


def matches(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and the offsets of each match, the surest rules first. They may overlap."""
    if "PRIVATE KEY" in text:
        yield from (("private key", *found.span()) for found in _PRIVATE_KEY.finditer(text))
    # Most text holds nothing like a key, and these rules would take most of the time.
    for start, end in _lines_with_keys(text):
        yield from ((kind, start + a, start + b) for kind, a, b in _keys(text[start:end]))
        yield from _full_lines(text, start, end)
    yield from _last_lines(text)
    yield from _command_matches(text)
    if "@" in text and "://" in text:
        for found in _URL.finditer(text):
            if not is_placeholder(found[2]) and found[1] != found[2]:
                yield "password in a URL", *found.span(2)
    for host in _AT_HOST.finditer(text):
        login = _LOGIN.search(text, max(host.start() - 250, 0), host.end())
        if login and looks_random(login[1]):
            yield "password", *login.span(1)
    ends = [each.start() for each in _CALLED_PASSWORD.finditer(text)] if "password" in text else []
    before = (_LAST_WORD.search(text, max(end - 200, 0), end) for end in ends)
    for said in (*_PAIR.finditer(text), *filter(None, before)):
        if is_strong(value := said[1].rstrip(".,")):
            yield "password", said.start(1), said.start(1) + len(value)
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
