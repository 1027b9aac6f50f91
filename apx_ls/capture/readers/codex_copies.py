"""Telling a rollout's own records from its parent's, which forks and subagents begin with."""

import re

from attrs import define

from apx_ls.capture.readers.values import Fields, text_at

_TIME_IN_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_BURST = 1000


@define
class Copies:
    """Copies get new stamps, so their age has to be told from what is inside them."""

    about: Fields
    began: int
    _copying: bool = False
    _in_turns: bool = False
    _last_time: int = 0

    def __attrs_post_init__(self) -> None:
        self._copying, self._last_time = bool(self.about.get("forked_from_id")), self.began

    def include(self, record: Fields, payload: Fields, time: int) -> bool:
        """To be asked of every record after the first, in order."""
        own_from, ordinal = self.about.get("subagent_history_start_ordinal"), record.get("ordinal")
        if type(own_from) is int and type(ordinal) is int:
            return ordinal < own_from
        paused, self._last_time = time - self._last_time >= _BURST, time
        if record.get("type") == "session_meta":
            self._copying |= payload.get("id") != self.about.get("id")
        elif self._copying and payload.get("type") in ("task_started", "turn_started"):
            older = self._is_older(payload)
            self._copying, self._in_turns = not paused if older is None else older, True
        elif paused and not self._in_turns:
            self._copying = False
        return self._copying

    def _is_older(self, started: Fields) -> bool | None:
        turn = _TIME_IN_ID.match(text_at(started, "turn_id"))
        session = _TIME_IN_ID.match(text_at(self.about, "id"))
        if turn and session:
            return turn.groups() < session.groups()
        seconds = started.get("started_at")
        return seconds < self.began // 1000 if type(seconds) is int else None
