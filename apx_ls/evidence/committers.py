"""The turn that made a commit with its own `git commit`."""

from apx_ls.clock import DAY
from apx_ls.db.find import newest
from apx_ls.db.query import Query
from apx_ls.db.text import fold
from apx_ls.evidence.changes import time_of
from apx_ls.evidence.keyed import TELLING
from apx_ls.evidence.lineage import Commit
from apx_ls.jsontext import strings_in
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step
from apx_ls.steps.shell import statements

_WAIT = 3_600_000
"""How long a command may have waited for its permission, or for its hooks."""
_COMMITTING = (["git", "commit"], ["git", "merge"])


def committer(log: Log, commit: Commit, subject: str) -> Message | None:
    """By the hash in the command's output, or the subject among its words."""
    words = subject.partition(" (#")[0].strip()
    if not words:
        return None
    # A rebase keeps the time of writing, and only a forge's squash sets a new one.
    slack = DAY if words != subject.strip() else _WAIT
    since, until = commit.authored - DAY, commit.time + DAY
    query = Query((fold(words),), in_tools=True).where(since=since, until=until)
    gaps = {
        reply: abs(time_of(step, reply) - commit.authored)
        for reply in newest(log, query, 50)
        for step in reply.trace or ()
        if _commits(step, commit, words)
        and commit.authored - slack <= step.get("time", commit.time) <= commit.time
    }
    return min(gaps, key=gaps.__getitem__, default=None)


def _commits(step: Step, commit: Commit, subject: str) -> bool:
    if step["status"] == "denied" or "git" not in step.get("command", ""):
        return False
    parts = [each for each in statements(step["command"]) if each.words[:2] in _COMMITTING]
    named = f" {commit.hash:.7}" in "".join(strings_in(step["result"]))
    said = (text for each in parts for text in (*each.words, each.given or ""))
    # A subject such as "wip" is given to many commits.
    return bool(parts) and (named or (len(subject) >= TELLING and any(subject in s for s in said)))
