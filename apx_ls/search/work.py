"""What one message did and used, in so little that a week of them is read at once."""

import re
from itertools import pairwise
from typing import NamedTuple

import orjson

from apx_ls.ledger.log import stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.shell import statements
from apx_ls.ledger.shell_writes import shell_writes
from apx_ls.ledger.spending import Spend
from apx_ls.ledger.steps import Step, changed_paths
from apx_ls.ledger.usage import Usage
from apx_ls.search.text import strings_in
from apx_ls.search.titles import plan_named, title_from

_COMMITTED = re.compile(r"^\[[^\n\]]+ ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_ELSEWHERE = re.compile(r"^(?:[/\\~]|\w:|\.\./|\.?$)|[$*`]")
_MESSAGE_FLAG = re.compile(r"-[a-z]*m|--message")


class Work(NamedTuple):
    id: str
    time: int
    session: str
    parent: str
    channel: str
    stamp: str
    thread: str
    agents: list[str]
    """Every name that the `agent` filter finds it under."""
    payer: str
    """The agent whose tokens these are: a subagent's belong to its runtime."""
    branch: str
    ending: str
    """A reply's status; `asked` for a prompt; empty for what is neither."""
    words: str
    """How a reply opens, or why it failed."""
    plan: str
    """The heading of the plan that a prompt holds, or that a stopped turn ended on."""
    steps: int
    failed_checks: list[str]
    """The kinds of check whose last run in it failed."""
    files: list[str]
    commits: list[list[str]]
    """Each a subject and, where git printed it, a hash."""
    spends: list[Spend]


def telling(day: list[Message]) -> set[str]:
    """The prompts that a period needs: those that open with a plan, or that nothing follows."""
    last = {message.session: message for message in day}
    prompts = (message for message in day if message.is_prompt)
    return {each.id for each in prompts if last[each.session] is each or plan_named(each.body)}


def work_of(message: Message) -> Work | None:
    spends, trace = message.spends, message.trace or []
    ending = message.status if message.is_reply else "asked" if message.is_prompt else ""
    if message.is_forgotten or not (ending or spends or trace):
        return None
    origin = message.origin
    return Work(
        message.id,
        message.time,
        message.session,
        origin.parent_session,
        message.channel,
        stamp_of(message),
        message.thread,
        sorted(message.agents),
        origin.runtime or message.author,
        message.branch,
        ending,
        title_from(message.body or message.failure_reason) if message.is_reply else "",
        _plan(message),
        len(trace),
        _failed_checks(trace),
        files_changed(trace),
        [commit for step in trace for commit in _commits(step)],
        spends,
    )


def packed(work: Work) -> bytes:
    return orjson.dumps(tuple(work), default=tuple)


def unpacked(data: bytes) -> Work:
    fields = orjson.loads(data)
    fields[-1] = [Spend(model, beyond, Usage(*usage)) for model, beyond, usage in fields[-1]]
    return Work(*fields)


def _plan(message: Message) -> str:
    if message.is_prompt:
        return plan_named(message.body)
    return (
        plan_named(message.remarks[-1].text) if message.status != "ok" and message.remarks else ""
    )


def files_changed(trace: list[Step]) -> list[str]:
    """In the project, by a tool or in the shell."""
    paths = [path for step in trace for path in changed_paths(step)]
    paths += [write.path for _, write in shell_writes(trace)]
    return [path for path in dict.fromkeys(paths) if not _ELSEWHERE.search(path)]


def _failed_checks(trace: list[Step]) -> list[str]:
    if not trace:
        return []
    from apx_ls.evidence.checks import failed_checks  # Its patterns are slow to compile.

    return failed_checks(trace)


def _commits(step: Step) -> list[list[str]]:
    command = step.get("command", "")
    if "commit" not in command or step["status"] == "denied":
        return []
    parts = statements(command)
    committing = [each for each in parts if each.program == "git" and "commit" in each.words[:6]]
    output = "\n".join(strings_in(step["result"])) if committing else ""
    if printed := _COMMITTED.findall(output):
        return [[title_from(subject), name[:7]] for name, subject in printed]
    if step["status"] != "ok" or "nothing to commit" in output:
        return []
    # Git was told to be quiet, or the agent records no output. A pipe would hide a failure.
    return [
        [title_from(text.strip().partition("\n")[0]), ""]
        for each in committing
        if "--dry-run" not in each.words and not any(p.piped_from is each for p in parts)
        for text in _messages(each.words)[:1]
    ]


def _messages(words: list[str]) -> list[str]:
    return [text for flag, text in pairwise(words) if _MESSAGE_FLAG.fullmatch(flag)]
