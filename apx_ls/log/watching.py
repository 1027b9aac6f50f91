"""Noticing that any process has changed the files in some folders."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

from apx_ls.home.paths import apx_home
from apx_ls.home.polling import RecentWrites
from apx_ls.log.project_log import Log

_RECHECK_MS = 500


def log_folders(log: Log, scope: str = "project") -> list[Path]:
    stores = [*log.project_stores, *(log.other_stores if scope == "all" else ())]
    return [*(store.folder for store in stores), apx_home() / "messages"]


def changes(folders: list[Path], stop: threading.Event) -> Iterator[None]:
    """Yields after each change, and once watching has begun. The folders may come and go."""
    import watchfiles

    polling: bool | None = None
    recent_writes = RecentWrites()
    while not stop.is_set():
        present = _present(folders)
        if not present:
            yield
            while not (stop.wait(_RECHECK_MS / 1000) or _present(folders)):
                pass
            continue
        events = watchfiles.watch(
            *present,
            watch_filter=None,
            debounce=200,
            step=100,  # Also how often it wakes while idle.
            stop_event=stop,
            rust_timeout=_RECHECK_MS,
            yield_on_timeout=True,
            force_polling=polling,
            ignore_permission_denied=True,
        )
        try:
            for count, changed in enumerate(events):
                if recent_writes.after(path for _, path in changed) or count == 0:
                    yield
                # A folder that was removed and made again has lost its watch.
                if _present(folders) != present or any(path in present for _, path in changed):
                    break
        except FileNotFoundError:
            stop.wait(0.05)
        except (OSError, RuntimeError):  # The system has no file watches left.
            polling = True
            stop.wait(_RECHECK_MS / 1000)
        finally:
            events.close()


def _present(folders: list[Path]) -> list[str]:
    return [str(folder) for folder in folders if os.path.isdir(folder)]
