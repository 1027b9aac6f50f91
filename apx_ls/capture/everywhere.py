"""Capturing every project that the agents' files name."""

from functools import partial
from typing import TypedDict

from apx_ls.apc.project import open_project
from apx_ls.capture.capturing import Capturer, Progress
from apx_ls.capture.catalog import Agent, Catalog
from apx_ls.capture.drift import find_drift
from apx_ls.capture.survey import survey
from apx_ls.errors import ApxError, Cancelled, explain
from apx_ls.home.settings import Settings


class Outcome(TypedDict):
    root: str
    turns: int
    skipped: str | None
    """Why it was not captured."""


def capture_all(
    agents: list[Agent], settings: Settings, progress: Progress
) -> tuple[list[Outcome], list[str]]:
    """What came of each project, and a warning for each agent that has drifted."""
    found = survey(Catalog.of(agents).files)
    outcomes: list[Outcome] = []
    warnings: dict[Agent, str] = {}
    for done, worked_in in enumerate(found.projects):
        outcome = Outcome(root=str(worked_in.root), turns=0, skipped=worked_in.exclusion)
        outcomes.append(outcome)
        if outcome["skipped"]:
            continue
        within = partial(_within, progress, worked_in.root.name, done, len(found.projects))
        within("", 0)
        try:
            capturer = Capturer(open_project(worked_in.root), settings)
            inside = Catalog.of([agent for agent in agents if agent.in_project], worked_in.root)
            files = worked_in.files | found.unplaced | inside.files
            outcome["turns"] = capturer.capture(files, within)
            warnings |= {drift.agent: drift.message for drift in find_drift(capturer, files)}
            found.gone = {p: at for p, at in found.gone.items() if p not in capturer.marks.files}
        except Cancelled:
            raise
        except (ApxError, OSError) as error:
            outcome["skipped"] = explain(error)
    gone = sorted(set(found.gone.values()))
    outcomes += [Outcome(root=folder, turns=0, skipped="the folder is gone") for folder in gone]
    return outcomes, [*warnings.values()]


def _within(progress: Progress, name: str, done: int, count: int, text: str, part: float) -> None:
    where = f"{name} ({done + 1:,} of {count:,} projects)"
    progress(f"{where}: {text}" if text else where, (done + part) / count)
