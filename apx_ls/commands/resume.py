"""`apx.resume`: the command that picks a conversation up again. The front end runs it.

`command` is an argument list or null, and `program` its first word as found on PATH.
"""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path
from typing import TypedDict

from apx_ls.agents.programs import on_path
from apx_ls.apc.git import GitError, git
from apx_ls.apc.notes import standing_notes
from apx_ls.apc.project import Project
from apx_ls.apc.worktrees import Worktrees
from apx_ls.capture.catalog import Catalog
from apx_ls.capture.readers.reader import MISSHAPEN, SHARED, Reader
from apx_ls.capture.registry import KNOWN, KnownAgent, known_as
from apx_ls.commands.arguments import is_name
from apx_ls.commands.call import Call, Result
from apx_ls.db.conversations import whole_conversation
from apx_ls.db.find import find
from apx_ls.db.query import Query
from apx_ls.errors import ApxError, BadArgument, Cancelled
from apx_ls.home.private import replace_file
from apx_ls.log.message import Message, text_of
from apx_ls.log.store import Store
from apx_ls.recall.history import handover_brief
from apx_ls.recall.masking import mask_for
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.labels import project_folder

_ID_PREFIX = 8
"""Gemini CLI names a file by only this much of the id."""
_HANDOVER_AGENTS = [agent for agent in KNOWN.values() if agent.take_over]
# Windows runs a .cmd or .bat file through cmd.exe, which reads these even in an argument list.
_READ_BY_CMD = re.compile(r"[&|<>^%!\r\n]")


def folder_of(agent: KnownAgent, session: str, project: Project) -> Path | None:
    """None if the agent has no such conversation. The folder may have been removed since."""
    # Where there are several, the last reader is of the files that the terminal program keeps.
    for path, reader in Catalog.of(agent.load_readers()[-1:]).files.items():
        if session[:_ID_PREFIX] in path or path.endswith(".db"):
            with suppress(OSError, *MISSHAPEN):
                if (folder := _folder_in(reader(path), session, project)) is not None:
                    return Path(folder) if Path(folder).is_absolute() else project.root
    return None


def _folder_in(source: Reader, session: str, project: Project) -> str | None:
    origin = source.origin()[0]
    for draft in source.read(Worktrees(project).holds if origin == SHARED else lambda _: True):
        if draft.session == session:
            return draft.folder if origin == SHARED else origin
    return None


@light_dataclass
class Arguments:
    session: str = argument(
        "A conversation's id, or that of a message in it.", check=is_name, positional=True
    )
    runtime: str | None = argument(
        "Hand it over to this agent.",
        default=None,
        check=is_name,
        flags=("--with",),
        metavar="AGENT",
    )
    choose: bool = False
    """Ask which of the installed agents takes it over."""


class Answer(TypedDict):
    command: list[str] | None
    program: str | None
    folder: str
    brief: str | None
    runtime: str | None
    report: list[str]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    store, messages = whole_conversation(call.log, arguments.session)
    project = _project_of(call, store, messages[-1])
    runtime, session = _runtime_and_session(messages)
    own = known_as(runtime)
    agent = _chosen(call, arguments) or own
    resuming = own.resume_command(session) if own else None
    ran_in = folder_of(own, session, project) if own and resuming else None
    folder = ran_in if ran_in and ran_in.is_dir() else _worktree_of(project, messages)
    brief = None
    if own and agent is own and ran_in and (folder == ran_in or own.resumes_anywhere):
        command, says = resuming, f"{own.title} resumes it in {folder}"
    else:
        mask = mask_for(call.log, [messages[-1].session], everywhere=project is not call.project)
        brief = handover_brief(
            messages, _subagent_messages(call, messages), standing_notes(project), mask
        )
        command = _taking_over(agent, store, session, brief) if agent else None
        says = _why_a_brief(own, agent, ran_in)
        if agent and command:
            says += f"{agent.title} starts from a brief in {folder}"
    if not command:
        says += f"Hand it to one of {', '.join(each.name for each in _HANDOVER_AGENTS)}"
    answer: Answer = {
        "command": command,
        "program": _program(command) if command else None,
        "folder": str(folder),
        "brief": brief,
        "runtime": agent.name if agent and command else None,
        "report": [f"{says}.", *([_as_typed(command)] if command else [])],
    }
    return Result(answer)


def _as_typed(command: list[str]) -> str:
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def _project_of(call: Call, store: Store, message: Message) -> Project:
    owner = store.owner or message.stamp
    if not owner or owner in call.log.stamps:
        return call.project
    root = project_folder(call.log, owner)
    if root is None or not root.is_dir():
        raise ApxError(f"Its project is not on this machine's disk: {root or owner}.")
    return Project(root, owner, (owner,), root)


def _runtime_and_session(messages: list[Message]) -> tuple[str, str]:
    """The last runtime and its id for the conversation, which is ours unless `run` began anew."""
    prompts = [each for each in messages if each.is_prompt and not each.is_interjection]
    last = next((each for each in reversed(prompts) if each.origin.runtime), messages[-1])
    return last.origin.runtime, text_of(last.meta.get("runtime_session_id")) or last.session


def _chosen(call: Call, arguments: Arguments) -> KnownAgent | None:
    if arguments.runtime:
        agent = known_as(arguments.runtime)
        if agent is None or not (agent.take_over or agent.resume):
            names = ", ".join(each.name for each in _HANDOVER_AGENTS)
            raise BadArgument("runtime", f"{arguments.runtime!r:.60} is not one of {names}")
        return agent
    if not arguments.choose:
        return None
    installed = {each.title: each for each in _HANDOVER_AGENTS if on_path(each.take_over[0])}
    if not installed:
        programs = ", ".join(each.take_over[0] for each in _HANDOVER_AGENTS)
        raise ApxError(f"No coding agent was found. Put one of {programs} on PATH.")
    if answer := call.frontend.ask("Which agent takes the conversation over?", list(installed)):
        return installed[answer]
    raise Cancelled("No agent was chosen.")


def _worktree_of(project: Project, messages: list[Message]) -> Path:
    """Where its branch is checked out, if in another worktree; else the project."""
    branch = next((each.branch for each in reversed(messages) if each.branch), "")
    with suppress(GitError):
        listed = git(project.root, "worktree list", "--porcelain") if branch else ""
        for entry in (each.split("\n") for each in listed.split("\n\n")):
            top = Path(entry[0].removeprefix("worktree "))
            if f"branch refs/heads/{branch}" in entry and top.is_dir():
                return project.root if project.root.is_relative_to(top) else top
    return project.root


def _subagent_messages(call: Call, messages: list[Message]) -> list[Message]:
    first, last = messages[0], messages[-1]
    query = Query(scope="all").where(channel="subagent", since=first.time, until=last.time)
    return [each for each in find(call.log, query) if each.origin.parent_session == last.session]


def _taking_over(agent: KnownAgent, store: Store, session: str, brief: str) -> list[str] | None:
    """The brief goes in a file, so that no logged text is ever an argument."""
    if not agent.take_over:
        return None
    # A folder of its own, since the agent is let into it. `forget` removes it.
    folder = store.state / "briefs" / blake2s(session.encode(), digest_size=6).hexdigest()
    replace_file(folder / "brief.md", brief.encode())
    return agent.take_over_command(folder / "brief.md")


def _why_a_brief(own: KnownAgent | None, agent: KnownAgent | None, ran_in: Path | None) -> str:
    if agent is not own:
        return "" if agent and agent.take_over else "That agent cannot be given a brief. "
    if own is None or not own.resume:
        return "Its agent has no command to resume it. "
    if ran_in is None:
        return f"{own.title} has no file to resume it from. "
    return f"The folder that it ran in, {ran_in}, is gone. "


def _program(command: list[str]) -> str | None:
    program = on_path(command[0])
    through_cmd = program and program.lower().endswith((".cmd", ".bat"))
    if through_cmd and (found := _READ_BY_CMD.search(" ".join([program or "", *command[1:]]))):
        raise ApxError(
            f"{program} runs through cmd.exe, which would obey the {found[0]} in a path."
        )
    return program
