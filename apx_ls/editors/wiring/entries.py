"""Our entry in the text of a settings file, JSON or TOML: put in, brought up to date, taken out."""

import re
import tomllib
from typing import Any

from apx_ls.capture.hooks import SERVER, Entry
from apx_ls.editors.helix import toml_value
from apx_ls.editors.wiring import jsonc

_RUNS_US = re.compile(r"apx[-_]ls\S* .*\b(?:brief|mcp)\b")


def with_entry(text: str, entry: Entry) -> str:
    """Raises ValueError for a file that is not as its agent documents it."""
    if _is_blank(text) and not _is_toml(entry):
        text = text.strip() + "{}\n"
    found = _found(text, entry)
    # One that the user wired by hand is left as it is, and so is what they added to ours.
    if any(not _is_ours(key, old) or old | entry.value == old for key, old in found.items()):
        return text
    value: Any = next(iter(found.values()), {}) | entry.value
    text = without_entry(text, entry)
    if _is_toml(entry):
        return _with_table(text, entry, value)
    keys, key, settings = [*entry.keys], None if entry.listed else SERVER, jsonc.loads(text)
    while _at(settings, keys) is None:
        key, value = keys.pop(), [value] if key is None else {key: value}
    return jsonc.added(text, keys, key, value)


def without_entry(text: str, entry: Entry) -> str:
    found = {} if _is_blank(text) else _found(text, entry)
    for key in reversed(found):
        if _is_ours(key, found[key]) and _is_toml(entry):
            text = _without_table(text, entry)
        elif _is_ours(key, found[key]):
            text = jsonc.removed(text, [*entry.keys, key])
    return text


def _is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def _is_toml(entry: Entry) -> bool:
    return entry.file.suffix == ".toml"


def _loads(text: str, entry: Entry) -> Any:
    return tomllib.loads(text.removeprefix("\ufeff")) if _is_toml(entry) else jsonc.loads(text)


def _at(settings: Any, keys: list[str]) -> Any:
    for key in keys:
        if not isinstance(settings, dict):
            raise ValueError(f"what should hold `{key}` is not an object")
        if (settings := settings.get(key)) is None:
            return None
    return settings


def _found(text: str, entry: Entry) -> dict[str | int, dict[str, Any]]:
    """The entries at its place that run apx-ls."""
    there = _at(_loads(text, entry), [*entry.keys])
    if there is None:
        return {}
    if not isinstance(there, list if entry.listed else dict):
        raise ValueError(f"`{entry.keys[-1]}` is not {'a list' if entry.listed else 'an object'}")
    members: Any = enumerate(there) if isinstance(there, list) else there.items()
    return {
        key: value
        for key, value in members
        if isinstance(value, dict) and (key == SERVER or _RUNS_US.search(repr(value)))
    }


def _is_ours(key: str | int, value: dict[str, Any]) -> bool:
    """A group of hooks that holds another too is the user's."""
    hooks = value.get("hooks")
    return key == SERVER or (isinstance(key, int) and isinstance(hooks, list) and len(hooks) == 1)


def _with_table(text: str, entry: Entry, value: dict[str, Any]) -> str:
    lines = [f"{key} = {toml_value(item)}" for key, item in value.items()]
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline.join(["", f"[{entry.keys[0]}.{SERVER}]", *lines, ""])
    _loads(text, entry)  # Refuses where the servers are an inline table.
    return text


def _is_whole(text: str, entry: Entry) -> bool:
    """It is not, where it ends inside a string of several lines."""
    try:
        _loads(text, entry)
    except ValueError:
        return False
    return True


def _without_table(text: str, entry: Entry) -> str:
    expected = _loads(text, entry)
    del expected[entry.keys[0]][SERVER]
    heading = rf'\[{entry.keys[0]}\."?{SERVER}"?[.\]]'
    kept = ""
    for table in re.split(r"(?m)^(?=[ \t]*\[)", text):
        if re.match(heading, table.lstrip()) and _is_whole(kept, entry):
            # The comments at its end are about what follows.
            lines = table.splitlines(keepends=True)
            last = max(at for at, line in enumerate(lines) if line.strip()[:1] not in "#")
            table = "".join(lines[last + 1 :])
            if kept.endswith(("\n\n", "\n\r\n")) or _is_blank(kept):
                kept = kept.removesuffix("\n").removesuffix("\r")
        kept += table
    if {entry.keys[0]: {}} | _loads(kept, entry) != expected:
        raise ValueError(f"{entry.keys[0]}.{SERVER} is not a table of its own")
    return kept
