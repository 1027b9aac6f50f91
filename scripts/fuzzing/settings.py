"""The settings file: any bytes give settings, and what is not TOML gives a warning."""

import tomllib

from apx_ls.home.paths import settings_file
from apx_ls.home.private import replace_file
from apx_ls.home.settings import load_settings
from fuzzing.stage import Stage


def seeds(stage: Stage) -> list[bytes]:
    return [
        b'[capture]\nenabled = false\nskip = ["codex"]\nquiet_seconds = 1.5\n',
        b"\xef\xbb\xbf[log]\r\ntool_result_bytes = 100\r\n[features]\r\nblame = false\r\n",
        b'[model]\nname = "m"\nurl = "http://localhost/v1"\n[run]\n[context]\n',
        b'[runtimes.a]\ncommand = ["a", "b"]\n[prices."m"]\ninput = 1\noutput = inf\n[log]\nx =',
        b"capture.enabled = 1\n[[log]]\n[captur]\nlog = { a = 1979-05-27 }\n[captur]",
    ]


def check(stage: Stage, data: bytes) -> None:
    replace_file(settings_file(), data)
    settings = load_settings()
    (settings.warning or "").encode()
    try:
        capture = tomllib.loads(data.decode("utf-8-sig")).get("capture")
    except (ValueError, RecursionError):
        assert settings.warning, "no warning"
        return
    if isinstance(capture, dict) and capture.get("enabled") is False:
        assert not settings.capture.enabled, "turned on"
