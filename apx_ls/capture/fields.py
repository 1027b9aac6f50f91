"""Values out of a frame, where a field may be absent, null or of any type."""

from typing import Any

from apx_ls import jsontext

Fields = dict[str, Any]


def frames_in(line: bytes) -> list[Fields]:
    """One, or a batch; none where an agent printed something else."""
    try:
        return objects_at(jsontext.loads(line))
    except ValueError:
        return []


def at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *path: str) -> str:
    for name in path:  # Not through `at`: readers call this several times a record.
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def objects_at(value: Any, *path: str) -> list[Fields]:
    found = at(value, *path)
    listed = found if isinstance(found, list) else [found]
    return [item for item in listed if isinstance(item, dict)]


def text_in(blocks: list[Fields], separator: str = "") -> str:
    """The text among content blocks."""
    return separator.join(text_at(block, "text") for block in blocks if block.get("type") == "text")
