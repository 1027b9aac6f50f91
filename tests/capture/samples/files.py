"""Writing the records of a sample to a file."""

import json
import os

from apx_ls import clock

START = clock.parse("2026-03-01T23:59:50Z")  # So that conversations cross midnight.
PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@ def total\n keep\n-a\n+b\n*** End Patch"


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def write(path, records, old=True):
    """An `old` file is one that its agent left long ago."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(records if isinstance(records, bytes) else lines(records))
    if old:
        os.utime(path, (START / 1000 + 600,) * 2)
    return path


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(records if isinstance(records, bytes) else lines(records))
