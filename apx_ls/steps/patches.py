"""Reading unified diffs, as git prints them and as agents type them."""

import codecs
import re

from attrs import Factory, define

from apx_ls import lazily
from apx_ls.log.steps import Hunk

_HUNK = lazily.pattern(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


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


def side(hunk: Hunk, sign: str) -> str:
    """The text before (`-`) or after (`+`), with its context."""
    return "".join(f"{line[1:]}\n" for line in hunk["lines"] if line[:1] in (sign, " "))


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
