"""Patterns that are compiled on first use: a command imports far more of them than it needs."""

import re
from typing import Any, AnyStr, cast


class _Pattern:
    def __init__(self, shape: Any, flags: int) -> None:
        self._given = shape, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._given), name)
        setattr(self, name, value)
        return value


def pattern(shape: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast("re.Pattern[AnyStr]", _Pattern(shape, flags))
