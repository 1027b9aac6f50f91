"""The captures that `refresh` starts. As a program: of the project given, or else of all."""

import gc
import sys
from pathlib import Path

from apx_ls.apc.project import Project, open_project
from apx_ls.capture.capturer import Capturer, Progress
from apx_ls.capture.catalog import Catalog, chosen
from apx_ls.capture.refresh import is_on
from apx_ls.home.processes import lower_priority
from apx_ls.home.settings import load_settings
from apx_ls.log.steps import Step, outcome_of
from apx_ls.log.turn import Turn


def capture_project(
    project: Project,
    progress: Progress | None = None,
    wait: float | None = None,
    hurry: bool = False,
) -> None:
    settings = load_settings()
    catalog = Catalog.of(chosen(settings), project.root)
    Capturer(project, settings, wait).capture_everything(catalog, progress, hurry)


def complete_from_file(project: Project, turn: Turn, session: str, ended: int) -> None:
    """For a turn over ACP: reads the agent's own record of it now, if the wire told only half."""
    if not (any(map(_is_half_told, turn.trace or ())) and project.capturable and is_on()):
        return
    settings = load_settings()
    agents = [agent for agent in chosen(settings) if agent.runtime == turn.runtime]
    found, began = Catalog.of(agents, project.root).files, turn.time or 0
    files = {path: agent for path, agent in found.items() if agent(path).stat()[1] >= began}
    capturer = Capturer(project, settings)
    for path in files:
        capturer.turn_ended(path, ended, session)
    capturer.capture(files)


def _is_half_told(step: Step) -> bool:
    """Gemini CLI gives no exit status, and no command for a call that it never began."""
    return outcome_of(step) == "unknown" or (step["status"] == "denied" and "command" not in step)


def _capture_every_project() -> None:
    from apx_ls.capture.all_projects import capture_all

    lower_priority()
    settings = load_settings()
    capture_all(chosen(settings), settings, lambda text, fraction: None, asked=False)


if __name__ == "__main__":
    gc.set_threshold(50_000)  # As in the command itself.
    if sys.argv[1:]:
        capture_project(open_project(Path(sys.argv[1])))
    else:
        _capture_every_project()
