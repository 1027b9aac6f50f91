"""Getting the secret scanner ready before anyone waits for it."""

import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from apx_ls.home.private import make_folder
from apx_ls.secrets.scanning import has_kingfisher, loaded_scanner, rules_folder

if TYPE_CHECKING:
    from subprocess import Popen

_AFTER_START_SECONDS = 3


def compile_in_background() -> "Popen[bytes] | None":
    """Once for a home, in a process that outlives this one: it takes seconds."""
    folder = rules_folder()
    with suppress(OSError):
        if not folder.exists() and has_kingfisher():
            from subprocess import DEVNULL, Popen

            make_folder(folder)
            # Without -P, Python would import modules from the folder that it runs in.
            command = [sys.executable, "-P", "-m", __name__]
            return Popen(
                command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
            )
    return None


def load_in_background() -> None:
    """For a server, after its first requests."""

    def load() -> None:
        if child:
            child.wait()
        if has_kingfisher():
            loaded_scanner()

    child = compile_in_background()
    timer = threading.Timer(_AFTER_START_SECONDS, load)
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    if hasattr(os, "nice"):  # An import or an index is often running beside it.
        os.nice(10)
    loaded_scanner()
