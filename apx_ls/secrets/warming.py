"""Getting the secret scanner ready before anyone waits for it."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from apx_ls.home.private import make_folder
from apx_ls.home.processes import lower_priority, start_detached
from apx_ls.secrets.scanning import has_kingfisher, loaded_scanner, rules_folder

if TYPE_CHECKING:
    from subprocess import Popen

_AFTER_START_SECONDS = 3


def compile_in_background() -> "Popen[bytes] | None":
    """Once for a home, in a process that outlives this one: it takes seconds."""
    folder = rules_folder()
    with suppress(OSError):
        if not folder.exists() and has_kingfisher():
            make_folder(folder)
            return start_detached(__name__)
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
    lower_priority()  # An import or an index is often running beside it.
    loaded_scanner()
