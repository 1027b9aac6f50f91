"""Who wrote each line of a file: git says when it came, and the log says which edit came before."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from attrs import frozen

from apx_ls.evidence.attribution import attribute, is_common
from apx_ls.evidence.authors import Author
from apx_ls.evidence.changes import work_in
from apx_ls.evidence.deeds import Deed, Deeds
from apx_ls.evidence.lineage import Checkout, Lineage, checkout_of, trace_back
from apx_ls.evidence.moves import Moves, vanished
from apx_ls.evidence.requests import Requests
from apx_ls.home.forgotten import generation
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step
from apx_ls.steps.paths import mentioned_paths, normal, recorded_paths

_KEPT = 4
_recent: "OrderedDict[object, Blame]" = OrderedDict()
_recent_lock = threading.Lock()


@frozen
class Origin:
    reply: Message | None
    explanation: str


@frozen
class Blame:
    lineage: Lineage
    authors: list[Author | None]
    requests: Requests
    caveat: str | None = None
    """What git could not tell."""


def blame_file(log: Log, path: str, lines: list[str]) -> Blame:
    """`lines` are the file's as they stand in the work tree or an editor."""
    checkout = checkout_of(log.project.root)
    days = [(s.folder, day, s.signature(day)) for s in log.visible_stores for day in s.days()]
    key = checkout, path, "\n".join(lines), type(log), tuple(days), generation()
    with _recent_lock:
        blame = _recent.pop(key, None)
    blame = blame or blame_at(checkout, Deeds(log), path, lines)
    with _recent_lock:
        _recent[key] = blame
        while len(_recent) > _KEPT:
            _recent.popitem(last=False)
    return blame


def blame_at(checkout: Checkout, deeds: Deeds, path: str, lines: list[str] | None = None) -> Blame:
    """Without `lines`, the file as it is in the checkout's head, and who touched each line last."""
    # Git works in the background while this thread reads the log.
    pool = ThreadPoolExecutor(2)
    try:
        traced = trace_back(pool, checkout, path, deeds.since)
        deeds.load({path})
        committed = traced.result()
        lineage = committed if lines is None else committed.edited_to(lines)
        paths = {path, *lineage.paths}
        if checkout.head and not committed.lines:
            paths.update(vanished(checkout, path))
        authors = attribute(lineage, deeds.on(paths), last_touch=lines is None)
        moves = Moves(pool, checkout, path, lineage, authors)
        deeds.requests.expect({author.deed.reply for author in authors if author})
        moves.follow(deeds)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return Blame(lineage, authors, deeds.requests, _caveat(checkout, lineage))


def origin_in(lines: list[str], at: int, author: Author | None) -> Origin:
    if author is None:
        if is_common(lines[at]):
            return Origin(None, "This line is too common to tell which edit wrote it.")
        if sum(line.strip() == lines[at].strip() for line in lines) > 1:
            return Origin(None, "This line is too common in the file to tell which edit wrote it.")
        return Origin(None, "No recorded edit matches this line.")
    return Origin(author.deed.reply, author.explanation)


def origin_of(lines: list[str], at: int, path: str, changes: Iterable[Message]) -> Origin:
    """By text alone, without git. `changes` are the replies that changed the file, newest first."""
    deeds = [
        Deed(change, reply)
        for reply in reversed(list(changes))
        for change in work_in(reply.trace or []).changes
        if change.path == path
    ]
    return origin_in(lines, at, attribute(Lineage([]).edited_to(lines), deeds)[at])


def consulted(step: Step, path: str, whole_path: str) -> bool:
    """Whether the step read the file, or named it in a shell command."""
    named = mentioned_paths(step)[len(recorded_paths(step)) :]
    return path in step.get("reads", ()) or not {path, whole_path}.isdisjoint(map(normal, named))


def _caveat(checkout: Checkout, lineage: Lineage) -> str | None:
    if trouble := checkout.trouble or lineage.trouble:
        return f"Lines were matched by their text alone: {trouble}"
    if checkout.shallow:
        return "This clone is shallow, so its oldest commit stands for all before it."
    return None
