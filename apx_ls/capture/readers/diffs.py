"""The unified diffs that agents record, as a step's hunks and edits."""

import re

from apx_ls.capture.readers.values import Fields
from apx_ls.ledger.steps import Edit, Hunk

_HEADER = re.compile(r"^@@(?: -(\d{1,9})(?:,\d+)? \+(\d{1,9}))?.*\n", re.MULTILINE)


def hunks_in(path: str, diff: str) -> list[Hunk]:
    """Of one file's diff."""
    _, *found = _HEADER.split(diff)
    return [
        Hunk(path=path, old_start=int(old or 0), new_start=int(new or 0), lines=_lines(body))
        for old, new, body in zip(found[::3], found[1::3], found[2::3], strict=True)
    ]


def edits_of(hunks: list[Hunk]) -> list[Edit]:
    return [Edit(path=hunk["path"], old=_side(hunk, "-"), new=_side(hunk, "+")) for hunk in hunks]


def hunk_of(whole: Edit) -> Hunk:
    """For a file that was created or deleted."""
    old, new = (
        [sign + line for line in text.removesuffix("\n").split("\n") if text]
        for sign, text in (("-", whole["old"]), ("+", whole["new"]))
    )
    lines = _lines("\n".join(old + new))
    return Hunk(path=whole["path"], old_start=len(old[:1]), new_start=len(new[:1]), lines=lines)


def note_hunks(step: Fields, diff: str) -> None:
    """For a step that wrote one file, if the agent recorded a diff."""
    paths = set(step.get("writes", ()))
    if len(paths) == 1 and step["status"] == "ok" and (hunks := hunks_in(paths.pop(), diff)):
        step["hunks"] = hunks


def note_creation(step: Fields) -> None:
    """The file that the step wrote was not there before."""
    for edit in step.get("edits", ()):
        edit["kind"] = "create"


def _lines(body: str) -> list[str]:
    return [line.removesuffix("\r") for line in body.split("\n") if line[:1] in (" ", "-", "+")]


def _side(hunk: Hunk, sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk["lines"] if line[0] == sign)
