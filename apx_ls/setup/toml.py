"""Adding to and removing from TOML, with its comments and layout kept."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import tomlkit

from apx_ls.setup.jsonc import Keys


def loads(text: str) -> Any:
    return tomllib.loads(text.removeprefix("\ufeff"))


def put(text: str, keys: Keys, value: Any) -> str:
    """With `value` at `keys`, whose parent exists. A list's length as the last key appends."""
    expected = loads(text)
    _put(expected, keys, value)
    table = value
    for key in reversed(keys):
        table = [table] if isinstance(key, int) else {key: table}
    # At the end if it can be: tomlkit would put a table between a comment and what it is about.
    with suppress(ValueError):
        appended = text + f"\n{tomlkit.dumps(table)}".replace("\n", _newline(text))
        if repr(loads(appended)) == repr(expected):
            return appended
    return _edited(text, expected, lambda document: _put(document, keys, value))


def removed(text: str, keys: Keys) -> str:
    expected = loads(text)
    _at(expected, keys[:-1]).pop(keys[-1])
    edited = _edited(text, expected, lambda document: _at(document, keys[:-1]).pop(keys[-1]))
    bom = "\ufeff" * text.startswith("\ufeff")
    old, new = (each.removeprefix(bom).splitlines(keepends=True) for each in (text, edited))
    # tomlkit takes with a table the comments at its end, which are about what follows.
    for start in (at for at, line in enumerate(old) if line.lstrip().startswith("[")):
        end = start + len(old) - len(new)
        if end > start and old[:start] + old[end:] == new:
            kept = [*takewhile(lambda line: line.strip()[:1] in "#", reversed(old[start:end]))]
            gap = start > 0 and not old[start - 1].strip()
            return bom + "".join([*old[: start - gap], *reversed(kept), *old[end:]])
    return edited


def _at(settings: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, settings)


def _put(settings: Any, keys: Keys, value: Any) -> None:
    parent = _at(settings, keys[:-1])
    if keys[-1] == len(parent):
        parent.append(value)
    else:
        parent[keys[-1]] = value


def _newline(text: str) -> str:
    return "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"


def _edited(text: str, expected: Any, edit: Callable[[Any], object]) -> str:
    bom, newline = "\ufeff" * text.startswith("\ufeff"), _newline(text)
    document = tomlkit.parse(text.removeprefix(bom).replace(newline, "\n"))
    edit(document)
    edited = bom + tomlkit.dumps(document).replace("\n", newline)
    if _comparable(loads(edited)) != _comparable(expected):
        raise ValueError("its tables are laid out in a way that an edit would change")
    return edited


def _comparable(value: Any) -> Any:
    """A table with no heading of its own goes with its last member. `nan` equals nothing."""
    if not isinstance(value, dict):
        return [*map(_comparable, value)] if isinstance(value, list) else repr(value)
    members = ((key, _comparable(item)) for key, item in value.items())
    return {key: item for key, item in members if item not in ({}, [])}
