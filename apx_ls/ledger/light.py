"""A message of a busy day, whose steps stay on disk until they are asked for."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from attrs import fields

from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step

Trace = list[Step] | None

_KEPT_BYTES = 16 * 1024 * 1024
_SHARED_FIELDS = [field.name for field in fields(Message) if field.name != "trace"]


class LightMessage(Message):
    """A copy of one, made with `evolve`, holds its steps like any other message."""

    __slots__ = ("_load", "_outline", "_steps")
    _load: Callable[[Message], Trace]
    _outline: Message | None
    _steps: Trace

    @classmethod
    def of(cls, outline: Message, load: Callable[[Message], Trace]) -> "LightMessage":
        """`outline` has a stand-in for each step that was cut."""
        light = cls.__new__(cls)
        for name in _SHARED_FIELDS:
            setattr(light, name, getattr(outline, name))
        light._outline, light._load = outline, load
        return light

    @property
    def trace(self) -> Trace:
        return _recent.steps_of(self) if self._outline else self._steps

    @trace.setter
    def trace(self, steps: Trace) -> None:
        self._outline, self._steps = None, steps

    @property
    def step_count(self) -> int:
        return self._outline.step_count if self._outline else super().step_count

    @property
    def failed_steps(self) -> int:
        return self._outline.failed_steps if self._outline else super().failed_steps


def stored_bytes(message: Message) -> int:
    return sum(span.length for span in message.spans)


class _Recent:
    """A view asks for the same steps many times, and a tail for the same as the last."""

    def __init__(self) -> None:
        self._traces: OrderedDict[LightMessage, Trace] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def steps_of(self, message: LightMessage) -> Trace:
        with self._lock:
            if message in self._traces:
                self._traces.move_to_end(message)
                return self._traces[message]
        trace = message._load(message)
        with self._lock:
            if message not in self._traces:
                self._traces[message] = trace
                self._bytes += stored_bytes(message)
            while self._bytes > _KEPT_BYTES and len(self._traces) > 1:
                self._bytes -= stored_bytes(self._traces.popitem(last=False)[0])
        return trace


_recent = _Recent()
