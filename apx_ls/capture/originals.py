"""Whether an agent still has its own record of a conversation, and where that ran."""

from contextlib import suppress
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.apc.worktrees import Worktrees
from apx_ls.capture.catalog import Catalog
from apx_ls.capture.known import KnownAgent
from apx_ls.capture.readers.source import MISSHAPEN, SHARED, Source

_IN_A_NAME = 8
"""Gemini CLI names a file by only this much of the id."""


def folder_of(agent: KnownAgent, session: str, project: Project) -> Path | None:
    """None if the agent has no such conversation. The folder may have been removed since."""
    # Where there are several, the last reader is of the files that the terminal program keeps.
    for path, reader in Catalog.of(agent.load_readers()[-1:]).files.items():
        if session[:_IN_A_NAME] in path or path.endswith(".db"):
            with suppress(OSError, *MISSHAPEN):
                if (folder := _folder_in(reader(path), session, project)) is not None:
                    return Path(folder) if Path(folder).is_absolute() else project.root
    return None


def _folder_in(source: Source, session: str, project: Project) -> str | None:
    origin = source.origin()[0]
    for draft in source.read(Worktrees(project).holds if origin == SHARED else lambda _: True):
        if draft.session == session:
            return draft.folder if origin == SHARED else origin
    return None
