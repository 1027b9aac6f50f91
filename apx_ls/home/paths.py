"""Where things live under `$APX_HOME`."""

import os
from functools import lru_cache
from pathlib import Path

# Every command asks for these several times, and making a Path is slow.
_under = lru_cache(maxsize=256)(Path)


def apx_home() -> Path:
    return _under(os.path.abspath(os.path.expanduser(os.environ.get("APX_HOME") or "~/.apx")))


def project_folder(project_id: str) -> Path:
    return _under(apx_home(), "projects", project_id)


def project_state(project_id: str) -> Path:
    """Our own files for a project, as opposed to those shared with APX."""
    return _under(apx_home(), "projects", project_id, "apx-ls")


def machine_state() -> Path:
    return apx_home() / "apx-ls"


def settings_file() -> Path:
    return apx_home() / "apx-ls.toml"


def folder_records() -> Path:
    return _under(apx_home(), "apx-ls-folders")


def mask_cache() -> Path:
    """What masking keeps so as to be quick. `forget` empties it."""
    return machine_state() / "mask-cache"
