"""Reading project notes: APX's Markdown blocks in `.apc/notes`, and our closing line."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

from attrs import frozen

from apx_ls import clock
from apx_ls.apc.project import Project, read_file
from apx_ls.errors import ApxError, explain
from apx_ls.secrets.scanning import LINE_BREAK, Secret, find_secrets, shortened

NOTES_FOLDER = ".apc/notes"
MAX_NOTE_CHARS = 8000
NOT_A_SECRET = "<!-- not a secret -->"
Kind = Literal["decision", "finding", "constraint", "follow-up"]

_STAMP = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)"
_UNTITLED = re.compile(rf"### {_STAMP}\s*")
_DATE_LINE = re.compile(rf"_{_STAMP}_\s*")
CLOSING_LINE = re.compile(
    rf"_(?=.+_)(?P<kind>{'|'.join(get_args(Kind))})?"
    rf"(?:(?(kind) · )from [^·]+ · {_STAMP} · message `(?P<message>[0-9a-z]{{12}})`)?_\s*"
)
_TITLE_WIDTH = 60
_LEADING_MARKUP = re.compile(r"^(?:[#>*+\s-]|\d+[.)]\s|\[[ x]\])+|\*\*|`")
_SENTENCE_END = re.compile(r"(?<=\S{3})[.!?:](?:\s|$)|[。！？：]")


@frozen
class Note:
    title: str
    """Empty for a note without one."""
    ts: str
    body: str
    """Without the closing line, which gives `kind` and `message`."""
    kind: str | None
    message: str | None
    path: Path
    line: int
    """Of its heading, from 0."""
    end_line: int
    """Its last line that is not blank: the closing line, where it has one."""

    @property
    def time(self) -> int:
        return clock.parse(self.ts)

    @property
    def place(self) -> str:
        """Its file from the project's root, and its line from 1."""
        return f"{NOTES_FOLDER}/{self.path.name}:{self.line + 1}"

    def is_between(self, since: int | None, until: int | None) -> bool:
        return (since is None or self.time >= since) and (until is None or self.time <= until)

    def as_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "ts": self.ts,
            "body": self.body,
            "kind": self.kind,
            "message": self.message,
            "path": str(self.path),
            "line": self.line,
        }


def note_start(line: str, following: str) -> tuple[str, str] | None:
    """The title and stamp of the note that starts at `line`, if one does."""
    titled = line.startswith("## ")
    found = _DATE_LINE.fullmatch(following) if titled else _UNTITLED.fullmatch(line)
    if found is None:
        return None
    try:
        clock.parse(found[1])
    except ValueError:
        return None
    return line[3:].strip() if titled else "", found[1]


def looks_escaped(line: str, following: str) -> bool:
    """Whether it is a note's start or closing line behind backslashes. Reading removes one."""
    bare = line.lstrip("\\")
    return bare != line and bool(note_start(bare, following) or CLOSING_LINE.fullmatch(bare))


def parse_notes(text: str, path: Path) -> list[Note]:
    """In the file's order. Fences hide no note, since APX can leave one open."""
    lines = [*LINE_BREAK.split(text.removeprefix("\ufeff")), ""]
    starts = [
        (at, start)
        for at, line in enumerate(lines)
        if line.startswith("##") and (start := note_start(line, lines[at + 1]))
    ]
    notes = []
    ends = [at for at, _ in starts[1:]] + [len(lines)]
    for (at, (title, ts)), end in zip(starts, ends, strict=False):
        while not lines[end - 1].strip():
            end -= 1
        body = lines[at + (2 if lines[at].startswith("## ") else 1) : end]
        closing = CLOSING_LINE.fullmatch(body[-1]) if body else None
        kind, message = closing.group("kind", "message") if closing else (None, None)
        said = _unescaped(body[:-1] if closing else body)
        notes.append(Note(title, ts, said, kind, message, path, at, end - 1))
    return notes


def note_files(project: Project) -> list[Path]:
    try:
        names = os.listdir(folder := project.inside(NOTES_FOLDER))
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names) if name.endswith(".md")]


def read_text(root: Path, path: Path) -> str:
    return (read_file(root, path) or b"").decode("utf-8-sig", "replace")


def read_notes(
    project: Project, skipped: Callable[[str], None] = lambda reason: None
) -> list[Note]:
    """Newest first. `skipped` hears of what cannot be read, such as a link that leads outside."""
    notes: list[Note] = []
    try:
        paths = note_files(project)
    except (ApxError, OSError) as error:
        paths = []
        skipped(explain(error))
    for path in paths:
        try:
            stat = path.stat()
            version = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            notes += _notes_in(project.root, path, version)
        except (ApxError, OSError) as error:
            skipped(explain(error))
    return sorted(notes, key=lambda note: note.ts[:19])[::-1]


def secrets_in_file(text: str, quick: bool = False) -> list[Secret]:
    """The secrets in a notes file, but for those on a line that is marked as a false match."""
    lines = LINE_BREAK.split(text)
    return [each for each in find_secrets(text, quick) if NOT_A_SECRET not in lines[each.line]]


def propose_title(text: str) -> str:
    """The first sentence outside a fence, cut between words and before any secret."""
    text = text[:MAX_NOTE_CHARS]
    for secret in find_secrets(text, quick=True)[:1]:
        text = text[: secret.start]
    parts = re.split(r"(?m)^\s*(?:```|~~~).*", text)
    for line in "\n".join(parts[::2] + parts[1::2]).splitlines():
        sentence = _SENTENCE_END.split(_LEADING_MARKUP.sub("", line))[0]
        title = " ".join("".join(c if c.isprintable() else " " for c in sentence).split())
        title = shortened(title, _TITLE_WIDTH)
        if any(map(str.isalnum, title)):
            return title.rstrip(" =:.")
    return ""


@lru_cache(maxsize=8192)
def _notes_in(root: Path, path: Path, version: tuple[int, ...]) -> list[Note]:
    return parse_notes(read_text(root, path), path)


def _unescaped(body: list[str]) -> str:
    said = (
        line[1:] if looks_escaped(line, following) else line
        for line, following in zip(body, [*body[1:], ""], strict=False)
    )
    return "\n".join(said).strip()
