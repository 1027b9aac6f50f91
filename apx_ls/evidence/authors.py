"""An answer for one line."""

from enum import IntEnum
from typing import NamedTuple

from apx_ls.evidence.deeds import Deed


class How(IntEnum):
    """From the weakest title to a line to the strongest."""

    RESHAPED = 1
    WHOLE_FILE = 2
    WROTE = 3


class Author(NamedTuple):
    deed: Deed
    how: How
    partly: bool = False

    @property
    def step(self) -> int:
        """Its number in the reply's trace, from 1."""
        names = (step["id"] for step in self.deed.reply.trace or ())
        return next(at for at, name in enumerate(names, 1) if name == self.deed.change.step["id"])

    @property
    def reason(self) -> str:
        """What the agent said last before the edit, else its reply."""
        reply = self.deed.reply
        before = [text for text, steps in reply.remarks if steps < self.step and text.strip()]
        return (before[-1] if before else reply.body).strip()

    @property
    def explanation(self) -> str:
        extent = "a part of the line" if self.partly else "the line"
        if self.how == How.WHOLE_FILE:
            return "The line first appears in the text that this turn wrote whole."
        if self.how == How.RESHAPED:
            return f"This turn moved or reformatted {extent}; who wrote it first is not recorded."
        return f"This turn's edit wrote {extent}."
