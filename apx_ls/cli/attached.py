"""Being a child of the server."""

import os
import sys
import threading


def end_with_parent() -> None:
    """Exit at once when standard input closes."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
