"""Capturing before an answer, and once a day for every project, without being asked."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from apx_ls.capture import last_capture
from apx_ls.errors import ApxError, explain
from apx_ls.home import paths, private
from apx_ls.home.locks import Busy
from apx_ls.home.processes import start_detached

if TYPE_CHECKING:
    from apx_ls.apc.project import Project

_WRITER_SECONDS = 1
"""How long an answer waits for the log's lock."""
_SILENCE_SECONDS = 10
"""An import that has reported nothing for this long was killed or suspended."""
_AUTOMATIC = "apx_ls.capture.automatic"
_INCOMPLETE = "This answer may lack turns."


def refresh(
    project: "Project",
    seconds: float | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> str | None:
    """Log what is new in the project's agent files, or else say why the log may lack it.

    With `seconds`, another process does the work, and goes on after that time.
    """
    if not project.capturable or last_capture.is_current(project) or not is_on():
        return None
    try:
        if seconds is not None:
            return _refresh_in_background(project, time.monotonic() + seconds)
        from apx_ls.capture.automatic import capture_project

        capture_project(project, progress, _WRITER_SECONDS, hurry=True)
    except Busy:
        start_detached(_AUTOMATIC, str(project.root))
        return f"{_INCOMPLETE} Another process is writing the log, so they are added after it."
    except (ApxError, OSError) as error:
        return f"{_INCOMPLETE} Capture failed: {explain(error)}"
    return None


def still_reading(project: "Project") -> str | None:
    """A notice, while some process imports the project's conversations."""
    running = _running_import(project)
    return _reading_notice(running[0]) if running else None


def wait_for_import(project: "Project", progress: Callable[[str, float], None] | None) -> bool:
    """Shows its progress until it is over. False if no process was importing."""
    shown = None
    while running := _running_import(project):
        if running != shown and running[0] and progress:
            progress(*running)
        shown = running
        time.sleep(0.05)
    return shown is not None


def _running_import(project: "Project") -> tuple[str, float] | None:
    with suppress(OSError, ValueError, OverflowError):
        file = progress_file(project)
        if abs(time.time() - file.stat().st_mtime) < _SILENCE_SECONDS:
            import psutil

            text, fraction, process = file.read_text("utf-8").split("\n")
            return (text, float(fraction)) if psutil.pid_exists(int(process)) else None
    return None


def progress_file(project: "Project") -> Path:
    return last_capture.state_folder(project) / "progress"


def start_daily_capture() -> None:
    """Capture every project in the background, unless that was started today. Never fails."""
    today = paths.machine_state() / "daily-capture" / time.strftime("%Y-%m-%d")
    if os.environ.get("APX_LS_NO_DAILY_CAPTURE") or os.path.exists(today) or not is_on(daily=True):
        return
    # Of several processes that start together, only one creates the file.
    with suppress(OSError), open(today, "x", opener=private.opener):
        start_detached(_AUTOMATIC)
        for earlier in set(today.parent.iterdir()) - {today}:
            earlier.unlink()


def is_on(daily: bool = False) -> bool:
    from apx_ls.home.settings import load_settings

    settings = load_settings()
    paused = any("capture" in mistake.tables for mistake in settings.mistakes)
    return settings.capture.enabled and not paused and (settings.capture.daily or not daily)


def _refresh_in_background(project: "Project", deadline: float) -> str | None:
    from subprocess import TimeoutExpired

    while notice := still_reading(project):
        if time.monotonic() >= deadline:
            return notice
        time.sleep(0.02)
    if last_capture.is_current(project):
        return None
    try:
        failed = start_detached(_AUTOMATIC, str(project.root)).wait(
            max(deadline - time.monotonic(), 0)
        )
    except TimeoutExpired:
        return still_reading(project) or _reading_notice("")
    return f"{_INCOMPLETE} Capture failed: `apx-ls capture` says why." if failed else None


def _reading_notice(done: str) -> str:
    so_far = f" ({done} so far, newest first)" if done else ""
    return f"{_INCOMPLETE} The agents' session files are still being read{so_far}."
