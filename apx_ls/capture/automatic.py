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


def capture_project(
    project: Project,
    progress: Progress | None = None,
    wait: float | None = None,
    hurry: bool = False,
) -> None:
    settings = load_settings()
    catalog = Catalog.of(chosen(settings), project.root)
    Capturer(project, settings, wait).capture_everything(catalog, progress, hurry)


def capture_ended_session(project: Project, runtime: str, session: str, began: int) -> None:
    """What an agent that has exited wrote since `began`. Its older files can wait."""
    if not (project.capturable and is_on()):
        return
    settings = load_settings()
    agents = [agent for agent in chosen(settings) if agent.runtime == runtime]
    found = Catalog.of(agents, project.root).files
    files = {path: agent for path, agent in found.items() if agent(path).stat()[1] >= began}
    capturer = Capturer(project, settings)
    capturer.session_ended(session, files)
    capturer.capture(files)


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
