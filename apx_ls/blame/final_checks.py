"""The checks that ran on a commit's or a range's own code."""

import re
from itertools import takewhile

from attrs import frozen

from apx_ls.blame.commits import Origins, makes
from apx_ls.blame.git_history import RevisionRange
from apx_ls.blame.recorded_edits import RecordedEdit, RecordedEdits
from apx_ls.blame.requests import with_subagents
from apx_ls.db.find import newest
from apx_ls.db.query import where
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.steps import Step, outcome_of
from apx_ls.steps.changes import time_of
from apx_ls.steps.checks import OTHER, failed_run, kinds_run
from apx_ls.steps.outcome import written_paths
from apx_ls.steps.shell import Statement, statements_of

_MOST_MESSAGES = 2000
_NEW_BRANCH = {"-b", "-B", "-c", "-C", "--create"}
_OTHER_CODE = {"checkout", "switch", "restore", "rebase", "merge", "pull", "cherry-pick", "revert"}
_DOCUMENTS = (".md", ".markdown", ".rst", ".adoc")
_ALL_CHECKS = re.compile(r"(?:check|verify|validate|ci|pre-?commit)(?:[:-]\w+)?")
"""What a project calls the script that runs its checks."""


@frozen
class FinalCheck:
    command: str
    kinds: list[str]
    passed: bool | None
    """None where the agent records no results."""


def final_checks(
    log: Log, span: RevisionRange, origins: Origins, recorded: RecordedEdits
) -> list[FinalCheck]:
    """The last run of each command, in the conversation that made the last edit of code."""
    conversations = origins.conversations
    edits = {edit: each for each in conversations for share in each.shares for edit in share.edits}
    # Agents tick off a plan or write the changelog after the checks, which leaves the code alone.
    aside = _DOCUMENTS if any(not it.change.path.endswith(_DOCUMENTS) for it in edits) else ()
    edits = {edit: each for edit, each in edits.items() if not edit.change.path.endswith(aside)}
    last = max(edits, key=lambda edit: (edit.time, edit.reply.order), default=None)
    if last is None or origins.may_be_chance(edits[last]):
        return []
    # A commit of which it knew nothing changed the code, by hand or on another machine.
    own = {name for share in edits[last].shares for name in share.commits}
    foreign = [it for it in span.commits if it.hash not in own and it.hash not in span.merges]
    since = max((each.authored for each in foreign), default=0) if len(span.commits) > 1 else 0
    done = max([last.time, *(it.authored for it in span.commits if it.hash not in span.merges)])
    made = {edit.change.step["id"] for edit in edits if edit.reply.id == last.reply.id}
    paths = {path for file in span.files for path in (file.path, file.old_path)}
    branches = {"", last.reply.branch, *(s.reply.branch for s in edits[last].shares if s.committed)}
    checks: dict[str, FinalCheck] = {}
    is_stashed = False
    for time, reply, step in _steps_from(log, span, edits[last].session, last, recorded):
        parts = statements_of(step) if step["status"] != "denied" else []
        written = set(filter(recorded.is_inside, map(recorded.path_of, written_paths([step]))))
        written = {path for path in written if not path.endswith(aside)}
        gits = [each for each in parts if each.program == "git" and _is_here(each, recorded)]
        branches.update(w for it in gits if _NEW_BRANCH & {*it.words} for w in it.operands[1:])
        if reply.id == last.reply.id and step["id"] in made:
            made.remove(step["id"])
        elif made:
            continue
        elif any(map(_brings_other_code, gits)) or reply.branch not in branches:
            # What was committed stays checked. Until then, the code may have changed with it.
            before = takewhile(lambda each: not _brings_other_code(each), gits)
            is_done = any(makes(step, each, before) for each in span.commits[:1])
            return list(checks.values()) if time > done or is_done else []
        elif written and time > done:
            break
        elif written & paths:
            checks = {}
        stashes = [each.operands[1:2] for each in gits if each.operands[:1] == ["stash"]]
        stashes = [each for each in stashes if each not in (["list"], ["show"], ["drop"])]
        is_here = all(_is_here(each, recorded) for each in parts[-1:])
        if stashes:
            is_stashed = stashes[-1] not in (["pop"], ["apply"])
        elif not (made or is_stashed) and is_here and time > since and (check := _check(step)):
            checks.pop(check.command, None)
            checks[check.command] = check
    return list(checks.values())


def _steps_from(
    log: Log, span: RevisionRange, session: str, last: RecordedEdit, recorded: RecordedEdits
) -> list[tuple[int, Message, Step]]:
    """Of the edit's turn, and of the later ones that began before the last commit, in order."""
    log, requests = log.of_project(last.reply.owner), recorded.requests
    own = newest(log, where(session=session, since=last.time), _MOST_MESSAGES)
    later = [each for each in own if each.trace and requests.start_of(each) <= span.time]
    replies = {each.id: each for each in (*with_subagents(log, later, requests), last.reply)}
    steps = [(time_of(step, it), it, step) for it in replies.values() for step in it.trace or ()]
    return sorted(steps, key=lambda each: each[0])


def _is_here(statement: Statement, recorded: RecordedEdits) -> bool:
    return recorded.is_inside(recorded.path_of(statement.path("_")))


def _brings_other_code(git: Statement) -> bool:
    verb, flags = "".join(git.operands[:1]), set(git.words)
    if verb in ("checkout", "switch") and flags & _NEW_BRANCH:
        return len(git.operands) > 2
    if verb == "restore" and "--staged" in flags:
        return False
    return verb in _OTHER_CODE or (verb == "reset" and "--hard" in flags)


def _check(step: Step) -> FinalCheck | None:
    if "command" not in step or step["status"] == "denied":
        return None
    run = set(kinds_run(step))
    kinds = sorted(run - {"", OTHER})
    names = (name for each in statements_of(step) for name in (each.program, *each.operands[:3]))
    if OTHER in run and not kinds and any(map(_ALL_CHECKS.fullmatch, names)):
        kinds = [OTHER]
    if not kinds:
        return None
    passed = step["status"] == "ok" and all(failed_run([step], kind) is None for kind in kinds)
    # What follows a command hides its status, and only the known kinds' summaries are read.
    hidden = re.search(r"[|;]" if kinds == [OTHER] else r"\|\|", step["command"])
    untold = hidden or step["result"] is None or outcome_of(step) == "unknown"
    return FinalCheck(step["command"], kinds, None if passed and untold else passed)
