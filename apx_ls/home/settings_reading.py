"""Reading the settings file so that a mistake spoils only the table that it is in."""

import re
import tomllib
from difflib import get_close_matches
from typing import Any

import attrs

from apx_ls.errors import BadArgument
from apx_ls.home.settings import FeatureSettings, Mistake, Settings
from apx_ls.shapes import structure

_KEYS = {
    table.name: set(attrs.fields_dict(type(table.default))) if attrs.has(table.type) else set()  # type: ignore[arg-type]
    for table in attrs.fields(Settings)
    if table.name != "mistakes"
}
_BEFORE_A_TABLE = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)


def unreadable(reason: str) -> Settings:
    return _cautious({}, [Mistake(reason, frozenset(_KEYS))])


def read(data: bytes) -> Settings:
    mistakes: list[Mistake] = []
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return unreadable("it must be saved as UTF-8")
    sound: dict[str, dict[str, Any]] = {}
    for table, entries in _tables(text, mistakes).items():
        if table not in _KEYS or not isinstance(entries, dict):
            problem = (
                "must be a table" if table in _KEYS else f"is not known; use {', '.join(_KEYS)}"
            )
            words = [table, *(entries if isinstance(entries, dict) else ())]
            mistakes.append(Mistake(f"{table:.80}: {problem}", _meant_for(words)))
            continue
        for key, value in entries.items():
            try:
                structure({table: {key: value}}, Settings)
                sound.setdefault(table, {})[key] = value
            except BadArgument as error:
                strays = [] if key in _KEYS[table] or not _KEYS[table] else [key]
                problem = str(error)
                if isinstance(value, dict) and dict in map(type, value.values()):
                    problem = f"{table}.{key:.80}: a name with a dot in it must be in quotes"
                mistakes.append(Mistake(problem, _meant_for(strays) | {table}))
    return _cautious(sound, mistakes)


def _cautious(sound: dict[str, dict[str, Any]], mistakes: list[Mistake]) -> Settings:
    if any("features" in mistake.tables for mistake in mistakes):
        off = dict.fromkeys(attrs.fields_dict(FeatureSettings), False)
        sound = sound | {"features": off | sound.get("features", {})}
    return attrs.evolve(structure(sound, Settings), mistakes=tuple(mistakes))


def _tables(text: str, mistakes: list[Mistake]) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        whole = str(error)
    tables: dict[str, Any] = {}
    line = 0
    for part in _BEFORE_A_TABLE.split(text):
        try:
            # Blank lines before it keep the line numbers in the messages right.
            for table, entries in tomllib.loads("\n" * line + part).items():
                before = tables.setdefault(table, entries)
                by_name = table in ("runtimes", "prices")
                if by_name and isinstance(before, dict) and isinstance(entries, dict):
                    before |= entries
                elif before is not entries:
                    mistakes.append(Mistake(f"[{table:.80}] is there twice", _meant_for([table])))
        except (ValueError, RecursionError) as error:
            names = re.findall(r"^[ \t\[\"']*([\w-]+)", part, re.MULTILINE)
            meant = _meant_for(names) if part.lstrip()[:1] == "[" else frozenset(_KEYS)
            mistakes.append(Mistake(f"{_key_at(str(error), text)}{error}", meant))
        line += part.count("\n")
    if not mistakes:
        mistakes.append(Mistake(whole, frozenset(_KEYS)))
    return tables


def _key_at(error: str, text: str) -> str:
    """TOML's errors give only a place."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    return f"{key[1]}: " if (key := re.match(r"\s*([\w.-]{1,80})", line)) else ""


def _meant_for(words: list[str]) -> frozenset[str]:
    """The tables that are named like one of the words, or have a key that is."""
    return frozenset(
        table
        for table, keys in _KEYS.items()
        for word in words[:100]
        if get_close_matches(word[:80].lower(), [table, *keys], cutoff=0.8)
    )
