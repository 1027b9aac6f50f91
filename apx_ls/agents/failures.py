"""Why an agent's turn failed, and what to do next."""

import re

NOT_SET_UP = "not_set_up"
"""The `reason` of an error after which an editor offers other ways to ask."""
_QUOTA = re.compile(r"\b429\b|\bquota|rate[ _-]?limit|too many requests", re.IGNORECASE)
_RETRYING = re.compile(r"\bretry", re.IGNORECASE)
_LOGIN = re.compile(r"\b401\b|\bunauthori[sz]ed|\bAPI key|\bauthenticat", re.IGNORECASE)
_LOGIN_CODES = (-32000, 401)
_WAIT = "That is a rate limit or a spent quota: wait, or choose another model or agent."


def failure(agent: str, said: str, code: int | None = None) -> str:
    said = said.removeprefix("Internal error: ").rstrip(".")
    if code in _LOGIN_CODES:
        return f"{agent} needs a login: {said}. Start it in a terminal, sign in, and try again."
    if code == 429 or _QUOTA.search(said):
        return f"{agent} failed: {said}. {_WAIT}"
    if _LOGIN.search(said):
        return f"{agent} failed: {said}. Start it in a terminal to check its login or key."
    return f"{agent} failed: {said}. Try again, or check that it works in a terminal."


def is_retrying_for_quota(notice: str) -> bool:
    return bool(_RETRYING.search(notice) and _QUOTA.search(notice))


def out_of_quota(agent: str) -> str:
    return f"{agent} was stopped, as its model kept refusing it with 429. {_WAIT}"
