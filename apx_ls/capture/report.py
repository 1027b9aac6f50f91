"""What `doctor` says about capture."""

import os

from apx_ls.apc.project import Project
from apx_ls.capture.capturing import Capturer
from apx_ls.capture.catalog import AGENTS, Agent, Catalog, chosen, homes_of
from apx_ls.capture.drift import find_drift
from apx_ls.errors import ApxError
from apx_ls.home.settings import Settings

_MOST_LINES = 20


def describe(project: Project, settings: Settings) -> list[str]:
    """Each agent's folders, the project's share of them, and what was not understood."""
    lines = []
    try:
        chosen(settings)
    except ApxError as error:
        lines.append(str(error))
    if not settings.capture.enabled:
        lines.append("Automatic capture is off in the settings; `apx-ls capture` still works.")
    elif not project.capturable:
        lines.append("This folder is never captured automatically; `apx-ls capture` still works.")
    capturer = Capturer(project, settings)
    for name, agent in AGENTS.items():
        if agent.is_among(settings.capture.skip):
            lines.append(f"{name}: skipped by the settings")
        else:
            lines += _describe(agent, capturer)
            if reason := agent.out_of_reach():
                lines.append(f"{name}: {reason}")
    return lines


def warnings(project: Project, settings: Settings) -> list[str]:
    """One for each agent whose newest files are not read as they should be."""
    agents = [agent for agent in AGENTS.values() if not agent.is_among(settings.capture.skip)]
    files = Catalog.of(agents, project.root).files
    return [drift.message for drift in find_drift(Capturer(project, settings), files)]


def _describe(agent: Agent, capturer: Capturer) -> list[str]:
    root = capturer.project.root
    homes = [home for home in homes_of(agent, root) if os.path.isdir(home)]
    if not homes:
        return [f"{agent.label()}: nothing at {homes_of(agent, root)[0]}"]
    catalog = Catalog.of([agent], root)
    lines = []
    for home in homes:
        files = dict.fromkeys(catalog.under(home), agent)
        ours = [path for _, path, _ in capturer.ours(files)]
        marks = {path: capturer.marks.files[path] for path in ours if path in capturer.marks.files}
        unread = f", {len(ours) - len(marks):,} not read yet" if len(marks) < len(ours) else ""
        turns = sum(mark.turns for mark in marks.values())
        counted = f"{turns:,} turns from {len(ours):,} of {len(files):,} session files{unread}"
        lines.append(f"{agent.label()}: {counted}, in {home}")
        problems = [
            f"{agent.label()}: not understood: {path}{f':{line}' if line else ''}: {reason}"
            + (f" ({count:,} records)" if count > 1 else "")
            for path, mark in marks.items()
            for reason, (line, count) in mark.problems.items()
        ]
        lines += problems[:_MOST_LINES]
        if problems[_MOST_LINES:]:
            lines.append(f"{agent.label()}: and {len(problems) - _MOST_LINES:,} more like these")
    return lines
