"""A local record of what coding agents did, served to editors over LSP."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

__version__ = "0.1.0"


def forwarding(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module that some released names have left."""

    def look_up(name: str) -> Any:
        if name.startswith("__"):  # The import system asks every module for `__path__`.
            raise AttributeError(name)
        from apx_ls import moved

        return moved.look_up(module, name)

    return look_up


class _OldPaths:
    """The last finder, so it is asked only for a module that has no file."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith("apx_ls."):
            return None
        from apx_ls import moved

        return moved.spec_for(name)


sys.meta_path.append(_OldPaths)
