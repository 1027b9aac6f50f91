"""A version of the masking rules, so that text cached under other rules is not reused."""

import os
from functools import cache
from importlib.util import find_spec


@cache
def edition() -> str:
    folder, scanner = os.path.dirname(__file__), find_spec("kingfisher_sdk")
    files = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".py")]
    files += [scanner.origin] if scanner and scanner.origin else []
    return str(sum(os.stat(file).st_mtime_ns for file in files))
