"""Errors whose message is written for the user: the cause, then the next step."""

from typing import Any


class ApxError(Exception):
    """A failure that front ends show as it is. `data` lets a client offer a way out."""

    def __init__(self, message: str, **data: Any) -> None:
        super().__init__(message)
        self.data = data


class BadArgument(ApxError):
    """The caller's input is wrong, and nothing was written."""

    def __init__(self, field: str, problem: str, **data: Any) -> None:
        super().__init__(f"{field}: {problem}", field=field, **data)


class Refusal(BadArgument):
    """About a person's own text, so the message is a sentence and only `data` names the field."""

    def __init__(self, field: str, sentence: str, **data: Any) -> None:
        ApxError.__init__(self, sentence, field=field, **data)


class Cancelled(ApxError):
    """The user stopped the command."""


def explain(error: ApxError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
