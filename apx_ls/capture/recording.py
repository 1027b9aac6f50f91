"""Logging one turn: routed, stamped, written once and synced."""

import os
from contextlib import suppress

from attrs import evolve, frozen

from apx_ls import clock
from apx_ls.db.find import Source, find_in
from apx_ls.db.query import where
from apx_ls.home import private
from apx_ls.log import rows
from apx_ls.log.blocklist import without_forgotten
from apx_ls.log.channels import route
from apx_ls.log.message import Message, text_of
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store
from apx_ls.log.turn import Turn

# A clock that steps back by less than this does not reorder the log.
_CLOCK_SLACK = 300_000


@frozen
class Recorded:
    ids: list[str]
    """Of the halves that the turn gave, prompt first, whether written now or before."""
    channel: str


def record(log: Log, turn: Turn, result_bytes: int) -> Recorded:
    turn = without_forgotten(turn)
    store = _store_of_prompt(log, turn) or log.store_for(route(turn))
    with store.lock():
        name = _name(log, store, turn.key) if turn.key else rows.turn_name(os.urandom(16).hex())
        known = [] if turn.key is None else _logged_halves(log, store, name)
        prompt = next((message for message in known if message.half == "prompt"), None)
        reply = next((message for message in known if message.half == "reply"), None)
        if prompt:
            turn = _following(prompt, turn)
        if store.channel:
            turn = evolve(turn, meta=turn.meta | _global_stamp(log))
        time = next_time(store, 2, turn.time)
        logged: list[str] = []
        new: list[rows.Row] = []
        if turn.prompt is not None:
            if prompt is None:
                new += rows.prompt_rows(turn, name, time)
            logged.append(prompt.id if prompt else new[-1]["meta"]["id"])
        if turn.finished:
            if reply is None:
                earliest = prompt.time + 1 if prompt else time + (turn.prompt is not None)
                reply_time = max(turn.reply_time or time, earliest)
                new += rows.reply_rows(turn, name, reply_time, result_bytes)
            logged.append(reply.id if reply else new[-1]["meta"]["id"])
        store.append(new)
    return Recorded(logged, known[0].channel if known else route(turn))


def next_time(store: Store, count: int = 1, given: int | None = None) -> int:
    """Reserve `count` milliseconds, from now or a given time. The caller holds the lock.

    APX orders rows only by strictly rising stamps, and callers often give whole seconds.
    """
    time = clock.now() if given is None else given
    path = store.state / ("clock" if given is None else "given-clock")
    with suppress(OSError, ValueError), open(path, "r+b", 0, opener=private.creating) as file:
        saved = file.read(32)
        asked, last = (int(saved[:16]), int(saved[16:])) if saved.isdigit() else (0, -1)
        if (last - _CLOCK_SLACK if given is None else asked) <= time <= last:
            time = last + 1
        else:
            asked = time
        file.seek(0)
        file.write(b"%016d%016d" % (asked, time + count - 1))
    return time


def _name(log: Log, store: Store, key: str) -> str:
    """A global store holds the keys of many projects, each under the id that it had then."""
    if store.channel is None:
        return rows.turn_name(key)
    current, *earlier = (rows.turn_name(each + key) for each in log.project.ids)
    return next((name for name in earlier if _logged_halves(log, store, name)), current)


def _store_of_prompt(log: Log, turn: Turn) -> Store | None:
    """For a reply that names no channel, since its prompt may lie in a global one."""
    if turn.key and turn.prompt is None and turn.channel is None:
        for store in (log.store, *log.global_stores):
            with store.lock():
                if _logged_halves(log, store, _name(log, store, turn.key)):
                    return store
    return None


def _logged_halves(log: Log, store: Store, name: str) -> list[Message]:
    stores = [store] if store.channel else log.project_stores
    sources = [Source(each, log.stamps if store.channel else None) for each in stores]
    return [each for each in find_in(sources, where(turn=name)) if each.turn == name][::-1]


def _following(prompt: Message, turn: Turn) -> Turn:
    """A reply that gives only the key belongs where its prompt went."""
    between_agents = prompt.type == "agent"
    agent = prompt.recipient if between_agents else prompt.agent
    return evolve(
        turn,
        channel=prompt.channel,
        agent=turn.agent or agent or None,
        sender=turn.sender or (prompt.author if between_agents else None),
        runtime=turn.runtime or prompt.origin.runtime or None,
        session=turn.session or text_of(prompt.meta.get("session_id")) or None,
    )


def _global_stamp(log: Log) -> dict[str, str | None]:
    position = min((stamp[1:] for stamp in log.stamps if stamp.startswith("#")), default=None)
    return {"apx_id": log.project.id, "project_id": position}
