"""Opening an agent's SQLite database without leaving a file beside it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path


def opened(path: str) -> closing[sqlite3.Connection]:
    # With no journal nobody is writing, and SQLite would create one even to read.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    return closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True))
