"""A conversation as a model is reminded of it: a summary, then speech. Never tool output."""

import math
from contextlib import closing, suppress

from attrs import Factory, define

from apx_ls import clock
from apx_ls.ledger.log import Log
from apx_ls.ledger.message import Message, text_of
from apx_ls.search.finding import find
from apx_ls.search.query import Query


@define
class History:
    session: str = ""
    summary: Message | None = None
    """The `compact` row that stands for everything before `speech`."""
    speech: list[Message] = Factory(list)

    def last(self, field: str) -> str:
        """That field of `meta`, from the latest message that has it."""
        values = (text_of(message.meta.get(field)) for message in reversed(self.speech))
        return next(filter(None, values), "")

    def within(self, room: int) -> list[Message]:
        """The latest speech that fits. The very last is always there, to be clipped."""
        kept: list[Message] = []
        for message in reversed(self.speech):
            room -= len(message.body)
            if room < 0 and kept:
                break
            kept.append(message)
        return kept[::-1]


def read_history(
    log: Log, session: str, most: float = math.inf, with_failures: bool = False
) -> History:
    """Of a session or an a2a thread. With `most`, only that much of the latest speech."""
    history, covered = History(session), -1
    with closing(find(log, Query(session=session), confined=True)) as found:
        for message in found:
            if message.time <= covered or len(history.speech) >= most:
                break
            if message.type == "compact" and message.body and history.summary is None:
                history.summary, covered = message, message.time
                with suppress(ValueError):
                    covered = clock.parse(text_of(message.meta.get("covers_until_ts")))
            elif is_said(message) or (with_failures and message.is_speech):
                history.speech.append(message)
    history.speech.reverse()
    return history


def is_said(message: Message) -> bool:
    """Speech, but for the row that stands in for a reply that never came."""
    stands_in = message.status != "ok" and message.body.startswith("did not answer: ")
    return message.is_speech and not stands_in


def as_seen_by(viewer: str, message: Message) -> dict[str, str]:
    if message.type == "compact":
        return {"role": "user", "content": f"Summary of the earlier turns:\n\n{message.body}"}
    if message.author == viewer:
        return {"role": "assistant", "content": message.body}
    return {"role": "user", "content": f"From {message.author}:\n\n{message.body}"}
