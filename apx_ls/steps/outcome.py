"""What a reply's steps came to, in so little that a week of them is read at once."""

import re
from itertools import pairwise
from typing import NamedTuple

from apx_ls.jsontext import strings_in
from apx_ls.log.steps import Step, changed_paths
from apx_ls.steps.checks import failed_checks
from apx_ls.steps.shell import shell_writes, statements

_COMMITTED = re.compile(r"^\[[^\n\]]+ ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_ELSEWHERE = re.compile(r"^(?:[/\\~]|\w:|\.\./|\.?$)|[$*`]")
_MESSAGE_FLAG = re.compile(r"-[a-z]*m|--message")


class TraceOutcome(NamedTuple):
    failed_checks: list[str]
    """The kinds of check whose last run in it failed."""
    files: list[str]
    commits: list[list[str]]
    """Each a subject and, where git printed it, a hash."""


def outcome_of_trace(trace: list[Step]) -> TraceOutcome:
    commits = [commit for step in trace for commit in _commits(step)]
    return TraceOutcome(failed_checks(trace), files_changed(trace), commits)


def written_paths(trace: list[Step]) -> list[str]:
    """By a tool or in the shell."""
    paths = [path for step in trace for path in changed_paths(step)]
    return list(dict.fromkeys([*paths, *(write.path for _, write in shell_writes(trace))]))


def files_changed(trace: list[Step]) -> list[str]:
    """Those in the project."""
    return [path for path in written_paths(trace) if not _ELSEWHERE.search(path)]


def written_elsewhere(trace: list[Step]) -> list[str]:
    return [path for path in written_paths(trace) if _ELSEWHERE.search(path)]


def _commits(step: Step) -> list[list[str]]:
    command = step.get("command", "")
    if "commit" not in command or step["status"] == "denied":
        return []
    parts = statements(command)
    committing = [each for each in parts if each.program == "git" and "commit" in each.words[:6]]
    output = "\n".join(strings_in(step["result"])) if committing else ""
    if printed := _COMMITTED.findall(output):
        return [[subject, name[:7]] for name, subject in printed]
    if step["status"] != "ok" or "nothing to commit" in output:
        return []
    # Git was told to be quiet, or the agent records no output. A pipe would hide a failure.
    return [
        [text.strip().partition("\n")[0], ""]
        for each in committing
        if "--dry-run" not in each.words and not any(p.piped_from is each for p in parts)
        for text in _messages(each.words)[:1]
    ]


def _messages(words: list[str]) -> list[str]:
    return [text for flag, text in pairwise(words) if _MESSAGE_FLAG.fullmatch(flag)]
