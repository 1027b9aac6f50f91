"""Values out of an agent's record or frame, where a field may be absent or of any type."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from apx_ls import clock, jsontext
from apx_ls.log import ids

Fields = dict[str, Any]
_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")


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


def time_of(value: Any) -> int:
    """An ISO stamp or a count of milliseconds, as milliseconds; 0 for anything else."""
    try:
        time = clock.parse(value) if type(value) is str else int(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return time if clock.DAY < time < (ids.LAST_DAY - 1) * clock.DAY else 0


def local_time(stamp: str) -> int:
    """As `time_of`, for a stamp in this machine's time zone."""
    try:
        return time_of(datetime.fromisoformat(stamp).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return 0


def words_in(content: Any, separator: str = "\n") -> str:
    """Text that is given whole, or as parts among which some have `text`."""
    if type(content) is str:
        return content
    parts = [part for part in objects_at(content) if not part.get("thought")]
    return separator.join(text for part in parts if (text := text_at(part, "text")))


def decoded(value: Any) -> Any:
    """The object that a string holds as JSON, or else the value as it is."""
    if type(value) is str and value.startswith("{"):
        try:
            return jsontext.loads(value.encode())
        except ValueError:
            pass
    return value


def path_of(uri: Any) -> str:
    """The path in a URI, which VS Code also writes as an object."""
    if type(uri) is str:
        return _DRIVE.sub("", unquote(urlsplit(uri).path)) if "://" in uri else uri
    return _DRIVE.sub("", text_at(uri, "path"))
