"""Prompts that a process is answering, so that their outcome is logged even if it dies."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from apx_ls import clock
from apx_ls.errors import ApxError, BadArgument
from apx_ls.home.locks import locked
from apx_ls.ledger import rows
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message
from apx_ls.ledger.turn import Turn
from apx_ls.search.finding import find
from apx_ls.search.query import Query

DIED = "apx-ls was stopped before the answer came"


@contextmanager
def answering(log: Log, prompt_id: str) -> Iterator[None]:
    """Marks the prompt with an empty file, and holds a lock that ends with this process."""
    mark = _folder(log) / prompt_id
    with locked(mark.with_suffix(".lock")):
        mark.touch(0o600)
        yield
        mark.unlink(missing_ok=True)
    _tidy(mark)


def close_abandoned(log: Log) -> int:
    """Log a failure for each prompt whose process is gone, and say how many there were."""
    closed = 0
    for mark in _folder(log).glob("?" * 12):
        # A lock that is held belongs to a live process; a log that cannot be written, to next time.
        with suppress(ApxError, OSError):
            with locked(mark.with_suffix(".lock"), wait=0), log.store.lock():
                with suppress(BadArgument):  # APX has deleted the thread.
                    closed += _close(log, log.locate(mark.name, "prompt", confined=True)[1])
                mark.unlink(missing_ok=True)
            _tidy(mark)
    return closed


def _close(log: Log, prompt: Message) -> bool:
    name = prompt.turn
    with closing(find(log, Query(since=prompt.time + 1), confined=True)) as later:
        if prompt.is_forgotten or any(each.turn == name for each in later):
            return False
    failure = Turn(
        status="failed",
        error=DIED,
        channel=prompt.channel,
        agent=prompt.recipient or prompt.agent,
        sender=prompt.author if prompt.thread else None,
        meta={key: prompt.meta.get(key) for key in ("runtime", "session_id", "route", "twins")},
    )
    # Next to its prompt, where the agent's own record of the turn will look for it.
    log.store.append(rows.reply_rows(failure, name, min(clock.now(), prompt.time + 60_000), 0))
    return True


def _folder(log: Log) -> Path:
    return log.project.state / "pending"


def _tidy(mark: Path) -> None:
    with suppress(OSError):
        mark.with_suffix(".lock").unlink()
