"""`apx.init`: the marker, a pointer for agents, and a merge driver for teammates' notes."""

import re
import subprocess
from collections.abc import Callable
from typing import TypedDict

from apx_ls.apc import note_saving
from apx_ls.apc.notes import NOTES_FOLDER
from apx_ls.apc.project import MARKER, Project, ensure_marker, read_file
from apx_ls.commands.call import Call, Result
from apx_ls.errors import ApxError
from apx_ls.home.locks import locked
from apx_ls.shapes import argument, light_dataclass

AGENTS_LINE = (
    f"Decisions, findings and constraints are kept in `{NOTES_FOLDER}/`: "
    "read the notes that bear on your task before you start. A later note may replace or retire "
    "an earlier one; `apx-ls brief` prints those that stand."
)
ATTRIBUTE = f"{NOTES_FOLDER}/*.md merge=apx-notes"
DRIVER_SETTING = "merge.apx-notes.driver"
# Git's own merge=union drops the lines that two notes have in common; --diff3 keeps them.
DRIVER = "git merge-file --union --diff3 %A %O %B"


@light_dataclass
class Arguments:
    agents_line: bool | None = argument(
        "Point agents' instructions at the notes.", default=None, name="agentsLine"
    )
    merge_driver: bool | None = argument("Let git join notes.", default=None, name="mergeDriver")


class Answer(TypedDict):
    report: list[str]
    root: str
    id: str
    agentsLine: bool
    mergeDriver: bool


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    project = call.project

    def offer(decided: bool | None) -> Callable[[str], bool]:
        if decided is None:
            return lambda question: call.frontend.ask(question, ["Yes", "No"]) == "Yes"
        return lambda question: decided

    marker = f"Created {MARKER}." if ensure_marker(project) else f"{MARKER} is in place."
    has_line, about_lines = _point_agents(project, offer(arguments.agents_line))
    has_driver, about_driver = _set_up_merging(project, offer(arguments.merge_driver))
    return Result(
        {
            "report": [marker, *about_lines, about_driver],
            "root": str(project.root),
            "id": project.id,
            "agentsLine": has_line,
            "mergeDriver": has_driver,
        }
    )


def _point_agents(project: Project, wanted: Callable[[str], bool]) -> tuple[bool, list[str]]:
    """Claude Code and Gemini CLI read a file of their own in place of AGENTS.md."""
    has_line, about_line = _point(project, "AGENTS.md", "every agent", wanted, False)
    others = [
        _point(project, name, agent, wanted, has_line)[1]
        for name, agent in (("CLAUDE.md", "Claude Code"), ("GEMINI.md", "Gemini CLI"))
        if (project.root / name).is_file()
    ]
    return has_line, [about_line, *others]


def _point(
    project: Project, name: str, agent: str, wanted: Callable[[str], bool], in_agents_md: bool
) -> tuple[bool, str]:
    try:
        text = read_file(project.root, name) or b""
        imports_it = in_agents_md and re.search(rb"@(\./)?AGENTS\.md", text)
        if NOTES_FOLDER.encode() in text or imports_it:
            return True, f"{name} already points agents at {NOTES_FOLDER}."
        if not wanted(f"Add a line to {name} that points {agent} at {NOTES_FOLDER}?"):
            return False, f"{name} is unchanged; `apx-ls init --agents-line` adds the line."
        _add_line(project, name, AGENTS_LINE, own_paragraph=True)
    except ApxError as error:
        return False, f"{name} is unchanged: {error}"
    return True, f"Added a line to {name} that points agents at {NOTES_FOLDER}."


def _set_up_merging(project: Project, wanted: Callable[[str], bool]) -> tuple[bool, str]:
    if not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        return False, "No merge driver was set up: this is not a git repository."
    try:
        driver = _git_config(project, "--default=", "--get", DRIVER_SETTING)
        attributes = (read_file(project.root, ".gitattributes") or b"").decode("utf-8", "replace")
        if driver == DRIVER and ATTRIBUTE in attributes:
            return True, "Git already joins teammates' notes."
        if not wanted("Have git join teammates' notes of one day (.gitattributes, .git/config)?"):
            return False, "No merge driver was set up; `apx-ls init --merge-driver` does it."
        _add_line(project, ".gitattributes", ATTRIBUTE)
        _git_config(project, "--replace-all", DRIVER_SETTING, DRIVER)
    except ApxError as error:
        return False, f"No merge driver was set up: {error}"
    return True, "Git now joins notes. Commit .gitattributes, and run `apx-ls init` in each clone."


def _add_line(project: Project, name: str, line: str, own_paragraph: bool = False) -> None:
    path = project.writable(name)
    with locked(project.state / "notes.lock"):
        text = read_file(project.root, name) or b""
        if line.encode() in text:
            return
        newline = b"\r\n" if b"\r\n" in text else b"\n"
        present = text[len(text.rstrip(b"\r\n")) :].count(b"\n")
        gap = newline * (1 + own_paragraph - present) if text else b""
        note_saving.append(path, gap + line.encode() + newline)


def _git_config(project: Project, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", project.root, "config", "--local", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired):
        raise ApxError("git could not be run. Install it, and run `apx-ls init` again.") from None
    if done.returncode:
        raise ApxError(f"git says “{' '.join(done.stderr.removeprefix('fatal:').split())}”.")
    return done.stdout.strip()
