"""Reading project notes: APX's Markdown blocks in `.apc/notes`, and our closing line."""

import os
import re
from base64 import b32encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2s
from pathlib import Path
from stat import S_ISREG
from typing import Literal, NamedTuple, NotRequired, TypedDict

from apx_ls import clock
from apx_ls.apc.named import Changes, Named, names_in, names_of
from apx_ls.apc.project import MAX_FILE_BYTES, Project, read_file
from apx_ls.errors import ApxError, explain
from apx_ls.home import forgotten
from apx_ls.secrets.scanning import LINE_BREAK, Secret, find_secrets, shortened

NOTES_FOLDER = ".apc/notes"
MAX_NOTE_CHARS = 8000
NOT_A_SECRET = "<!-- not a secret -->"
Kind = Literal["decision", "finding", "constraint", "follow-up"]
KINDS: dict[Kind, str] = {
    "decision": "what was chosen, and why",
    "finding": "something learned",
    "constraint": "a rule that agents must follow",
    "follow-up": "work left to do",
}
_STAMP = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)"
_UNTITLED = re.compile(rf"### {_STAMP}\s*")
_DATE_LINE = re.compile(rf"_{_STAMP}_\s*")
CLOSING_LINE = re.compile(
    rf"_(?=.+_)(?P<kind>{'|'.join(KINDS)})?"
    rf"(?:(?(kind) · )(?P<source>from [^·]+ · {_STAMP} · "
    r"message `(?P<message>[0-9a-z]{12})`))?_\s*"
)
# A line of its own, before the closing line, which earlier versions must still recognise.
ENDING_LINE = re.compile(
    r"[_*](replaces|retires) note `([2-7a-z]{12})`(?: for `([2-7a-z]{12})`)?"
    r"((?:, not `[2-7a-z]{12}`)*)[_*]\s*"
)
_NONE = (None, None, None)
_HALF_ID = 6
_TITLE_WIDTH = 60
_TELLING_BYTES = 14
_LEADING_MARKUP = re.compile(r"^(?:[#>*+\s-]|\d+[.)]\s|\[[ x]\])+|\*\*|`")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_LONG_PATH = re.compile(r"(?<!\S)\S{20,}/(?=[^\s/])")
_LEAD_IN = re.compile(
    r"(?:(?:yes|yeah|no|ok|okay|sure|right|done|great|good|perfect|so|actually|in short)"
    r"(?:[,.!:]|\s[—–-])\s*)+",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=\S{3})[.!?:](?:\s|$)|[。！？：]")


class Ending(NamedTuple):
    """What a note says of an earlier one."""

    verb: str
    """`replaces` or `retires`."""
    note: str
    successor: str | None = None
    """The note that it is retired for, where that was saved first."""
    spared: str = ""
    """`, not ID` for each other note of the same time, which an edit could confuse it with."""


class NoteJson(TypedDict):
    id: str
    title: str
    ts: str
    body: str
    kind: str | None
    message: str | None
    path: str
    line: int
    status: str
    replaces: str | None
    replacedBy: str | None
    reason: str | None
    missing: NotRequired[list[str]]
    renamed: NotRequired[dict[str, str]]


@dataclass(frozen=True)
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
    ends: Ending | None = None
    source: str = ""
    """The part of its closing line that names the message."""
    ended_by: "Note | None" = None
    """The note that replaces or retires it, which only `read_notes` can know."""
    changes: Changes | None = None
    """To what it names, which only `with_changes` can know."""

    @property
    def id(self) -> str:
        """The same in every clone. Its first half is of the time alone, and outlasts an edit."""
        said = f"{self.title} {self.body} {self.kind} {self.ends and self.ends.note}"
        return _half_id(self.ts) + _half_id(" ".join(said.split()))

    @property
    def is_retirement(self) -> bool:
        return self.ends is not None and self.ends.verb == "retires"

    @property
    def status(self) -> Literal["standing", "replaced", "retired", "done"]:
        if self.ended_by is None:
            return "retired" if self.is_retirement else "standing"
        if self.replaced_by:
            return "replaced"
        return "done" if self.kind == "follow-up" else "retired"

    @property
    def replaced_by(self) -> str | None:
        by = self.ended_by
        return (by.ends.successor if by.is_retirement else by.id) if by and by.ends else None

    @property
    def reason(self) -> str | None:
        """Why it was retired, if that was said."""
        by = self.ended_by
        return by.body if by and by.is_retirement and by.body else None

    @property
    def name(self) -> str:
        return self.title or propose_title(self.body) or self.id

    @property
    def stands(self) -> bool:
        return self.status == "standing"

    @property
    def time(self) -> int:
        return clock.parse(self.ts)

    @property
    def place(self) -> str:
        """Its file from the project's root, and its line from 1."""
        return f"{NOTES_FOLDER}/{self.path.name}:{self.line + 1}"

    def is_between(self, since: int | None, until: int | None) -> bool:
        return (since is None or self.time >= since) and (until is None or self.time <= until)

    def as_json(self) -> NoteJson:
        plain: NoteJson = {
            "id": self.id,
            "title": self.title,
            "ts": self.ts,
            "body": self.body,
            "kind": self.kind,
            "message": self.message,
            "path": str(self.path),
            "line": self.line,
            "status": self.status,
            "replaces": self.ends.note if self.ends and not self.is_retirement else None,
            "replacedBy": self.replaced_by,
            "reason": self.reason,
        }
        if self.changes:
            plain["missing"], plain["renamed"] = self.changes
        return plain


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


def is_trailer(line: str) -> bool:
    """Whether, at a note's end, it would be read as ours rather than as the body."""
    return bool(CLOSING_LINE.fullmatch(line) or ENDING_LINE.fullmatch(line))


def looks_escaped(line: str, following: str) -> bool:
    """Whether it is a note's start or trailer behind backslashes. Reading removes one."""
    bare = line.lstrip("\\")
    return bare != line and bool(note_start(bare, following) or is_trailer(bare))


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
        closing, ending = _take_last(body, CLOSING_LINE), _take_last(body, ENDING_LINE)
        kind, message, source = closing.group("kind", "message", "source") if closing else _NONE
        earlier = Ending(*ending.groups()) if ending else None
        said = _unescaped(body)
        notes.append(Note(title, ts, said, kind, message, path, at, end - 1, earlier, source or ""))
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
    """Newest first, with those that no longer stand. A retirement is told by the note it ends.

    `skipped` hears of what cannot be read, such as a link that leads outside.
    """
    notes: list[Note] = []
    blocked = len(forgotten.read().texts)
    try:
        paths = note_files(project)
    except (ApxError, OSError) as error:
        paths = []
        skipped(explain(error))
    for path in sorted(paths, key=lambda path: path.stem):  # A file comes before its copies.
        if (name := os.fsencode(path.name).decode(errors="replace")) != path.name:
            skipped(f"{NOTES_FOLDER}/{name} has a name that is not UTF-8. Rename it.")
            continue
        try:
            stat = path.stat()
            version = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, blocked)
            notes += _notes_in(project.root, path, version)
        except (ApxError, OSError) as error:
            skipped(explain(error))
    # A sync tool's conflicted copy repeats the notes that both machines had.
    first: dict[tuple[object, ...], Note] = {}
    once = [
        note
        for note in notes
        if first.setdefault((note.ts, note.title, note.body, note.ends), note).path == note.path
    ]
    return _with_endings(sorted(once, key=lambda note: note.ts[:19]))[::-1]


def standing_notes(project: Project) -> list[Note]:
    """Newest first: all that a lens, a hover or a model is to be shown."""
    return [note for note in read_notes(project) if note.stands]


def secrets_in_file(text: str, quick: bool = False) -> list[Secret]:
    """The secrets in a notes file, but for those on a line that is marked as a false match."""
    lines = LINE_BREAK.split(text)
    return [each for each in find_secrets(text, quick) if NOT_A_SECRET not in lines[each.line]]


def propose_title(text: str) -> str:
    """The first telling sentence outside a fence, cut between words and before any secret."""
    text = text[:MAX_NOTE_CHARS]
    for secret in find_secrets(text, quick=True)[:1]:
        text = text[: secret.start]
    parts = re.split(r"(?m)^\s*(?:```|~~~).*", text)
    titles: list[str] = []
    for line in "\n".join(parts[::2] + parts[1::2]).splitlines()[:20]:
        line = _LONG_PATH.sub("…/", _LEADING_MARKUP.sub("", _LINK.sub(r"\1", line)))
        for sentence in _SENTENCE_END.split(line):
            title = " ".join("".join(c if c.isprintable() else " " for c in sentence).split())
            lead = _LEAD_IN.match(title)
            title = title[lead.end() if lead else 0 :] or title
            if lead or titles:
                title = re.sub(r"^[a-z]{2,} ", lambda word: word[0].capitalize(), title)
            if any(map(str.isalnum, title)):
                titles.append(shortened(title, _TITLE_WIDTH).rstrip(" =:.,"))
    # Bytes, since a few characters make a sentence in Chinese.
    telling = (each for each in titles if len(each.encode()) >= _TELLING_BYTES)
    return next(telling, titles[0] if titles else "")


@lru_cache(maxsize=8192)
def _notes_in(root: Path, path: Path, version: tuple[int, ...]) -> list[Note]:
    stat = path.lstat()
    # Its folder is known to lie inside, and to resolve each file again would slow the brief.
    plain = S_ISREG(stat.st_mode) and stat.st_size <= MAX_FILE_BYTES
    text = path.read_bytes().decode(errors="replace") if plain else read_text(root, path)
    return parse_notes(forgotten.without_texts(text), path)


@lru_cache(maxsize=32768)
def _half_id(text: str) -> str:
    return b32encode(blake2s(text.encode(), digest_size=5).digest())[:_HALF_ID].decode().lower()


def _with_endings(notes: list[Note]) -> list[Note]:
    """Oldest first, so that of two people who ended one note, the first is named."""
    if not any(note.ends for note in notes):
        return notes
    by_time: dict[str, list[Note]] = {}
    for note in notes:
        by_time.setdefault(_half_id(note.ts), []).append(note)
    enders: dict[str, Note] = {}
    told = set()
    for later in notes:
        if later.ends:
            wanted = later.ends.note
            near = [n for n in by_time.get(wanted[:_HALF_ID], ()) if n.ends != later.ends]
            ids = {n.id for n in near if not n.is_retirement and n.id not in later.ends.spared}
            # The only note of that time, or else of that title, is meant though it was edited.
            titles = (later.title, later.title.partition(": ")[2])
            named = {note.id for note in near if note.name in titles} & ids
            found = ids if len(ids) == 1 else ids & {wanted} or named
            if len(found) == 1:
                enders.setdefault(found.pop(), later)
                told.add(later.ends)
    times = {ended[:_HALF_ID] for ended in enders}
    return [
        replace(note, ended_by=enders.get(note.id)) if _half_id(note.ts) in times else note
        for note in notes
        if not (note.is_retirement and note.ends in told)
    ]


def _take_last(lines: list[str], pattern: re.Pattern[str]) -> re.Match[str] | None:
    """Remove the last line that is not blank, if it matches."""
    while lines and not lines[-1].strip():
        lines.pop()
    found = pattern.fullmatch(lines[-1]) if lines else None
    if found:
        lines.pop()
    return found


def _unescaped(body: list[str]) -> str:
    said = (
        line[1:] if line[:1] == "\\" and looks_escaped(line, following) else line
        for line, following in zip(body, [*body[1:], ""], strict=False)
    )
    return "\n".join(said).strip()


def with_changes(root: Path, notes: list[Note], thorough: bool = True) -> list[Note]:
    """With what has become of the files and symbols that the standing ones name."""
    names = [_names(_text(note)) if note.stands else [] for note in notes]
    named = Named(root, (name for each in names for name in each), thorough)
    return [replace(it, changes=named.changes(own)) for it, own in zip(notes, names, strict=True)]


def naming_file(project: Project, path: str) -> list[Note]:
    """The standing notes that name it, also as it was called before a rename."""
    notes = standing_notes(project)
    names = {name for note in notes for name in _names(_text(note))}
    naming = names_of(project.root, names, [path])
    found = [note for note in notes if not naming.isdisjoint(_names(_text(note)))]
    return with_changes(project.root, found, thorough=False)


_names = lru_cache(maxsize=8192)(names_in)


def naming_symbol(notes: list[Note], symbol: str) -> list[Note]:
    """In backticks, as `total`, `total()` or `Cart.total`."""
    named = re.compile(rf"`(?:[\w$]+(?:\.|::|#))*{re.escape(symbol)}(?:\([^`\n]*\))?`")
    return [note for note in notes if symbol in (text := _text(note)) and named.search(text)]


def _text(note: Note) -> str:
    return f"{note.title or ''}\n{note.body}"
