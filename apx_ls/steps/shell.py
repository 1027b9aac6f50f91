"""A shell command as its statements, and what they write to files."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from attrs import Factory, define, frozen

from apx_ls import lazily
from apx_ls.log.steps import Step
from apx_ls.steps.patches import FilePatch, read_patch

# `$(…)` and `<(…)` are parts of a word. Only in an assignment is the status their command's.
_SUBSTITUTION = r"(?<!=)[$<]\((?:[^()]++|\([^()]*+\))*+\)"
_TOKEN = lazily.pattern(
    r"""\#[^\n]*|\\\n|(?P<sign>&&|\|\||<<<|<<-?|\d?>&[\d-]|[\d&]?>[>|]?|<(?!\()|[;|&\n()])"""
    rf"""|(?P<word>(?:{_SUBSTITUTION}|[^\s'"\\;&|<>()$]++|\$|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)""",
    re.DOTALL,
)
# How agents quote a commit's message. Its own quotes would end the word early.
_QUOTED_TEXT = lazily.pattern(
    r""""\$\(cat <<-? ?['"]?(\w+)['"]?\n(.{0,8000}?)\n\s*\1\s*\)\"""", re.S
)
_QUOTING = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(?:\n|(.))""", re.DOTALL)
_PREFIX = lazily.pattern(r"\w+=.*|sudo|env|time|command|do|then|else|\{", re.DOTALL)
_MAY_WRITE = lazily.pattern(r"(?<![2&])>(?!&| ?/dev/)|\b(?:tee|apply|patch|mv|cp|rm|sed|perl)\b")
_IN_PLACE = lazily.pattern(r"-[a-zA-Z0]{0,3}i.*|--in-place.*")
_REWRITING = lazily.pattern(
    r"git (?:restore|stash(?! list| show)|reset --hard|checkout (?:\S+ )?--|rebase|merge|revert"
    r"|cherry-pick|pull)(?!\S)"
    r"|(?!git|grep|rg|echo|which|ls)(?:\S+ ){0,3}(?:black|isort|rustfmt|fmt|format)(?!\S)"
    r"|.* --(?:fix|write)(?!\S)|go(?:fmt|imports) .*-w"
)
_SCRIPT = lazily.pattern(
    r"(?:(?:uv|poetry|pipenv) run |timeout \S+ )?(?:(?:\S*/)?"
    r"(?:python[\d.]*|node|deno|bun|tsx|ruby|php|perl(?! -\w*i)|(?:ba|z)?sh|pwsh|make|just|npx)"
    r"|(?:npm|pnpm|yarn|go|cargo) (?:run|generate)|\.\.?/\S+|(?:scripts?|bin|tools)/\S+"
    r"|\S+\.(?:sh|py))(?!\S)"
)
_ONLY_CHECKS = lazily.pattern(
    r"(?:\S+ ){0,4}?(?:\S*/)?(?:(?:py|unit|vi)?test|jest|mypy|ruff|(?:es)?lint|(?:type)?check"
    r"|--version|--help)(?:\.sh)?(?!\S)"
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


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


def statements_of(step: Step) -> list[Statement]:
    """With their folders counted from the project's root."""
    given = step["args"] if isinstance(step["args"], dict) else {}
    asked = given.get("workdir") or given.get("dir_path") or given.get("cwd")
    folder = posixpath.join(step.get("folder", ""), asked if isinstance(asked, str) else "")
    return statements(step.get("command", ""), folder)


@frozen
class ShellWrite:
    """With no text, patch or source, all that is known is that the file changed."""

    path: str
    """As typed, after any `cd`."""
    text: str | None = None
    appends: bool = False
    patch: FilePatch | None = None
    sources: list[str] = Factory(list)
    """The files that were moved or copied into it."""


def shell_writes(trace: list[Step]) -> Iterator[tuple[Step, ShellWrite]]:
    made: dict[str, str] = {}  # The files written whole so far, one of which may be a patch.
    for step in trace:
        made |= {edit["path"]: edit["new"] for edit in step.get("edits", ()) if not edit["old"]}
        for statement in _statements_run(step):
            for write in _writes(statement, made):
                if write.text is not None and not write.appends:
                    made[write.path] = write.text
                if not write.path.startswith("/dev/"):
                    yield step, write


def may_rewrite(step: Step) -> bool:
    """Whether it ran a formatter, a script or the like, which may change unnamed files."""
    parts = statements(step.get("command", "")) if step["status"] != "denied" else []
    words = (each.words[:20] for each in parts if {"--check", "--diff"}.isdisjoint(each.words))
    return any(
        _REWRITING.match(line) or (_SCRIPT.match(line) and not _ONLY_CHECKS.match(line))
        for line in map(" ".join, words)
    )


def _take(statement: Statement, sign: str, word: str) -> None:
    if sign == "<<<":
        statement.given = f"{word}\n"
    elif sign == "<":
        statement.source = word
    elif sign.removeprefix("1") in (">", ">>", ">|"):
        statement.target, statement.appends = word, sign.endswith(">>")
    elif not sign.endswith(">") and (statement.words or not _PREFIX.fullmatch(word)):
        statement.words.append(word)


def _unquoted(word: str) -> str:
    """shlex would take seconds for a file's worth of text."""
    return _QUOTING.sub(
        lambda part: part[1] or part[3] or re.sub(r'\\([$`"\\])', r"\1", part[2] or ""), word
    )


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


def _plain_git(statement: Statement) -> Statement:
    """`git -C lib mv a b` becomes `git mv a b`, in `lib`."""
    words = statement.words
    while statement.program == "git" and len(words) > 2 and words[1] in ("-C", "-c"):
        if words[1] == "-C":
            statement.folder = statement.path(words[2])
        del words[1:3]
    return statement


def _statements_run(step: Step) -> list[Statement]:
    command = step.get("command", "")
    if step["status"] == "denied" or "edits" in step or not _MAY_WRITE.search(command):
        return []
    parts = statements_of(step)
    # A failure is the last statement's, as when the tests fail on the file just written.
    return parts if step["status"] == "ok" else parts[:-1]


def _writes(statement: Statement, made: dict[str, str]) -> Iterator[ShellWrite]:
    program, names, words = statement.program, statement.operands, statement.words
    if program == "git" and names:
        program, names = f"git {names[0]}", names[1:]
    paths = [statement.path(name) for name in names]
    if program == "tee":
        appends = "-a" in words or "--append" in words
        yield from (ShellWrite(path, _input(statement, made), appends) for path in paths)
    elif program in ("patch", "git apply"):
        if {"--check", "--dry-run", "--stat", "--cached", "-R", "--reverse"}.isdisjoint(words):
            text = _input(statement, made) or "".join(made.get(path, "") for path in paths)
            for patch in read_patch(text):
                yield ShellWrite(statement.path(patch.path or patch.old_path or ""), patch=patch)
    elif program in ("mv", "cp", "git mv") and len(paths) > 1:
        into_folder = len(paths) > 2 or names[-1].endswith(("/", "."))
        for source in paths[:-1]:
            inside = posixpath.normpath(f"{paths[-1]}/{posixpath.basename(source)}")
            yield ShellWrite(inside if into_folder else paths[-1], sources=[source])
    elif program in ("rm", "git rm"):
        yield from map(ShellWrite, paths)
    elif program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, words)):
        yield from map(ShellWrite, paths[max(words.count("-e"), 1) :])
    if statement.target and program != "tee":
        copies = program in ("cat", "head", "tail", "sed")
        yield ShellWrite(
            statement.path(statement.target),
            _printed(statement, made),
            statement.appends,
            sources=paths[-1 if program != "cat" else 0 :] if copies else [],
        )


def _input(statement: Statement, made: dict[str, str]) -> str | None:
    if statement.source:
        return made.get(statement.path(statement.source))
    return _printed(statement.piped_from, made) if statement.piped_from else statement.given


def _printed(statement: Statement, made: dict[str, str]) -> str | None:
    program, (_, *words) = statement.program, statement.words or [""]
    if program == "cat":
        names = statement.operands
        if not names:
            return statement.given
        return made.get(statement.path(names[0])) if len(names) == 1 else None
    if program == "echo":
        text = " ".join(word for word in words if word not in ("-e", "-n"))
        return (_unescaped(text) if "-e" in words else text) + "\n" * ("-n" not in words)
    if program == "printf" and words:
        form = _unescaped(words[0])
        if len(words) == 1:
            return form.replace("%%", "%")
        if form.count("%") == form.count("%s") == 1 and len(form) < 100:
            return "".join(form.replace("%s", word) for word in words[1:])
    return None


def _unescaped(text: str) -> str:
    return re.sub(r"\\([nt\\])", lambda found: _ESCAPES[found[1]], text)
