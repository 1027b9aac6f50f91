"""Reading diffs: unified, as git prints them and as agents type them, and OpenAI's own format."""

import codecs
import re
from collections.abc import Iterator

from attrs import Factory, define

from apx_ls import lazily
from apx_ls.log.steps import Edit, Hunk

_HUNK = lazily.pattern(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_LOOSE_HUNK = lazily.pattern(r"(?m)^@@(?: -(\d{1,9})(?:,\d+)? \+(\d{1,9}))?.*\n")
_OPENAI_FILE = lazily.pattern(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+?)\r?$")
_OPENAI_MOVE = lazily.pattern(r"(?m)^\*\*\* Move to: (.+?)\r?$")
_OPENAI_HUNK = lazily.pattern(r"(?m)^(?:@@|\*\*\* ).*$")


@define
class FilePatch:
    old_path: str | None
    """None for a new file."""
    path: str | None
    """None for a deleted one."""
    hunks: list[Hunk] = Factory(list)


def read_patch(text: str) -> list[FilePatch]:
    files: list[FilePatch] = []
    lines = text.split("\n")
    at = 0
    while at < len(lines):
        line = lines[at]
        at += 1
        if line.startswith("--- ") and at < len(lines) and lines[at].startswith("+++ "):
            files.append(FilePatch(_path(line), _path(lines[at])))
        elif files and (header := _HUNK.match(line)):
            body = _body(lines, at, int(header[2] or 1), int(header[4] or 1))
            at += len(body)
            files[-1].hunks.append(
                Hunk(
                    path=files[-1].path or files[-1].old_path or "",
                    old_start=int(header[1]),
                    new_start=int(header[3]),
                    lines=[each or " " for each in body if each[:1] != "\\"],
                )
            )
    return files


def hunks_in(path: str, diff: str) -> list[Hunk]:
    """Of one file's diff, whose counts may be wrong or missing."""
    _, *found = _LOOSE_HUNK.split(diff)
    return [
        Hunk(path=path, old_start=int(old or 0), new_start=int(new or 0), lines=_lines(body))
        for old, new, body in zip(found[::3], found[1::3], found[2::3], strict=True)
    ]


def read_openai_patch(text: str) -> Iterator[tuple[str, list[str], list[Hunk]]]:
    """For each file in a `*** Begin Patch`: the action, its path and any new one, and the hunks."""
    _, *sections = _OPENAI_FILE.split(text.partition("*** End Patch")[0])
    for action, path, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        paths = [path, *_OPENAI_MOVE.findall(body)]
        parts = (part.strip("\n").split("\n") for part in _OPENAI_HUNK.split(body))
        lines = ([line or " " for line in part] for part in parts)
        hunks = [Hunk(path=paths[-1], old_start=0, new_start=0, lines=each) for each in lines]
        yield action, paths, hunks


def side(hunk: Hunk, sign: str, context: str = " ") -> str:
    """The text before (`-`) or after (`+`), with its unchanged lines unless `context` is empty."""
    return "".join(f"{line[1:]}\n" for line in hunk["lines"] if line[:1] in (sign, context))


def edits_of(hunks: list[Hunk]) -> list[Edit]:
    return [Edit(path=it["path"], old=side(it, "-", ""), new=side(it, "+", "")) for it in hunks]


def _lines(body: str) -> list[str]:
    return [line.removesuffix("\r") for line in body.split("\n") if line[:1] in (" ", "-", "+")]


def _body(lines: list[str], start: int, old: int, new: int) -> list[str]:
    """The counts end a hunk, since a removed `-- comment` looks like a file's header."""
    end = start
    while (old > 0 or new > 0) and end < len(lines) and (sign := lines[end][:1]) in " +-\\":
        old -= sign in " -"
        new -= sign in " +"
        end += 1
    return lines[start:end]


def _path(header: str) -> str | None:
    name = header[4:].partition("\t")[0].rstrip("\r")
    if re.fullmatch(r'"(?:[^"\\]|\\["\\abtnvfr]|\\[0-3][0-7]{2})*"', name):
        name = codecs.escape_decode(name[1:-1].encode(errors="replace"))[0].decode(errors="replace")
    return None if name == "/dev/null" else name[2:] if name[:2] in ("a/", "b/") else name
