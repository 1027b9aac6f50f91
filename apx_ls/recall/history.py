"""A conversation as a model is reminded of it: a summary, then speech. Never tool output."""

import math
from contextlib import closing, suppress

from attrs import Factory, define

from apx_ls import clock
from apx_ls.db.find import find
from apx_ls.db.query import where
from apx_ls.log.message import Message, text_of
from apx_ls.log.project_log import Log


@define
class History:
    session: str = ""
    summary: Message | None = None
    """The `compact` row that stands for everything before `speech`."""
    speech: list[Message] = Factory(list)
    outcomes: dict[str, Message] = Factory(dict)
    """Each turn's reply, with or without words."""

    def last(self, field: str) -> str:
        """That field of `meta`, from the latest message that has it."""
        values = (text_of(message.meta.get(field)) for message in reversed(self.speech))
        return next(filter(None, values), "")

    def outcome_of(self, message: Message) -> Message | None:
        return message if message.is_reply else self.outcomes.get(message.turn)

    def unknown_to(self, session: str) -> list[Message] | None:
        """The speech after the last turn that an agent finished in that session of its own.

        Agents drop a turn that was cut short, or its half answer. None if it finished none there.
        """
        known, own = 0, False
        for count, message in enumerate(self.speech, 1):
            if message.is_prompt and not message.is_interjection:
                ran_in = text_of(message.meta.get("runtime_session_id")) or self.session
                own = bool(message.origin.runtime) and ran_in == session
            if own and (outcome := self.outcome_of(message)) and outcome.status == "ok":
                known = count
        return self.speech[known:] if known else None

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
    log: Log,
    session: str,
    most: float = math.inf,
    with_failures: bool = False,
    summarised: bool = False,
) -> History:
    """Of a session or an a2a thread. With `most`, only that much of the latest speech.

    `summarised` gives the speech that a summary stands for, in its place.
    """
    history, covered = History(session), -1
    with closing(find(log.confined, where(session=session))) as found:
        for message in found:
            if message.time <= covered or len(history.speech) >= most:
                break
            if message.is_reply and message.turn:
                history.outcomes[message.turn] = message
                message = _as_far_as_it_came(message)
            if message.type == "compact" and message.body and not (history.summary or summarised):
                history.summary, covered = message, message.time
                with suppress(ValueError):
                    covered = clock.parse(text_of(message.meta.get("covers_until_ts")))
            elif is_said(message) or (with_failures and message.is_speech):
                history.speech.append(message)
    history.speech.reverse()
    return history


def opening_request(log: Log, history: History) -> Message | None:
    """It says what all the rest is for, and is the first thing that a budget would cut."""
    speech = history.summary and read_history(log, history.session, summarised=True).speech
    first = next((each for each in speech or history.speech if each.is_prompt), None)
    return None if first is None or first.thread else first


def _as_far_as_it_came(reply: Message) -> Message:
    """A turn that was cut short has no final reply, so what it had said stands for one."""
    if reply.status == "ok" or reply.thread or not reply.remarks:
        return reply
    said = [remark.text for remark in reply.remarks] + [reply.body] * is_said(reply)
    return reply.replace(body="\n\n".join(said))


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
