"""A shell command as its statements, far enough to see what they do to files."""

import posixpath
import re
import shlex

from attrs import Factory, define

from apx_ls import lazily

_TOKEN = lazily.pattern(
    r"""\#[^\n]*|\\\n|(?P<sign>&&|\|\||<<<|<<-?|\d?>&[\d-]|[\d&]?>[>|]?|[;|&\n<()])"""
    r"""|(?P<word>(?:[^\s'"\\;&|<>()]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)""",
    re.DOTALL,
)
# How agents quote a commit's message. Its own quotes would end the word early.
_QUOTED_TEXT = lazily.pattern(
    r""""\$\(cat <<-? ?['"]?(\w+)['"]?\n(.{0,8000}?)\n\s*\1\s*\)\"""", re.S
)
_QUOTING = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(?:\n|(.))""", re.DOTALL)
_PREFIX = lazily.pattern(r"\w+=.*|sudo|env|time|command|do|then|else|\{", re.DOTALL)


@define
class Statement:
    folder: str = ""
    """Where earlier `cd`s led, from the folder in which the command began."""
    words: list[str] = Factory(list)
    given: str | None = None
    """Its here-document or here-string."""
    source: str | None = None
    """The file after `<`."""
    target: str | None = None
    """The file after `>` or `>>`."""
    appends: bool = False
    piped_from: "Statement | None" = None

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if word and not word.startswith("-")]

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))


def statements(command: str, folder: str = "") -> list[Statement]:
    found = [Statement(folder)]
    awaited: list[tuple[Statement, str, bool]] = []
    outer: list[str] = []
    sign, at = "", 0
    quoted = _QUOTED_TEXT.search(command)
    while token := _TOKEN.search(command, at):
        if quoted and quoted.start() < at:  # It lay in a here-document, where it is only text.
            quoted = _QUOTED_TEXT.search(command, at)
        if quoted and quoted.start() < token.end() + bool(token["word"]):
            head = command[: quoted.start()] + shlex.quote(quoted[2])
            command = head + command[quoted.end() :]
            quoted = _QUOTED_TEXT.search(command, len(head))
            continue
        at, current = token.end(), found[-1]
        if word := token["word"]:
            if sign in ("<<", "<<-"):
                awaited.append((current, word, sign == "<<-"))
            else:
                _take(current, sign, _unquoted(word))
            sign = ""
        elif (sign := token["sign"] or "") in ("&&", "||", ";", "|", "&", "\n", "(", ")"):
            while sign == "\n" and awaited:
                at = _read_document(command, at, *awaited.pop(0))
            if current.program == "cd" and current.operands:
                folder = current.path(current.operands[0])
            if sign == "(":
                outer.append(folder)
            elif sign == ")" and outer:
                folder = outer.pop()
            found.append(Statement(folder, piped_from=current if sign == "|" else None))
    return [_plain_git(each) for each in found if each.words]


def _take(statement: Statement, sign: str, word: str) -> None:
    if sign == "<<<":
        statement.given = f"{word}\n"
    elif sign == "<":
        statement.source = word
    elif sign.removeprefix("1") in (">", ">>", ">|"):
        statement.target, statement.appends = word, sign.endswith(">>")
    elif not sign.endswith(">") and (statement.words or not _PREFIX.fullmatch(word)):
        statement.words.append(word)


def _read_document(command: str, at: int, statement: Statement, mark: str, tabbed: bool) -> int:
    name = _unquoted(mark)
    tabs = r"\t*" if tabbed else ""
    end = re.compile(rf"^{tabs}{re.escape(name)}\r?$\n?|\Z", re.MULTILINE).search(command, at)
    assert end
    text = command[at : end.start()]
    if tabbed:
        text = re.sub(r"(?m)^\t+", "", text)
    statement.given = re.sub(r"\\([$`\\])", r"\1", text) if name == mark else text
    return end.end()


def _unquoted(word: str) -> str:
    """shlex would take seconds for a file's worth of text."""
    return _QUOTING.sub(
        lambda part: part[1] or part[3] or re.sub(r'\\([$`"\\])', r"\1", part[2] or ""), word
    )


def _plain_git(statement: Statement) -> Statement:
    """`git -C lib mv a b` becomes `git mv a b`, in `lib`."""
    words = statement.words
    while statement.program == "git" and len(words) > 2 and words[1] in ("-C", "-c"):
        if words[1] == "-C":
            statement.folder = statement.path(words[2])
        del words[1:3]
    return statement
