"""The user's settings, from `apx-ls.toml`."""

import re
from collections.abc import Sequence
from dataclasses import field, fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from apx_ls.errors import ApxError, BadArgument
from apx_ls.home.paths import settings_file
from apx_ls.shapes import argument, fields_of, light_dataclass, structure


def _positive(value: float) -> str | None:
    return None if value > 0 else "must be more than 0"


def _price(value: float) -> str | None:
    return None if 0 <= value < 1e6 else "must be 0 or more dollars for a million tokens"


@light_dataclass
class LogSettings:
    tool_result_bytes: int = argument(default=32 * 1024, check=_positive)


@light_dataclass
class CaptureSettings:
    enabled: bool = True
    daily: bool = True
    skip: list[str] = field(default_factory=list)
    folders: dict[str, list[str]] = field(default_factory=dict)
    quiet_seconds: float = argument(default=10, check=_positive)


@light_dataclass
class FeatureSettings:
    blame: bool = True
    notes: bool = True
    evidence: bool = True
    authors: bool = False


@light_dataclass
class ModelSettings:
    name: str | None = None
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    timeout_seconds: float = argument(default=120, check=_positive)


@light_dataclass
class RunSettings:
    runtime: str | None = None
    timeout_seconds: float = argument(default=600, check=_positive)


@light_dataclass
class RuntimeSettings:
    command: list[str]


@light_dataclass
class ContextSettings:
    budget_chars: int = argument(default=24_000, check=_positive)
    global_channels: list[str] = field(default_factory=list)


@light_dataclass
class PriceSettings:
    input: float = argument(check=_price)
    output: float = argument(check=_price)
    cached: float | None = argument(default=None, check=_price)
    cache_write: float | None = argument(default=None, check=_price)


class Mistake(NamedTuple):
    problem: str
    tables: frozenset[str]
    """Those that may not be as the user meant."""


@light_dataclass
class Settings:
    log: LogSettings = LogSettings()
    capture: CaptureSettings = CaptureSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    run: RunSettings = RunSettings()
    runtimes: dict[str, RuntimeSettings] = field(default_factory=dict)
    context: ContextSettings = ContextSettings()
    prices: dict[str, PriceSettings] = field(default_factory=dict)
    mistakes: tuple[Mistake, ...] = ()
    """What was left out when the file was read. It is no key of the file."""

    @property
    def warning(self) -> str | None:
        if not self.mistakes:
            return None
        pauses = any("capture" in mistake.tables for mistake in self.mistakes)
        then = "Capture is paused until it is mended." if pauses else "The rest applies."
        return f"{_listed(self.mistakes)} {then}"

    def require(self, *tables: str) -> None:
        """For work that a default in place of a misspelt value could make harmful."""
        if found := [each for each in self.mistakes if not each.tables.isdisjoint(tables)]:
            raise ApxError(f"{_listed(found)} Mend it first.")

    def preferring(self, editor: dict[str, Any]) -> "Settings":
        """With an editor's switches applied. An editor cannot name a program or an endpoint."""
        switches = {name: value for name, value in editor.items() if isinstance(value, bool)}
        features = {
            name: switches[name]
            for name in ("blame", "notes", "evidence", "authors")
            if name in switches
        }
        # A repository can ship editor settings, so they may turn capture off but never on.
        capturing = self.capture.enabled and switches.get("capture", True)
        return replace(
            self,
            capture=replace(self.capture, enabled=capturing),
            features=replace(self.features, **features),
        )


_DEFAULTS = Settings()


def load_settings() -> Settings:
    """The same object until the file changes. Never fails: see `warning` and `require`."""
    try:
        return _parse(settings_file().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return _DEFAULTS
    except OSError as error:
        return _unreadable(error.strerror or str(error))


def _listed(mistakes: Sequence[Mistake]) -> str:
    return f"{settings_file()}: {'. '.join(each.problem for each in mistakes[:5])}."


_TABLES: dict[str, Any] = {it.name: it.type for it in fields(Settings) if it.name != "mistakes"}
_KEYS = {name: set(fields_of(it)) if is_dataclass(it) else set() for name, it in _TABLES.items()}


@lru_cache(maxsize=1)
def _unreadable(reason: str) -> Settings:
    return _with_safe_defaults({}, [Mistake(reason, frozenset(_KEYS))])


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Settings:
    mistakes: list[Mistake] = []
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _unreadable("it must be saved as UTF-8")
    sound: dict[str, dict[str, Any]] = {}
    for table, entries in _tables(text, mistakes).items():
        if table not in _KEYS or not isinstance(entries, dict):
            problem = (
                "must be a table" if table in _KEYS else f"is not known; use {', '.join(_KEYS)}"
            )
            words = [table, *(entries if isinstance(entries, dict) else ())]
            mistakes.append(Mistake(f"{table:.80}: {problem}", _tables_named_like(words)))
            continue
        for key, value in entries.items():
            try:
                _structured(table, {key: value})
                sound.setdefault(table, {})[key] = value
            except BadArgument as error:
                strays = [] if key in _KEYS[table] or not _KEYS[table] else [key]
                problem = str(error)
                if isinstance(value, dict) and dict in map(type, value.values()):
                    problem = f"{table}.{key:.80}: a name with a dot in it must be in quotes"
                mistakes.append(Mistake(problem, _tables_named_like(strays) | {table}))
    return _with_safe_defaults(sound, mistakes)


def _structured(table: str, entries: dict[str, Any]) -> Any:
    """Entry by entry where users name them, so that sound settings need no cattrs."""
    if _KEYS[table]:
        return structure(entries, _TABLES[table], table)
    shape = get_args(_TABLES[table])[1]
    return {name: structure(each, shape, f"{table}.{name}") for name, each in entries.items()}


def _with_safe_defaults(sound: dict[str, dict[str, Any]], mistakes: list[Mistake]) -> Settings:
    if any("features" in mistake.tables for mistake in mistakes):
        off = dict.fromkeys(_KEYS["features"], False)
        sound = sound | {"features": off | sound.get("features", {})}
    tables = {name: _structured(name, entries) for name, entries in sound.items()}
    return Settings(**tables, mistakes=tuple(mistakes))


def _tables(text: str, mistakes: list[Mistake]) -> dict[str, Any]:
    import tomllib  # Slow to import, and many users have no settings file.

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        whole = str(error)
    tables: dict[str, Any] = {}
    line = 0
    for part in re.split(r"(?m)^(?=[ \t]*\[)", text):
        try:
            # Blank lines before it keep the line numbers in the messages right.
            for table, entries in tomllib.loads("\n" * line + part).items():
                before = tables.setdefault(table, entries)
                by_name = table in ("runtimes", "prices")
                if by_name and isinstance(before, dict) and isinstance(entries, dict):
                    before |= entries
                elif before is not entries:
                    mistakes.append(
                        Mistake(f"[{table:.80}] is there twice", _tables_named_like([table]))
                    )
        except (ValueError, RecursionError) as error:
            names = re.findall(r"^[ \t\[\"']*([\w-]+)", part, re.MULTILINE)
            meant = _tables_named_like(names) if part.lstrip()[:1] == "[" else frozenset(_KEYS)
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


def _tables_named_like(words: list[str]) -> frozenset[str]:
    """The tables that are named like one of the words, or have a key that is."""
    from difflib import get_close_matches

    return frozenset(
        table
        for table, keys in _KEYS.items()
        for word in words[:100]
        if get_close_matches(word[:80].lower(), [table, *keys], cutoff=0.8)
    )
