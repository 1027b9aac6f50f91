"""Being a child of the server."""

import os
import threading


def end_with_parent() -> None:
    """Exit at once when standard input closes."""
    # On Windows, a library that loads or a program that starts waits for a read of standard input.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        while os.read(parent, 4096):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
