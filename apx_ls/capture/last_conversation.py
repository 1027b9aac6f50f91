"""The brief's last lines: this branch's last conversation, and the checks that it left failing.

They are worked out when a turn ends, and again only if the log has changed since.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from apx_ls.apc.git import branch_of
from apx_ls.apc.project import git_top, main_checkout, open_project
from apx_ls.errors import ApxError
from apx_ls.home import cache
from apx_ls.home.identity import remembered
from apx_ls.home.paths import project_folder
from apx_ls.secrets.edition import edition

if TYPE_CHECKING:
    from apx_ls.log.message import Message
    from apx_ls.log.project_log import Log

_SCAN_BYTES = 8 * 1024 * 1024
_MESSAGES = 40
_WIDTH = 120


def last_conversation(root: Path) -> str:
    """Masked, and empty where there is none."""
    branch, file = branch_of(git_top(root)), cache.file_for("last", root)

    def key(ids: list[str]) -> str:
        days = []
        for each in ids:
            with suppress(OSError):
                days += cache.versions(project_folder(each) / "messages", ".jsonl")
        return cache.digest([edition(), branch, days])

    if (kept := cache.read(file)) and kept[0] == key(kept[1]):
        return str(kept[2])
    # Opening it would register every folder that an agent is started in.
    if not remembered(main_checkout(root)).has_log:
        return ""
    from apx_ls.log.project_log import ConfinedLog

    with suppress(ApxError, OSError):
        project = open_project(root)
        before = key([*project.ids])
        text = _lines(ConfinedLog(project), branch)
        if key([*project.ids]) == before:  # Or `forget` may have run meanwhile.
            cache.write(file, [before, project.ids, text])
        return text
    return ""


def _lines(log: "Log", branch: str) -> str:
    from itertools import islice

    from apx_ls import clock
    from apx_ls.db.find import Source, find, scan_budget
    from apx_ls.db.query import where
    from apx_ls.db.sessions import titles_of
    from apx_ls.recall.masking import mask_for
    from apx_ls.secrets.scanning import shortened

    def newest(count: int, **filters: object) -> "list[Message]":
        found = find(log, where(**filters), may_scan=scan_budget(_SCAN_BYTES))
        own = (it for it in found if not (it.origin.parent_session or it.is_forgotten))
        return list(islice(own, count))

    # Some agents record no branch.
    replies = [each for each in newest(1, role="reply") if each.branch in ("", branch)]
    if not (replies := replies or (newest(1, role="reply", branch=branch) if branch else [])):
        return ""
    (last,) = replies
    messages = [each for each in newest(_MESSAGES, session=last.session) if each.time <= last.time]
    mask = mask_for(log, [last.session])

    def quoted(text: str) -> str:
        return f"“{shortened(' '.join(mask.text(text).split()), _WIDTH)}”"

    titles = (titles_of(Source(it), [last.session]).get(last.session) for it in log.project_stores)
    title = quoted(next(filter(None, titles), ""))
    ended = {"cancelled": ", and was stopped", "failed": ", and failed"}.get(last.status, "")
    lines = [
        f"The last conversation {'on this branch' if last.branch else 'here'}, as background: "
        f"{title}, with {quoted(last.author)[1:-1][:40]}. Its last logged turn (message "
        f"`{last.id}`) was at {clock.stamp(last.time)[:16]}Z{ended}."
    ]
    asked = next((quoted(each.body) for each in messages if each.is_prompt), title)
    if not asked.startswith(title.rstrip("…”")):
        lines.append(f"Its last request: {asked}")
    if failing := _failing(messages[::-1])[:2]:
        checks = "; ".join(f"{kind}, {quoted(command)}" for kind, command in failing)
        lines.append(f"It left failing: {checks}")
    return "\n".join(lines)


def _failing(messages: "list[Message]") -> list[tuple[str, str]]:
    """Each kind of check, with the command that last ran it."""
    from apx_ls.steps.checks import failed_checks, failed_run

    steps = [step for it in messages for step in it.trace or [] if step["status"] != "denied"]
    runs = ((kind, steps[failed_run(steps, kind) or 0]) for kind in failed_checks(steps))
    return [(kind, step.get("command") or step["tool"]) for kind, step in runs]
