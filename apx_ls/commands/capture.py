"""`apx.capture`: read the agents' session files now."""

from typing import NotRequired, TypedDict

from apx_ls.capture.all_projects import Outcome, capture_all
from apx_ls.capture.capturer import Capturer
from apx_ls.capture.catalog import Catalog, chosen
from apx_ls.capture.health import find_drift
from apx_ls.commands.call import Call, Result
from apx_ls.errors import Cancelled
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.escape import counted


@light_dataclass
class Arguments:
    agent: str | None = argument(
        "Only this agent, such as claude-code.", default=None, metavar="NAME"
    )
    all: bool = argument("Every project that the agents' files name.", default=False)


class Answer(TypedDict):
    turns: int
    projects: NotRequired[list[Outcome]]
    report: NotRequired[list[str]]
    warnings: NotRequired[list[str]]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    def progress(text: str, fraction: float) -> None:
        if call.frontend.cancelled.is_set():
            raise Cancelled("Capture was stopped. The next one goes on from here.")
        call.frontend.progress(text, fraction)

    agents = chosen(call.settings, arguments.agent)
    if arguments.all:
        outcomes, warnings = capture_all(agents, call.settings, progress)
        turns = sum(outcome["turns"] for outcome in outcomes)
        read = counted(sum(not outcome["skipped"] for outcome in outcomes), "project")
        report = [*map(_line, outcomes), f"{counted(turns, 'new turn')} in {read}."]
        answer: Answer = {"turns": turns, "projects": outcomes, "report": report}
    else:
        capturer = Capturer(call.project, call.settings)
        catalog, hurry = Catalog.of(agents, call.project.root), call.frontend.may_use_second_core
        if arguments.agent:
            answer = {"turns": capturer.capture(catalog.files, progress, hurry)}
        else:
            answer = {"turns": capturer.capture_everything(catalog, progress, hurry)}
        warnings = [drift.message for drift in find_drift(capturer, catalog.files)]
    if warnings:
        answer["warnings"] = warnings
    return Result(answer)


def _line(outcome: Outcome) -> str:
    if outcome["skipped"]:
        return f"{outcome['root']}: skipped, since {outcome['skipped']}"
    return f"{outcome['root']}: {counted(outcome['turns'], 'new turn')}"
