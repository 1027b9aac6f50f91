"""Secrets that a command is given: after a flag, through a pipe, or in a client's own language."""

from collections.abc import Iterator

from apx_ls import lazily
from apx_ls.secrets.values import is_placeholder

_REST = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_QUOTED = r"""\\?(?P<quote>['"])(?P<quoted>[^\s'"\\]{4,500})\\?(?P=quote)"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>[^\s'"`\\|;-][^\s'"`\\|;]{{5,500}}))"""

# Short flags mean other things to other programs, so each is listed with the programs that take it.
_BEFORE_VALUE = {
    r"mysql\w*|mariadb[\w-]*|mycli|7z[ar]?|unrar": "-p",
    r"mongo\w*|sshpass|cqlsh|cypher-shell|rabbitmqadmin|rethinkdb|couchbase-cli|beeline"
    r"|snowsql|login|auth": "-p[ =]?",
    r"sqlcmd|bcp|[iot]sql|mssql-cli|mosquitto_\w+|ipmitool|(?:un)?zip": "-P ?",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": "(?:-a|(?i:auth)) ",
    r"ldap[a-z]+|vsql|security add-\w+-password": "-w ?",
    r"curl|etcdctl": r"""(?:-u ?|--user[ =])['"]?[^\s:'"]{0,100}:""",
    r"smbclient|rpcclient": r"""-U ?['"]?[^\s%'"]{1,100}%""",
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
_FLAG = lazily.pattern(r" (?:-[pPauUwtb]|--(?:user|token|body|value|secret)|auth |AUTH )")
# Each with words of which a text must hold one, since looking for them is far quicker.
_RULES = [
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
    }.items()
]
# A port, a word of a sentence, or the name of a variable or a file.
_NO_SECRET = lazily.pattern(
    r"[\d:.]+(?:/\w+)?|[A-Z]?[a-z]{1,9}[.,:)]*|\$\w+|[A-Z]+(?:_[A-Z]+)+|\S+\.(?:txt|json|ya?ml)"
)


def matches(text: str) -> Iterator[tuple[str, int, int]]:
    rules = [rule for signs, rule in _RULES if any(sign in text for sign in signs)]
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
