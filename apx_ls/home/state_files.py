"""Small JSON files of ours, of which whatever is undamaged is still used."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from apx_ls import jsontext
from apx_ls.home.private import replace_file

_EXPECTED: dict[type, str] = {list: "a list of texts", str: "text"}


def read_state(path: Path, kinds: dict[str, type]) -> tuple[dict[str, Any], str | None]:
    """The keys that hold what they should, and what is wrong with the file, if anything."""
    try:
        saved = jsontext.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}, None
    except OSError as error:
        return {}, f"{path} cannot be read: {error.strerror}."
    except ValueError:
        saved = None
    if not isinstance(saved, dict):
        return {}, f"{path} is damaged: it must hold a JSON object."
    sound = {key: saved[key] for key in kinds if _is(saved.get(key), kinds[key])}
    for key in kinds:
        if key in saved and key not in sound:
            return sound, f"{path} is damaged: {key} must be {_EXPECTED[kinds[key]]}."
    return sound, None


def write_state(path: Path, state: dict[str, Any]) -> None:
    replace_file(path, orjson.dumps(state, option=orjson.OPT_INDENT_2))


def try_write_state(path: Path, state: dict[str, Any]) -> None:
    with suppress(OSError):  # A read-only home can still be read.
        write_state(path, state)


def _is(value: Any, kind: type) -> bool:
    texts = value if type(value) is list else [value] if type(value) is str else []
    return type(value) is kind and all(type(text) is str and "\0" not in text for text in texts)
