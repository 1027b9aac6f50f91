"""What a step's shell command wrote: the text where the command holds it, else only the file."""

import posixpath
import re
from collections.abc import Iterator

from attrs import Factory, frozen

from apx_ls import lazily
from apx_ls.ledger.steps import Step
from apx_ls.steps.patches import FilePatch, read_patch
from apx_ls.steps.shell import Statement, statements

_MAY_WRITE = lazily.pattern(r"(?<![2&])>(?!&| ?/dev/)|\b(?:tee|apply|patch|mv|cp|rm|sed|perl)\b")
_IN_PLACE = lazily.pattern(r"-[a-zA-Z0]{0,3}i.*|--in-place.*")
_REWRITING = lazily.pattern(
    r"git (?:restore|stash(?! list| show)|reset --hard|checkout (?:\S+ )?--|rebase|merge|revert"
    r"|cherry-pick|pull)(?!\S)"
    r"|(?!git|grep|rg|echo|which|ls)(?:\S+ ){0,3}(?:black|isort|rustfmt|fmt|format)(?!\S)"
    r"|.* --(?:fix|write)(?!\S)|go(?:fmt|imports) .*-w"
)
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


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
    """Whether it ran a formatter or the like, which changes files that it does not name."""
    parts = statements(step.get("command", "")) if step["status"] != "denied" else []
    words = (each.words[:20] for each in parts if {"--check", "--diff"}.isdisjoint(each.words))
    return any(_REWRITING.match(" ".join(each)) for each in words)


def _statements_run(step: Step) -> list[Statement]:
    command = step.get("command", "")
    if step["status"] == "denied" or "edits" in step or not _MAY_WRITE.search(command):
        return []
    given = step["args"] if isinstance(step["args"], dict) else {}
    folder = given.get("workdir") or given.get("dir_path") or given.get("cwd")
    parts = statements(command, folder if isinstance(folder, str) else "")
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
