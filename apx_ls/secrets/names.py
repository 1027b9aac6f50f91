"""Values that are secrets by the name that they are given, in code, configuration or prose."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from apx_ls import lazily
from apx_ls.secrets import values

# Other languages inflect these or write no spaces, so they count anywhere in a name.
_PASSWORD_WORDS = (
    *("passwort", "kennwort", "wachtwoord", "lösenord", "passord", "adgangskode", "salasana"),
    *("contraseña", "senha", "de passe", "parola", "hasło", "haslo", "heslo", "jelszó", "lozinka"),
    *("şifre", "sandi", "mật khẩu", "пароль", "пароля", "парола", "лозинка", "κωδικός", "סיסמ"),
    *("المرور", "كلمة السر", "رمز عبور", "पासवर्ड", "รหัสผ่าน", "密码", "密碼", "口令"),
    *("パスワード", "暗証番号", "비밀번호", "암호", "패스워드"),
)
# A name joins their words, and often drops their accents.
_PASSWORD_ABROAD = {
    spelt.replace(" ", joint): None
    for word in _PASSWORD_WORDS
    for spelt in (word, normalize("NFC", re.sub("[\u0300-\u036f]", "", normalize("NFD", word))))
    for joint in (" ", "_", "")
}
_KEY_ABROAD = (
    *("schlüssel", "geheim", "clave", "chave", "clé", "jeton", "ключ", "токен", "секрет"),
    *("密钥", "秘钥", "密鑰", "金鑰", "令牌", "トークン", "キー", "秘密鍵", "シークレット", "토큰"),
    *("시크릿", "키"),
)
_STEMS = ("pass", "pw", "psw", "secret", "token", "cred", "key", "auth", "sig", "salt", "psk")
_RARER_STEMS = ("login", "connect", "pdo", "hmac", "securestring")
_ALL_STEMS = (*_STEMS, *_RARER_STEMS, *_PASSWORD_ABROAD, *_KEY_ABROAD)
_ASCII_STEMS = tuple(filter(str.isascii, _ALL_STEMS))
_WORD = lazily.pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PASSWORD = lazily.pattern(
    r"\w*(?:securestring|pass(?:word|wd|phrase|code)|pwd|psw)[a-z]{0,5}|\w{0,8}pw"
    r"|(?!(?:by|com|sur|tres|over|under|multi|encom|ask)pass)\w*pass"
)
_SECRET = lazily.pattern(r"\w*(?:secret|credential|creds|psk)s?")
_TOKEN = lazily.pattern(
    r"\w*token|(?:basic)?auth|authorization|salt"
    r"|(?:api|app|access|secret|private|account|auth|master|signing|encryption|licen[cs]e)keys?"
)
# After the telling word, these make it the name of something about a secret.
_ABOUT = lazily.pattern(
    r"(?:file|path|dir|url|uri|name|id|len|length|min|max|count|type|field|label|prompt|env|var"
    r"|policy|regex|pattern|header|endpoint|ttl|expiry|expires|error|message|hint|placeholder|arn"
    r"|usage|prefix|method|mode|provider|store|helper|command|ref|version|algorithm"
    r"|backend|hasher|enabled|required|timeout|class|format|source)s?"
)
# An id of random letters may hold these.
_BY_CHANCE = lazily.pattern(r"(?=.{8})[a-z0-9]*(?:pw|psw|psk)[a-z0-9]*")
_OTHER_KEY = lazily.pattern(
    "pub|public|cache|sort|partition|primary|foreign|row|object|idempotency|host|map|lookup|ssh|gpg"
)
_IN_SIGNED_URL = ("sig", "signature", "key", "hmac")
_LOGS_IN = lazily.pattern(
    r"(?:login|connect(?:ion)?|pdo|auth|credential[\w:]*|keystore\.load)(?:=?\(| ')[^,\n]{0,200},"
)
_QUALIFIER = lazily.pattern(r"(?i)\b(?:api|access|secret|private|licen[cs]e) \Z")
_NAME_START = lazily.pattern(r"[A-Za-z0-9_.-]{0,60}")
# Chinese, Japanese and Korean go on to "is" with no space.
_NAME_END = lazily.pattern(r"[^\W是为為は는은]{0,60}+(?:[.-][A-Za-z]\w{0,30}+(?![\w(])){0,3}")

_TYPE = r"[&*]?(?:'static\ )?[A-Za-z][\w.]{0,30}(?:[\[<][\w\ ,.|]{0,30}[\]>])?[?!]?(?:\ \|\ \w+)?"
_SIGN = lazily.pattern(
    rf"""(?P<closed>\\?["'`])?\]?(?:\*\*|\ \([\w\ ]{{1,30}}\)(?=:)|（\w{{1,20}}）)?(?:
        (?P<paired>(?:(?:,|\ \{{)?\s{{1,40}}(?:\#.{{0,200}}\s+)?|,)
                \\?["']?(?i:value|default)\\?["']?\ ?[:=]\ ?
            |(?:</\w+|[^<>\n]{{0,80}})>\s{{0,40}}<(?:value|string)>
            |(?:\ [\w:]+="[^"\n]{{0,200}}"){{0,3}}>(?:<!\[CDATA\[|(?=\s*+[^\s<]++\s*+</)))
        |(?P<assigned>(?:\??\ ?:\ ?{_TYPE}|\ (?:As\ )?{_TYPE}(?=\ =)|\[\d*\]
            |\ \{{[a-z;\ ]{{4,20}}\}})?
            [\ \t]{{0,40}}(?:=>|<-|(?::|\?\??|\|\|)?=(?!=))
            |[\ \t]{{0,8}}(?::-|:\*\*|:(?![:?])|[：＝]))
        |(?P<argument>[,(])
        |(?P<said>\ ?[是为為は는은]|'s\ |\ <<<\ |\ {{1,40}}[|│—–→][ ]
            |\ (?:[^\W\d][\w@.-]*+(?<!\.)\ ){{0,5}}?
            (?:(?:is|was|ist|est?|é|to)\ |[^\W\d][\w@.-]*\ ?[:：](?=\s)))
        |(?P<spaced>[\ \t])
    )[\ \t]{{0,40}}(?:(?:!!\w+|&[a-z_-]+)\ )?  # A tag or an anchor of YAML's.
    (?:(?:[>|]-?|<<[-~]?'?[A-Z]+'?)\r?\n[\ \t]*|\(?\r?\n[\ \t]+(?=["'])
        |(?<![\w\ ,(])(?P<below>(?:\r?\n){{1,2}}[\ \t]*(?:-\ )?(?=\S++(?<![:,])(?:\r?\n|\Z))))?""",
    re.VERBOSE,
)
# A string, with its prefix or the call that wraps it: b"…", []byte("…"), String::from("…").
_LITERAL = lazily.pattern(
    r"""(?P<call>(?:new\ )?[\w:.\[\]]{1,30}\()?(?:[bruLN@\[]|r\#)?
    (?P<quote>\\?(?:\"\"\"|["'`]))(?P<value>(?:(?!(?P=quote))(?:\\.|[^\n])
        |(?<=\w)(?P=quote){2}(?=\w)  # SQL, YAML and PowerShell double a quote to escape it.
    ){1,2000}+)(?P=quote)
    |(?:[“‘«「]|\[\[|q\{|(?<=word=)\{(?=\S+\};))(?P<typeset>[^\s”’»」\]}]{1,200})[”’»」\]}]""",
    re.VERBOSE,
)
_BARE = lazily.pattern(r"(?:(?!\\[nr\"]|</|\]\]>|[\"'`](?!\w))[^\s，。；、）]){1,2000}")
# The rest of a line, and the lines of a block that it opens.
_STATEMENT = lazily.pattern(r"""["']? ?[{(]\r?\n[^{}()]{0,300}|(?:(?!; |\\n).){0,200}""")
_STRING = lazily.pattern(r"""(?<![^\W_bruLN])\\?(["'])([^\n"'\\]*)\\?\1(?P<is_name>\s*:|\s*=>)?""")
_FALLBACK = lazily.pattern(
    r"""(?:\|\||\?\?|\?:|\bor|\belse|(?i:default|fallback|value)\w*\W{1,12}|(?:_or|[oO]rElse)\w*\(.*
        |(?i:env|get|fetch|config)\w*\(["'][\w.:-]+["'],|["']\)\ \{)\ ?\Z""",
    re.VERBOSE,
)
_NAMED_OTHERWISE = lazily.pattern(r"""\w\\?["']?(?:=|\s?:\s?|\s=>\s)\[?\Z""")
_EXPANSION = lazily.pattern(r"""["']?\$\{[\w.-]+(?::[-=]?|[-=])(?!\?)([^\s{}]{1,200})\}""")
_NEXT_SETTING = lazily.pattern(r"[;&,](?=[A-Za-z][A-Za-z_-]{1,30}=)|;(?=[A-Z][a-z]+$)|&amp;|&&")
_SENTENCE = lazily.pattern(
    r"(?i)\b(?:is|are|be|must|the|an?|to|not|of|for|in|and|or|at|enter|invalid|wrong|password)\b"
)
_LINE_END = lazily.pattern(r"[ \t]*(?:\r?\n|\\n|\Z| #)")
_AFTER_KEY = lazily.pattern(r"[^\w./+=~:|%-].*")


class Name(NamedTuple):
    grade: str
    """`password`, `secret`, `token` or `key`. The later, the more random its value must look."""
    ends_with_it: bool
    is_variable: bool
    """In capitals, as in an environment."""
    is_plain_word: bool = False
    """One that prose and test reports use in another sense, so that only an assignment counts."""


_ARGUMENT = Name("password", True, False)


@lru_cache(maxsize=8192)
def telling(name: str) -> Name | None:
    """What a name says of its value, by the most telling of its words."""
    words = [word.lower() for word in _WORD.findall(name.replace("SecureS", "Secures"))]
    lower, grades = _lower(name), {}
    for at, word in enumerate(words):
        if _PASSWORD.fullmatch(word):
            grades["password"] = at
        elif _SECRET.fullmatch(word):
            grades["secret"] = at
        elif _TOKEN.fullmatch(word) or (
            word.startswith("key") and _TOKEN.fullmatch(words[at - 1] + word)
        ):
            grades["token"] = at
        elif word == "key" and len(words) > 1 and not _OTHER_KEY.fullmatch(words[at - 1]):
            grades["key"] = at
    for grade, abroad in (("password", _PASSWORD_ABROAD), ("token", _KEY_ABROAD)):
        if any(word in lower for word in abroad):
            grades.setdefault(grade, len(words))
    grade = next((each for each in ("password", "secret", "token", "key") if each in grades), "")
    after = words[max(grades.values(), default=0) + 1 :]
    is_account = grade != "password" and after[-1:] in (["user"], ["host"])
    if not grade or is_account or (after and _ABOUT.fullmatch(after[-1])):
        return None
    is_plain = lower in ("pass", "auth", "salt") or bool(_BY_CHANCE.fullmatch(name))
    return Name(grade, not after, name.isupper(), is_plain)


def _lower(text: str) -> str:
    return text.replace("İ", "I").lower()  # The one letter whose lower case is longer.


def matches(text: str) -> Iterator[tuple[str, int, int]]:
    lower, seen = _lower(text), set()
    for stem in _ASCII_STEMS if text.isascii() else _ALL_STEMS:
        end = 0
        while (at := lower.find(stem, end)) >= 0:
            end = _reach(_NAME_END, text, at + len(stem))
            start = at - _reach(_NAME_START, text[max(at - 60, 0) : at][::-1], 0)
            word, before = text[start:end], text[max(start - 5, 0) : start]
            is_second_word = word.lower() == "key" and _QUALIFIER.search(text, max(at - 9, 0), at)
            name = telling("api_key" if is_second_word else word)
            if before.endswith(("?", "&", "&amp;")) and word.lower().endswith(_IN_SIGNED_URL):
                name = name or Name("token", True, False)
            login = _LOGS_IN.match(lower, at)
            if login and (span := _in_statement(text, _ARGUMENT, login.end() - 1)):
                yield "password", *span
            if name and (start, end) not in seen:
                seen.add((start, end))
                if span := _value(text, name, start, end):
                    yield "password" if name.grade == "password" else "key or token", *span
                    end = span[1]


def _reach(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _value(text: str, name: Name, start: int, end: int) -> tuple[int, int] | None:
    """Where the secret stands that is given to the name between `start` and `end`."""
    sign = _SIGN.match(text, end)
    if name.is_plain_word and sign and not (sign["assigned"] or sign["argument"]):
        return None
    if text.endswith(('resource "', 'data "'), 0, start):  # Terraform's own name for it follows.
        return None
    if text.startswith("PASS:", start) or text[start - 1 : end + 1] == "/passwd ":
        return None
    if sign and (span := _given(text, name, sign, start)):
        return span
    return None if name.is_plain_word else _in_statement(text, name, end)


def _in_statement(text: str, name: Name, at: int) -> tuple[int, int] | None:
    """A later string of the statement: a default, or one that reads as nothing but a secret."""
    for string in _STRING.finditer(text, at + 1, _reach(_STATEMENT, text, at)):
        value, before = string[2], text[max(at - 60, 0) : string.start()]
        if string["is_name"] or not _is_secret(value, name, sure=False):
            continue
        is_free = name.grade == "password" and not _NAMED_OTHERWISE.search(before[-9:])
        if _FALLBACK.search(before[-80:]) or (is_free and values.is_strong(value)):
            return string.span(2)
    return None


def _given(text: str, name: Name, sign: re.Match[str], start: int) -> tuple[int, int] | None:
    at, is_flag = sign.end(), text[start] == "-"
    assigned = bool(sign["assigned"] or sign["paired"])
    if expansion := _EXPANSION.match(text, at):
        return expansion.span(1) if _is_secret(expansion[1], name, sure=True) else None
    if literal := _LITERAL.match(text, at):
        group = "value" if literal["value"] else "typeset"
        sure = (assigned or is_flag) and not literal["call"] and literal["quote"] != "`"
        sure |= bool(sign["argument"] and sign["closed"]) and name.is_variable
        return literal.span(group) if _is_secret(literal[group], name, sure) else None
    bare = None if sign["argument"] else _BARE.match(text, at)
    if not bare or (sign["spaced"] and re.fullmatch(r"--?[A-Za-z-]+", bare[0])):
        return None
    if sign["below"] and name.grade == "password" and not values.is_strong(bare[0]):
        return None
    is_setting = text[sign.start() : at] in ("=", ":-") and name.is_variable
    value = _trimmed(bare[0], text[start - 1 : start], is_setting)
    if sign["said"] or sign["spaced"]:  # Chinese and Japanese go on with no space.
        value = re.split("[\u3040-\u9fff\uac00-\ud7af]", value)[0]
    # A line of YAML or of a properties file, where a plain word is no variable.
    is_line = assigned and text[sign.start() : at] in ("=", ": ") and len(value) > 7
    is_line = is_line and value.isalnum() and value.islower() and name.grade == "password"
    is_line = is_line and not text[max(start - 20, 0) : start].rpartition("\n")[2].strip()
    is_line = is_line and bool(_LINE_END.match(text, at + len(value)))
    has_random_part = any(map(_is_random, re.findall(r"\w{8,}", value)))
    if values.is_code(value) and not (is_setting and has_random_part):
        return None
    if name.grade in ("token", "key") and not is_setting:
        value = _AFTER_KEY.sub("", value)
    # "token 3f9a…" is as often a commit or an id as a credential.
    if name.grade != "password" and not (
        assigned or is_flag or _WORD.findall(text, start, sign.start())[1:]
    ):
        value = value if len(value) >= (24 if sign["spaced"] else 16) else ""
    return (at, at + len(value)) if _is_secret(value, name, is_setting or is_line) else None


def _is_random(word: str) -> bool:
    return values.has_letter_and_digit(word) and values.looks_random(word)


def _trimmed(value: str, before_name: str, is_setting: bool) -> str:
    """Without what follows it: the next setting, punctuation, or a bracket that it is inside."""
    if before_name in ("?", "&"):
        value = value.partition("&")[0]
    elif before_name.strip() or not is_setting:  # In a .env file, it runs to the end.
        value = _NEXT_SETTING.split(value)[0]
    value = value.rstrip(".,;:")
    while (opener := {")": "(", "]": "[", "}": "{"}.get(value[-1:])) and (
        value.count(opener) < value.count(value[-1])
    ):
        value = value[:-1].rstrip(".,;:")
    return value


def _is_secret(value: str, name: Name, sure: bool) -> bool:
    """`sure`: the syntax says that this is the name's value, and no variable or word of prose."""
    if len(value) < 4 or values.is_placeholder(value) or (value.isupper() and "_" in value):
        return False
    if value.lower().removeprefix("mot ") in _PASSWORD_ABROAD:  # A translation.
        return False
    sure = sure and (name.ends_with_it or name.is_variable)
    if not sure and ('"' in value or (value.isalpha() and len(value) < 30 and telling(value))):
        return False
    if " " in value:
        is_phrase = value.isascii() and not (_SENTENCE.search(value) or value.istitle())
        is_phrase |= any(len(word) > 7 and _is_random(word) for word in value.split())
        return sure and is_phrase and name.grade in ("password", "secret") and len(value) < 100
    if name.grade == "password":
        if sure and (value.isascii() or not value.isalpha()):
            return name.ends_with_it or not value.isdigit()
        is_odd = values.has_letter_and_digit(value) or values.looks_random(value.strip("*_"))
        is_name = not name.ends_with_it and values.is_words(value)
        return (
            len(value) >= 6
            and is_odd
            and not (is_name or _is_place(value) or values.is_code(value))
        )
    if name.grade == "secret" and sure and name.is_variable:
        return len(value) >= 8
    return (
        len(value) >= 12
        and values.looks_random(value)
        and not (_is_place(value) or values.is_code(value))
    )


def _is_place(value: str) -> bool:
    """Such as a file and line, or a time."""
    return bool(re.search(r"\.[a-z]{1,4}(?::\d+)*$|^\d{4}-\d\d-\d\d", value)) and len(value) < 200
