"""A name for the rules in force, so that nothing is reused that other rules masked."""

import os
from functools import cache
from importlib.util import find_spec


@cache
def edition() -> str:
    folder, scanner = os.path.dirname(__file__), find_spec("kingfisher_sdk")
    files = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".py")]
    files += [scanner.origin] if scanner and scanner.origin else []
    return str(sum(os.stat(file).st_mtime_ns for file in files))
