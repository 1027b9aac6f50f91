"""Patterns that are compiled on first use: a command imports far more of them than it needs."""

import re
from typing import Any, cast


class _Pattern:
    def __init__(self, shape: str, flags: int) -> None:
        self._given = shape, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._given), name)
        setattr(self, name, value)
        return value


def pattern(shape: str, flags: int = 0) -> re.Pattern[str]:
    return cast("re.Pattern[str]", _Pattern(shape, flags))
