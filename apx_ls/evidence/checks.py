"""What a trace says about a check, such as the tests: whether its last run failed."""

import re
from typing import NamedTuple

from apx_ls.ledger.steps import Step
from apx_ls.search.text import strings_in

NAMES = {
    "tests": (
        r"tests?|specs?|suites?|pytest|jest|vitest|mocha|rspec|phpunit|unittest|ctest|tox|e2e"
        r"|make check|mvn verify"
    ),
    "types": r"type[ -]?check(?:s|er|ing)?|types|mypy|pyright|tsc",
    "lint": r"lint(?:s|ers?|ing)?|eslint|ruff|flake8|pylint|clippy|rubocop|shellcheck|biome|vet",
    "build": r"builds?|compile|compilation|gcc|clang|javac|rustc|webpack|xcodebuild",
}
"""The words for each kind of check, in a command or in a sentence."""
ANY = "any"
"""For work that is called verified, without saying how."""

_NAMED = {kind: re.compile(rf"\b(?:{names})\b") for kind, names in NAMES.items()}
_SEGMENTS = re.compile(r"&&|\|\||[;|\n]")
_ASSIGNMENTS = re.compile(r"^(?:[\s(]|\w+=\S*|(?:\S*/)?(?:ba|z)?sh -l?c ['\"]?)+")
_NEVER_FAILS = re.compile(r"(?:cd|export|source|\.|set|echo|tail|head|tee|cat|sleep)(?:\s|$)|$")
_CHECKS_NOTHING = re.compile(
    r"(?:git|ls|grep|rg|find|sed|awk|wc|rm|mv|cp|mkdir|touch|which|pwd|diff|chmod|test|kill)\b"
    r"|\S+ (?:-m )?(?:pip )?(?:install|add|sync|ci|i|fmt|format)\b"
    r"|.*--(?:version|help|collect-only)\b"
)
_RUNNER = re.compile(
    r"-.*|\d+s?|python[\d.]*|node|npm|npx|pnpm|yarn|bunx?|deno|uvx?|poetry|pipenv|hatch|bundle|run"
    r"|exec|make|just|rake|rails|cargo|go|mvnw?|gradlew?|dotnet|swift|mix|bazel|docker|flutter|php"
    r"|artisan|manage\.py|playwright|clean|time(?:out)?|env|sudo|(?:ba)?sh"
)
_TEST_TARGET = re.compile(r"make (?:-\S+ )*check\b|(?:\./)?mvnw? (?:-\S+ |clean )*verify\b")
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_FILE_TOOL = re.compile(r"read|grep|glob|search|list|todo|plan|edit|write|patch|replace|view")
_COMPILED = re.compile(r"\b(?:cargo|go|mvn|gradlew?|dotnet|swift) ")
_FAILURE_OUTPUT = {
    "tests": re.compile(r"\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b|^(?:--- )?FAIL", re.M),
    "types": re.compile(r"error TS\d|^Found [1-9]\d* errors? in ", re.M),
    "lint": re.compile(r"problems? \([1-9]\d* error|^Found [1-9]\d* errors?\.$", re.M),
    "build": re.compile(r"BUILD FAIL|[Bb]uild failed|could not compile|Failed to compile"),
}
_OTHER = "other"


class _Run(NamedTuple):
    position: int
    step: Step
    kinds: set[str]

    def failed_as(self, kind: str) -> bool:
        """An exit status counts only where nothing else in the command could have caused it."""
        if self.step["status"] != "ok" and self.kinds == {kind}:
            return True
        if kind not in _FAILURE_OUTPUT or not _may_have_failed(self.step):
            return False
        output = "\n".join(text[-2000:] for text in strings_in(self.step["result"]))
        return bool(_FAILURE_OUTPUT[kind].search(output))


def kinds_named(text: str) -> set[str]:
    return {kind for kind, names in _NAMED.items() if names.search(text)}


def shows_failure(trace: list[Step]) -> bool:
    """Cheap, and true of every trace in which `failed_run` finds something."""
    return any(map(_may_have_failed, trace))


def failed_run(trace: list[Step], kind: str) -> int | None:
    """The position of the check's last run, if it failed and no later step may have redone it."""
    runs = [_Run(position, step, _kinds_run(step)) for position, step in enumerate(trace)]
    if kind != ANY:
        return _failed_run(runs, kind)
    ran = {name for run in runs for name in run.kinds} - {""}
    if "tests" in ran:
        return _failed_run(runs, "tests")
    failures = [_failed_run(runs, name) for name in ran]
    return None if None in failures else max((at or 0 for at in failures), default=None)


def _may_have_failed(step: Step) -> bool:
    # What follows a command, as in `pytest | tail`, hides its status, but not its summary.
    return step["status"] != "ok" or any(sign in step.get("command", "") for sign in "|;")


def _failed_run(runs: list[_Run], kind: str) -> int | None:
    own = [run for run in runs if kind in run.kinds]
    # A denied run decides only where the check never ran.
    own = [run for run in own if run.step["status"] != "denied"] or own
    if not own or not own[-1].failed_as(kind) or "git stash" in own[-1].step.get("command", ""):
        return None
    for later in runs[own[-1].position + 1 :]:
        compiles = "build" in later.kinds or _COMPILED.search(later.step.get("command", ""))
        redone = _OTHER in later.kinds or (compiles and kind in ("build", "types"))
        if redone and later.step["status"] == "ok":
            return None
    return own[-1].position


def _kinds_run(step: Step) -> set[str]:
    """`other` is for what may be a check of any kind, and "" for what is none but can fail."""
    if "command" not in step:
        tool = _words_of(step["tool"])
        if _FILE_TOOL.search(tool) or not step.keys().isdisjoint(("reads", "writes", "edits")):
            return set()
        return kinds_named(tool) or {_OTHER}
    kinds = set()
    for part in _SEGMENTS.split(step["command"][:2000].partition("<<")[0]):
        segment = _ASSIGNMENTS.sub("", part)
        if _CHECKS_NOTHING.match(segment):
            kinds.add("")
        elif not _NEVER_FAILS.match(segment):
            kinds.add(_kind_of_program(segment))
    return kinds


def _kind_of_program(command: str) -> str:
    """By what is run, never by its arguments: `ruff check tests` runs no test."""
    if _TEST_TARGET.match(command):
        return "tests"
    names = (word.rpartition("/")[2] for word in command.split())
    program = next((name for name in names if not _RUNNER.fullmatch(name)), "")
    return min(kinds_named(_words_of(program)), default=_OTHER)


def _words_of(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).lower()
