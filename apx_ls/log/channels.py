"""Which channel a turn belongs to, and which channels a filter names."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apx_ls.log.turn import Turn

PROJECT_CHANNELS = ("runtime", "exec", "a2a", "subagent", "engine", "group", "routine", "heartbeat")
GLOBAL_CHANNELS = (
    *("telegram", "whatsapp", "cli", "code", "web", "web_sidebar", "web_code"),
    *("deck", "desktop", "api", "direct", "log"),
)
_ALSO = {"a2a": ("subagent",), "exec": ("engine", "cli")}


def route(turn: "Turn") -> str:
    if turn.channel:
        return turn.channel
    if turn.parent_session:
        return "subagent"
    if turn.sender:
        return "a2a"
    return "runtime" if turn.runtime else "exec"


def matched_by(name: str) -> frozenset[str]:
    return frozenset((name, *_ALSO.get(name, ())))


def thread_name(*agents: str) -> str:
    return "~".join(sorted(set(agents) - {""}))
