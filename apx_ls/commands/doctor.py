"""`apx.doctor`: which project, which paths, what is wrong, and what to do next."""

import os
from typing import Literal, TypedDict

import orjson

from apx_ls import __version__
from apx_ls.apc.project import MARKER
from apx_ls.capture.health import describe, warnings
from apx_ls.capture.losses import lost
from apx_ls.commands.call import Call, Result
from apx_ls.db.find import Source
from apx_ls.db.query import Query, lack_of_patterns
from apx_ls.db.snapshot import snapshot_of
from apx_ls.errors import ApxError
from apx_ls.home import forgotten
from apx_ls.home.paths import apx_home, settings_file
from apx_ls.log.dayfile import Position
from apx_ls.secrets.scanning import has_kingfisher
from apx_ls.shapes import light_dataclass
from apx_ls.views.escape import counted, indented, label, shown_lines
from apx_ls.views.page import Page

_MOST_LISTED = 100
_NO_SCANNER = (
    "kingfisher-secret-scanner is not installed (it has no build for musl), so only apx-ls's own "
    "rules look for secrets, and rarer providers' keys get through."
)


@light_dataclass
class Arguments:
    pass


class Unreadable(TypedDict):
    file: str
    line: int
    reason: str


class Answer(TypedDict):
    root: str
    id: str
    messages: int
    unreadable: list[Unreadable]
    index: Literal["behind", "ready"]
    problems: list[str]
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    project = call.project
    count, unreadable = _read_everything(call)
    behind = sum(len(snapshot_of(store).stale) for store in call.log.visible_stores)
    problems = list(filter(None, (project.warning, call.settings.warning, forgotten.damage())))
    problems += lost(project)
    sources: list[str] = []
    try:
        project.inside(".apc/notes")
    except ApxError as error:
        problems.append(str(error))
    try:
        sources = describe(project, call.settings)
        problems += warnings(project, call.settings)
    except ApxError as error:
        problems.append(str(error))
    folder = call.log.store.folder
    if not os.access(next(up for up in (folder, *folder.parents) if up.exists()), os.W_OK):
        problems.append(f"{folder} cannot be written. Check its owner and its disk.")
    lacks = (None if has_kingfisher() else _NO_SCANNER, lack_of_patterns())
    sections = {
        "Project": [
            f"Folder:   {project.root}",
            f"Id:       {', earlier '.join(project.ids)}",
            f"Log:      {folder} ({counted(count, 'message')})",
            f"Notes:    {project.root / '.apc' / 'notes'}",
            f"Home:     {apx_home()}",
            f"Settings: {settings_file()}{'' if settings_file().exists() else ' (none; defaults)'}",
            f"Index:    {counted(behind, 'day file') + ' behind' if behind else 'up to date'}",
            f"Version:  {__version__}",
        ],
        "Capture": sources,
        "Missing": [each for each in lacks if each],
        f"Unreadable lines ({len(unreadable):,}, skipped)": [
            f"{line['file']}:{line['line']}: {line['reason']}" for line in unreadable[:_MOST_LISTED]
        ],
        "Problems": problems,
        "Next": _next_steps(call, count, behind, bool(unreadable)),
    }
    report = []
    page = Page("doctor", [f"# Doctor · {label(project.name)}", ""])
    for title, lines in sections.items():
        if lines:
            report += [title, *(f"  {line}" for line in lines)]
            page.lines += [f"## {title}", "", *indented(shown_lines("\n".join(lines))), ""]
    data: Answer = {
        "root": str(project.root),
        "id": project.id,
        "messages": count,
        "unreadable": unreadable,
        "index": "behind" if behind else "ready",
        "problems": problems,
        "report": report,
    }
    return Result(data, lambda: page)


def _read_everything(call: Call) -> tuple[int, list[Unreadable]]:
    count = 0
    unreadable: list[Unreadable] = []
    for store in call.log.visible_stores:
        source = Source(store)
        counts = source.select(Query(), "SELECT count(*) FROM messages WHERE {matches}")
        count += 0 if store.channel else sum(each for (each,) in counts)
        for day, stored in sorted(
            dict(source.select(Query(), "SELECT day, position FROM files")).items()
        ):
            for line, reason in Position(*orjson.loads(stored)).unreadable:
                unreadable.append({"file": store.path(day), "line": line, "reason": reason})
    return count, unreadable


def _next_steps(call: Call, count: int, behind: int, damaged: bool) -> list[str]:
    advice = {
        "Run `apx-ls capture` to read what agents did here, or log a turn with `apx-ls log`.": (
            count == 0
        ),
        "Run `apx-ls index`, or open an editor, to make search faster.": behind > 0,
        "Mend or delete the unreadable lines; every other line is read.": damaged,
        "Run `apx-ls init` to point agents at the project's notes.": not (
            call.project.root / MARKER
        ).exists(),
    }
    return [step for step, applies in advice.items() if applies] or ["Nothing to do."]
