"""Which checks a step runs, such as the tests, and whether the last run failed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from apx_ls import lazily
from apx_ls.jsontext import strings_in
from apx_ls.log.steps import Step, outcome_of
from apx_ls.steps.shell import statements

NAMES = {
    "tests": (
        r"tests?|specs?|suites?|pytest|jest|vitest|mocha|rspec|phpunit|unittest|ctest|tox|e2e"
        r"|make check|mvn verify|gotestsum|nextest|pester"
    ),
    "types": r"type[ -]?check(?:s|er|ing)?|types|mypy|pyright|tsc",
    "lint": r"lint(?:s|ers?|ing)?|eslint|ruff|flake8|pylint|clippy|rubocop|shellcheck|biome|vet",
    "build": r"builds?|compile|compilation|gcc|clang|javac|rustc|webpack|xcodebuild|msbuild",
}
"""The words for each kind of check, in a command or in a sentence."""
OTHER = "other"
"""What may be a check of any kind."""
_NAMED = {kind: lazily.pattern(rf"\b(?:{names})\b") for kind, names in NAMES.items()}
_WRAPPER = lazily.pattern(
    r"""\s*(?:"[^"]*[\\/]|\S*[\\/])?(?:(?:ba|z)?sh|pwsh|powershell|cmd)(?:\.exe)?"?"""
    r"""(?: [-/]\w+)*? (?:-l?c|-command|/c) +(['"]?)(.*)\1\s*""",
    re.IGNORECASE | re.DOTALL,
)
_LEAD_IN = lazily.pattern(r"^(?:(?:!|if|\$env:\w+ ?= ?\S*)(?: |$))+")
# A backslash within a word parts a Windows path. Elsewhere it is the shell's escape.
_PATH_BACKSLASH = lazily.pattern(r"\\(?=[\w.])")
_WINDOWS_PROGRAM = lazily.pattern(r"\.(?:exe|cmd|bat|ps1)\b", re.IGNORECASE)
_NEVER_FAILS = lazily.pattern(
    r"(?i:cd|pushd|export|source|\.|set|echo|printf|tail|head|tee|cat|sleep|sort|uniq|cut|tr|true"
    r"|for|while|done|fi|[)}]|#.*|(?:set|push)-location|(?:select|tee)-object|(?:out|write)-\w+)"
    r"(?:\s|$)|$"
)
_CHECKS_NOTHING = lazily.pattern(
    r"(?i:git|ls|dir|e?grep|rg|find(?:str)?|sed|awk|jq|wc|rm|mv|cp|mkdir|touch|which|pwd|diff"
    r"|chmod|test|kill|gofmt|prettier|black|select-string|get-\w+|gh(?! (?:run|pr checks)))\b|\["
    r"|\S+ (?:-m |run )?(?:pip )?(?:install|add|sync|ci(?<=npm ci)|i|fmt|format)\b"
    r"|.*--(?:version|help|collect-only)\b"
)
_RUNNER = lazily.pattern(
    r"-.*|\d+s?|py(?:thon[\d.]*)?|node|npm|npx|pnpm|yarn|bunx?|deno|uvx?|poetry|pipenv|hatch|pdm"
    r"|bundle|run|exec|make|just|mise|task|mage|nox|nx|turbo|pixi|composer|rake|rails|cargo|go"
    r"|mvnw?|gradlew?|sbt|dotnet|swift|zig|mix|stack|cabal|bazel|docker|flutter|dart|php|artisan"
    r"|manage\.py|playwright|clean|time(?:out)?|env|sudo|call|(?:ba)?sh|pwsh|powershell"
)
_TEST_TARGET = lazily.pattern(r"make (?:-\S+ )*check\b|(?:\./)?mvnw? (?:-\S+ |clean )*verify\b")
_WORD_BREAK = lazily.pattern(r"_|(?<=[a-z])(?=[A-Z])")
_NO_PROGRAM = lazily.pattern(
    r"read|grep|glob|search|list|todo|plan|edit|write|patch|replace|view|question"
    r"|task (?:create|update|get)"
)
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


def kinds_named(text: str) -> set[str]:
    return {kind for kind, names in _NAMED.items() if names.search(text)}


def kinds_run(step: Step) -> list[str]:
    """In the order in which they run. "" is for what is no check but can fail."""
    if "command" not in step:
        tool = _words_of(step["tool"])
        if _NO_PROGRAM.search(tool) or not step.keys().isdisjoint(("reads", "writes", "edits")):
            return []
        return sorted(kinds_named(tool)) or [OTHER]
    kinds = []
    for segment in _commands_in(step["command"][:10_000]):
        if _CHECKS_NOTHING.match(segment):
            kinds.append("")
        elif not _NEVER_FAILS.match(segment):
            kinds.append(_kind_of_program(segment))
    return kinds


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


def _words_of(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).lower()


def _commands_in(script: str) -> Iterator[str]:
    """Each as its words with a space between, without the shell that the script was given to."""
    if wrapped := _WRAPPER.fullmatch(script):
        script = wrapped[2]
    for statement in statements(_PATH_BACKSLASH.sub("/", script)):
        # A word of several lines is inline code, which names no program.
        words = ("code" if "\n" in word else "_".join(word.split()) for word in statement.words)
        yield _LEAD_IN.sub("", _WINDOWS_PROGRAM.sub("", " ".join(words)))


def _kind_of_program(command: str) -> str:
    """By what is run, never by its arguments: `ruff check tests` runs no test."""
    if _TEST_TARGET.match(command):
        return "tests"
    names = (word.rpartition("/")[2] for word in command.split())
    program = next((name for name in names if not _RUNNER.fullmatch(name)), "")
    return min(kinds_named(_words_of(program)), default=OTHER)


def _may_have_failed(step: Step) -> bool:
    # What follows a command, as in `pytest | tail`, hides its status, but not its summary.
    return outcome_of(step) != "ok" or any(sign in step.get("command", "") for sign in "|;")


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
