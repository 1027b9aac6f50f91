"""The coding agents that speak ACP: the name that the log gives each, and how it is started."""

import re

from apx_ls.capture.known import KNOWN

PRESETS = {name: [*map(list, agent.acp)] for name, agent in KNOWN.items() if agent.acp}
"""The commands to look for, in order."""

_BY_FIRST_WORD = {name.partition("-")[0]: name for name in KNOWN}


def runtime_named(text: str) -> str:
    """The log's name for what an agent or its program calls itself, such as `@acme/codex-acp`."""
    words = re.findall(r"\w+", text.lower().rpartition("/")[2])
    known = (_BY_FIRST_WORD[word] for word in words if word in _BY_FIRST_WORD)
    return next(known, "-".join(words)[:60])
