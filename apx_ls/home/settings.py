"""The user's settings, from `apx-ls.toml`."""

import re
import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import attrs
from attrs import Factory, evolve, field, frozen

from apx_ls.errors import ApxError, BadArgument
from apx_ls.home.paths import settings_file
from apx_ls.shapes import structure


def _positive(_: Any, attribute: Any, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{attribute.name} must be more than 0")


def _price(_: Any, attribute: Any, value: Any) -> None:
    if value is not None and not 0 <= value < 1e6:
        raise ValueError(f"{attribute.name} must be 0 or more dollars for a million tokens")


@frozen
class LogSettings:
    tool_result_bytes: int = field(default=32 * 1024, validator=_positive)


@frozen
class CaptureSettings:
    enabled: bool = True
    daily: bool = True
    skip: list[str] = Factory(list)
    folders: dict[str, list[str]] = Factory(dict)
    quiet_seconds: float = field(default=10, validator=_positive)


@frozen
class FeatureSettings:
    blame: bool = True
    notes: bool = True
    evidence: bool = True
    authors: bool = False


@frozen
class ModelSettings:
    name: str | None = None
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    timeout_seconds: float = field(default=120, validator=_positive)


@frozen
class RunSettings:
    runtime: str | None = None
    timeout_seconds: float = field(default=600, validator=_positive)


@frozen
class RuntimeSettings:
    command: list[str]


@frozen
class ContextSettings:
    budget_chars: int = field(default=24_000, validator=_positive)
    global_channels: list[str] = Factory(list)


@frozen
class PriceSettings:
    input: float = field(validator=_price)
    output: float = field(validator=_price)
    cached: float | None = field(default=None, validator=_price)
    cache_write: float | None = field(default=None, validator=_price)


@frozen
class Mistake:
    problem: str
    tables: frozenset[str]
    """Those that may not be as the user meant."""


@frozen
class Settings:
    log: LogSettings = LogSettings()
    capture: CaptureSettings = CaptureSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    run: RunSettings = RunSettings()
    runtimes: dict[str, RuntimeSettings] = Factory(dict)
    context: ContextSettings = ContextSettings()
    prices: dict[str, PriceSettings] = Factory(dict)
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
        return evolve(
            self,
            capture=evolve(self.capture, enabled=capturing),
            features=evolve(self.features, **features),
        )


def load_settings() -> Settings:
    """Never fails: see `warning` and `require`."""
    try:
        return _parse(settings_file().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Settings()
    except OSError as error:
        return _unreadable(error.strerror or str(error))


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Settings:
    return _read(data)


def _listed(mistakes: Sequence[Mistake]) -> str:
    return f"{settings_file()}: {'. '.join(each.problem for each in mistakes[:5])}."


_KEYS = {
    table.name: set(attrs.fields_dict(type(table.default))) if attrs.has(table.type) else set()  # type: ignore[arg-type]
    for table in attrs.fields(Settings)
    if table.name != "mistakes"
}
_BEFORE_A_TABLE = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)


def _unreadable(reason: str) -> Settings:
    return _cautious({}, [Mistake(reason, frozenset(_KEYS))])


def _read(data: bytes) -> Settings:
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
