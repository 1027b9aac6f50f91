"""Prompts typed while Claude Code works, of which its queue's rows can be the only record."""

import re
from typing import NamedTuple

from apx_ls.capture.readers.claude_speech import Speech, speech_in
from apx_ls.capture.readers.values import Fields, time_of

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class Queued(NamedTuple):
    speech: Speech
    time: int


class Queue:
    def __init__(self) -> None:
        self._waiting: list[Queued] = []
        self._next: list[Queued] = []
        self._absorbed: list[Queued] = []

    def __bool__(self) -> bool:
        return bool(self._waiting or self._absorbed)

    def take(self, record: Fields) -> None:
        """`dequeue` makes a prompt the next row, `remove` gives it to the running turn."""
        operation, speech = record.get("operation"), speech_in(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(Queued(speech, time_of(record.get("timestamp"))))
            return
        named = speech.text and operation != "dequeue"
        left = _drawn(self._waiting, speech.text) if named else _drawn(self._waiting)
        if operation == "dequeue":
            self._next += left
        elif operation == "remove":
            self._absorbed += left

    def arrived(self, speech: Speech, in_mid_turn: bool) -> None:
        """These words have a row of their own."""
        expected, self._next = self._next, []
        if _drawn(self._absorbed, speech.text) or _drawn(expected, speech.text):
            return
        if _drawn(self._waiting, speech.text):
            self._waiting[:0] = expected  # It went ahead of them.
        elif speech.kind == "typed" and not (expected or in_mid_turn):
            self._waiting = []  # They were left by a run that has ended.

    def absorbed(self) -> list[Queued]:
        """What a person said to the running turn, with no row of its own so far."""
        absorbed, self._absorbed = self._absorbed, []
        typed = (each for each in absorbed if each.speech.kind == "typed")
        return [each for each in typed if not _SLASH_COMMAND.match(each.speech.text)]


def _drawn(queue: list[Queued], text: str | None = None) -> list[Queued]:
    """Takes out the first, or the first with that text."""
    for at, each in enumerate(queue):
        if text in (None, each.speech.text):
            return [queue.pop(at)]
    return []
