"""Which checks a step runs, by the programs in its command: POSIX shells, PowerShell and cmd."""

import re

from apx_ls import lazily
from apx_ls.ledger.steps import Step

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
_HERE_DOCUMENT = lazily.pattern(r"""<<-? ?['"]?(\w+)['"]?(?:(.*)\n(?s:.*?)(?:\n\s*\1\b|\Z))?""")
_QUOTED = lazily.pattern(r""""(?:[^"\\]|\\.)*"|'[^']*'""", re.DOTALL)
_SEGMENTS = lazily.pattern(r"&&|\|\||[;|\n]")
_LEAD_IN = lazily.pattern(r"^(?:[\s(&{!]|(?:then|else|do|if) |(?:\$env:)?\w+ ?= ?(?:\$\(|\S*))+")
_WINDOWS_PROGRAM = lazily.pattern(r"\.(?:exe|cmd|bat|ps1)\b", re.IGNORECASE)
_NEVER_FAILS = lazily.pattern(
    r"(?i:cd|pushd|export|source|\.|set|echo|printf|tail|head|tee|cat|sleep|sort|uniq|cut|tr|true"
    r"|for|while|done|fi|[)}]|#.*|(?:set|push)-location|(?:select|tee)-object|(?:out|write)-\w+)"
    r"(?:\s|$)|$"
)
_CHECKS_NOTHING = lazily.pattern(
    r"(?i:git|ls|dir|e?grep|rg|find(?:str)?|sed|awk|jq|wc|rm|mv|cp|mkdir|touch|which|pwd|diff"
    r"|chmod|test|kill|gofmt|prettier|black|select-string|get-\w+|gh(?! (?:run|pr checks)))\b|\["
    r"|\S+ (?:-m |run )?(?:pip )?(?:install|add|sync|ci(?<!run ci)|i|fmt|format)\b"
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
    for part in _SEGMENTS.split(_bare(step["command"][:10_000])):
        segment = _LEAD_IN.sub("", part)
        if _CHECKS_NOTHING.match(segment):
            kinds.append("")
        elif not _NEVER_FAILS.match(segment):
            kinds.append(_kind_of_program(segment))
    return kinds


def _bare(command: str) -> str:
    """Without the shell around it, and without the text that it only hands on."""
    if wrapped := _WRAPPER.fullmatch(command):
        command = wrapped[2]
    command = _HERE_DOCUMENT.sub(lambda found: found[2] or "", command)
    command = _QUOTED.sub(lambda found: re.sub(r"[\s;|&]", "_", found[0][1:-1]), command)
    return _WINDOWS_PROGRAM.sub("", command).replace("\\\n", " ").replace("\\", "/")


def _kind_of_program(command: str) -> str:
    """By what is run, never by its arguments: `ruff check tests` runs no test."""
    if _TEST_TARGET.match(command):
        return "tests"
    names = (word.rpartition("/")[2] for word in command.split())
    program = next((name for name in names if not _RUNNER.fullmatch(name)), "")
    return min(kinds_named(_words_of(program)), default=OTHER)


def _words_of(name: str) -> str:
    return _WORD_BREAK.sub(" ", name).lower()
