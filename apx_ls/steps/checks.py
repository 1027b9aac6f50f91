"""What a trace says about a check, such as the tests: whether its last run failed."""

import re
from typing import NamedTuple

from apx_ls import lazily
from apx_ls.jsontext import strings_in
from apx_ls.ledger.steps import Step, outcome_of
from apx_ls.steps.programs import NAMES, OTHER, kinds_run

ANY = "any"
"""For work that is called verified, without saying how."""

# Their exit status also means "pending", and speaks of jobs that the reply may not mean.
_REPORTS_ON_CI = lazily.pattern(r"\b(?:gh (?:run|pr checks)|glab ci)\b")
_COMPILED = lazily.pattern(r"\b(?:cargo|go|mvn|gradlew?|dotnet|swift) ")
_FAILURE_OUTPUT = {
    "tests": lazily.pattern(r"\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b|^(?:--- )?FAIL", re.M),
    "types": lazily.pattern(r"error TS\d|^Found [1-9]\d* errors? in ", re.M),
    "lint": lazily.pattern(r"problems? \([1-9]\d* error|^Found [1-9]\d* errors?\.$", re.M),
    "build": lazily.pattern(r"BUILD FAIL|[Bb]uild failed|could not compile|Failed to compile"),
}


class _Run(NamedTuple):
    position: int
    step: Step
    kinds: list[str]

    def failed_as(self, kind: str) -> bool:
        """An exit status counts where the check ends the command and no other shows a failure."""
        if not _may_have_failed(self.step):
            return False
        output = "\n".join(text[-2000:] for text in strings_in(self.step["result"]))
        shown = {name for name, summary in _FAILURE_OUTPUT.items() if summary.search(output)}
        is_last = self.kinds[-1] == kind and shown.isdisjoint(self.kinds)
        if _REPORTS_ON_CI.search(self.step.get("command", "")):
            is_last = False
        return kind in shown or (is_last and self.step["status"] in ("failed", "denied"))


def shows_failure(trace: list[Step]) -> bool:
    """Cheap, and true of every trace in which `failed_run` finds something."""
    return any(map(_may_have_failed, trace))


def may_have_run(trace: list[Step], kind: str) -> bool:
    """Whether a step ran the check, or something that could stand for it."""
    ran = {name for step in trace if step["status"] != "denied" for name in kinds_run(step)} - {""}
    return bool(ran) if kind in (ANY, "build", "types") else not ran.isdisjoint((kind, OTHER))


def failed_run(trace: list[Step], kind: str) -> int | None:
    """The position of the check's last run, if it failed and no later step may have redone it."""
    runs = [_Run(position, step, kinds_run(step)) for position, step in enumerate(trace)]
    if kind != ANY:
        return _failed_run(runs, kind)
    ran = {name for run in runs for name in run.kinds} - {""}
    if "tests" in ran:
        return _failed_run(runs, "tests")
    failures = [_failed_run(runs, name) for name in ran]
    return None if None in failures else max((at or 0 for at in failures), default=None)


def failed_checks(trace: list[Step]) -> list[str]:
    """The kinds whose last run failed. One that was only refused did not."""
    if not shows_failure(trace):
        return []
    ran = [step for step in trace if step["status"] != "denied"]
    runs = [_Run(position, step, kinds_run(step)) for position, step in enumerate(ran)]
    return [kind for kind in NAMES if _failed_run(runs, kind) is not None]


def _may_have_failed(step: Step) -> bool:
    # What follows a command, as in `pytest | tail`, hides its status, but not its summary.
    return outcome_of(step) != "ok" or any(sign in step.get("command", "") for sign in "|;")


def _failed_run(runs: list[_Run], kind: str) -> int | None:
    own = [run for run in runs if kind in run.kinds]
    # A denied run decides only where the check never ran.
    own = [run for run in own if run.step["status"] != "denied"] or own
    if not own or not own[-1].failed_as(kind) or "git stash" in own[-1].step.get("command", ""):
        return None
    for later in runs[own[-1].position + 1 :]:
        compiles = "build" in later.kinds or _COMPILED.search(later.step.get("command", ""))
        redone = OTHER in later.kinds or (compiles and kind in ("build", "types"))
        if redone and later.step["status"] == "ok":
            return None
    return own[-1].position
