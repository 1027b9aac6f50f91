"""Our entry in the text of a settings file, JSON or TOML: put in, brought up to date, taken out.

An entry is ours only if it runs exactly what `setup` writes, or once wrote, by a full path.
"""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from apx_ls.capture.hooks import AFTER_TOOL, COMPACTION, PROMPT, SERVER, TURN_END, Entry
from apx_ls.setup import jsonc, toml
from apx_ls.setup.jsonc import Keys

Created = set[tuple[str | int, ...]]
"""The places in a file that `setup` made, and so may remove once they are empty."""

_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""
_FULL = r"(?:[A-Za-z]:)?[/\\]"
_OUR_HOOK = re.compile(
    rf"(?:try \{{ )?(?:& )?(?='?{_FULL})"
    rf"{_WORD}(?:(?<=/apx-ls)|(?<=/apx-ls')|(?<=/apx-ls\.exe)|(?<=/apx-ls\.exe')"
    r"| '?-P'? '?-m'? '?apx_ls'?) "
    rf"(?:'?brief'? '?--hook'? {_WORD}|'?hook'? {_WORD} {_WORD}(?: '?--home'? {_WORD})?"
    r" 2>(?:/dev/null \|\| true|\$null(?: \} catch \{\})?; exit 0))",
    re.IGNORECASE,
)
_OUR_SERVER = re.compile(
    rf"{_FULL}[^\0]*(?:(?<=[/\\])apx-ls(?:\.exe)?|\0-P\0-m\0apx_ls)"
    r"\0mcp(?:\0--project\0\$\{workspaceFolder\})?",
    re.IGNORECASE,
)
_SAME_JOB = {
    "session-start": re.compile(r"""apx[-_]ls[\w.'"]* '?(?:brief|hook\W+[\w-]+\W+session-start)"""),
    **{
        event: re.compile(rf"""apx[-_]ls[\w.'"]* '?hook\W+[\w-]+\W+{event}""")
        for event in (PROMPT, AFTER_TOOL, COMPACTION, TURN_END)
    },
    "mcp": re.compile(r"""apx[-_]ls[\w.'"]*[ \0]mcp\b"""),
}
"""What a user's own entry runs, where ours would do its job a second time."""
_COMMANDS = ("command", "args", "bash", "powershell")
_ENVIRONMENTS = ("env", "environment")


def with_entry(text: str, entry: Entry, created: Created) -> str:
    """Adds to `created`. Raises ValueError for a file that is not as its agent documents it."""
    form = _format(entry)
    if _is_blank(text) and form is jsonc:
        text = text.strip() + "{}\n"
    found = dict(_found(text, entry))
    if entry.version and "version" not in form.loads(text):
        text = form.put(text, ["version"], entry.version)
        created.add(("version",))
    own = entry.value["hooks"][0] if "hooks" in entry.value else entry.value
    for keys in (keys for keys, old in found.items() if _is_ours(keys, old, entry)):
        if "hooks" in entry.value and len(_at(form.loads(text), keys[:-1])) == 1:
            group = {key: value for key, value in entry.value.items() if key != "hooks"}
            text = _updated(text, form, keys[:-2], group)
        return _updated(text, form, keys, own)
    job = [pattern for pattern in _SAME_JOB.values() if pattern.search(_command_of(own))]
    if any(
        keys[-1] == SERVER or any(pattern.search(_command_of(old)) for pattern in job)
        for keys, old in found.items()
    ):
        return text
    settings = form.loads(text)
    last = len(_at(settings, entry.keys) or ()) if entry.listed else SERVER
    keys, value = (*entry.keys, last), entry.value
    created.update([] if entry.listed else [keys])
    while _at(settings, keys[:-1]) is None:
        keys, value = keys[:-1], _holding(keys[-1], value)
        created.add(keys)
    return str(form.put(text, keys, value))


def without_entry(text: str, entry: Entry, created: Created) -> str:
    """Takes from `created` what it removes."""
    if _is_blank(text):
        return text
    form = _format(entry)
    for keys, old in reversed([*_found(text, entry)]):
        # A user may have written the same command, with settings of their own.
        if _is_ours(keys, old, entry) and (entry.listed or keys in created or _is_bare(old, entry)):
            alone = keys[-2] == "hooks" and len(_at(form.loads(text), keys[:-1])) == 1
            text = form.removed(text, keys[:-2] if alone else keys)
            created.discard(keys)
    for end in range(len(entry.keys), 0, -1):
        if (keys := entry.keys[:end]) in created and not (left := _at(form.loads(text), keys)):
            created.discard(keys)
            if left is not None and not (form is jsonc and jsonc.has_comment(text, keys)):
                text = form.removed(text, keys)
    if ("version",) in created and form.loads(text) == {"version": entry.version}:
        text = form.removed(text, ["version"])
        created.discard(("version",))
    return text


def runs_our_program(words: list[Any]) -> bool:
    return bool(_OUR_SERVER.fullmatch("\0".join([*map(str, words), "mcp"])))


def _holding(key: str | int, value: Any) -> Any:
    return [value] if isinstance(key, int) else {key: value}


def _is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def _format(entry: Entry) -> ModuleType:
    return toml if entry.file.suffix == ".toml" else jsonc


def _at(settings: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(key, str) and not isinstance(settings, dict):
            raise ValueError(f"what should hold `{key}` is not an object")
        if (settings := settings.get(key) if isinstance(key, str) else settings[key]) is None:
            return None
    return settings


def _found(text: str, entry: Entry) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Every server or single hook at the entry's place, with its keys."""
    settings = _format(entry).loads(text)
    if not isinstance(settings, dict):
        raise ValueError("it is not an object")
    there = _at(settings, entry.keys)
    if there is not None and not isinstance(there, list if entry.listed else dict):
        raise ValueError(f"`{entry.keys[-1]}` is not {'a list' if entry.listed else 'an object'}")
    for key, value in enumerate(there) if isinstance(there, list) else (there or {}).items():
        if entry.listed and isinstance(value, dict) and isinstance(value.get("hooks"), list):
            for at, hook in enumerate(value["hooks"]):
                yield (*entry.keys, key, "hooks", at), hook
        else:
            yield (*entry.keys, key), value


def _command_of(value: Any) -> str:
    """Its words, with NUL between them."""
    parts = [value[key] for key in _COMMANDS if key in value] if isinstance(value, dict) else []
    return "\0".join(str(w) for part in parts for w in (part if type(part) is list else [part]))


def _is_ours(keys: Keys, value: Any, entry: Entry) -> bool:
    if entry.listed:
        return all(map(_OUR_HOOK.fullmatch, _command_of(value).split("\0")))
    return keys[-1] == SERVER and bool(_OUR_SERVER.fullmatch(_command_of(value)))


def _is_bare(server: dict[str, Any], entry: Entry) -> bool:
    """Whether it has nothing that `setup` does not write."""
    return all(
        isinstance(value, dict) and value.keys() <= {"APX_HOME"}
        if key in _ENVIRONMENTS
        else key in _COMMANDS or entry.value.get(key) == value
        for key, value in server.items()
    )


def _updated(text: str, form: ModuleType, keys: Keys, own: dict[str, Any]) -> str:
    """The command is brought up to date. Other settings are added, and the user's are kept."""
    old = _at(form.loads(text), keys)
    for key, value in own.items():
        if key in _ENVIRONMENTS and isinstance(old.get(key), dict):
            text = _updated(text, form, [*keys, key], value)
        elif key not in old or (key in (*_COMMANDS, "APX_HOME") and old[key] != value):
            text = form.put(text, [*keys, key], value)
    return text
