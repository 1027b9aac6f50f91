"""Which files a step touched."""

from apx_ls import lazily
from apx_ls.log.steps import Step

_WORD = lazily.pattern(r"[^\s\"'`;|&<>()=,:]+")
_QUOTED = lazily.pattern(r"\"([^\"\n]{1,260})\"|'([^'\n]{1,260})'")


def recorded_paths(step: Step) -> list[str]:
    edited = [edit["path"] for edit in step.get("edits", ())]
    return list(dict.fromkeys([*step.get("writes", ()), *edited, *step.get("reads", ())]))


def mentioned_paths(step: Step) -> list[str]:
    """The recorded paths, and every word of its shell command that could be one."""
    command = step.get("command", "")[:4000]
    if not command:
        return recorded_paths(step)
    quoted = [double or single for double, single in _QUOTED.findall(command)]
    return recorded_paths(step) + _WORD.findall(command) + quoted


def normal(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def file_name(path: str) -> str:
    return normal(path).rpartition("/")[2]


def ends_with(path: str, wanted: str) -> bool:
    """`cart.py` and `src/cart.py` both name `src/cart.py`; `art.py` does not."""
    return f"/{normal(path)}".endswith(f"/{normal(wanted)}")
