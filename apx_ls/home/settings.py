"""The user's settings, from `apx-ls.toml`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from attrs import Factory, evolve, field, frozen

from apx_ls.errors import ApxError
from apx_ls.home.paths import settings_file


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
        from apx_ls.home.settings_reading import unreadable

        return unreadable(error.strerror or str(error))


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Settings:
    from apx_ls.home.settings_reading import read

    return read(data)


def _listed(mistakes: Sequence[Mistake]) -> str:
    return f"{settings_file()}: {'. '.join(each.problem for each in mistakes[:5])}."
