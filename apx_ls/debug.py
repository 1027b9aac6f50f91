"""The debug log: what was read, skipped and spawned, and how long it took.

People paste it into bug reports. So it takes counts, ids, reasons and the paths of files that
were read, and never a message, a note, a query, or the path of a view, which is named for one.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson

VARIABLE = "APX_LS_LOG"
"""`1` for standard error, or the absolute path of a file. Child processes inherit it."""

Fact = int | float | str | os.PathLike[str] | None

_target = ""
_always = _hooked = False


def note(event: str, **facts: Fact) -> None:
    """Write one line, if the log is on."""
    if not _target:
        return
    now = time.time()
    stamp = f"{time.strftime('%H:%M:%S', time.localtime(now))}.{int(now % 1 * 1000):03}"
    said = (f"{name}={_shown(fact)}" for name, fact in facts.items() if fact is not None)
    line = " ".join([stamp, f"apx-ls[{os.getpid()}]", event, *said]).encode() + b"\n"
    with suppress(OSError):
        if os.path.isabs(_target):
            with open(_target, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
                log.write(line)
        else:
            os.write(2, line)


@contextmanager
def timed(event: str, **facts: Fact) -> Iterator[dict[str, Fact]]:
    """Note the event when the block ends, with its time and what it added to the yielded facts."""
    start = time.perf_counter()
    try:
        yield facts
    except Exception as error:
        facts["error"] = type(error).__name__  # Its message may quote the user's text.
        raise
    finally:
        note(event, **facts, ms=round((time.perf_counter() - start) * 1000, 1))


def turn_on() -> None:
    """For good, in this process and its children, keeping a file that the variable names."""
    global _always
    _always = True
    want(True)


def want(wanted: bool) -> bool:
    """An editor's switch, which cannot undo `turn_on`. Says whether anything changed."""
    global _target, _hooked
    if (wanted or _always) == bool(_target):
        return False
    _target = os.environ[VARIABLE] = "" if _target else _asked_for() or "1"
    if not _hooked:
        _hooked = True
        sys.addaudithook(_note_spawn)
    return True


def _asked_for() -> str:
    asked = os.environ.get(VARIABLE, "")
    return "" if asked.lower() in ("0", "off", "false") else asked


def _note_spawn(event: str, details: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and _target:
        # Only the program, since its arguments may hold a prompt. Windows gives them as one text.
        program, arguments = details[:2]
        first = arguments.split()[0] if isinstance(arguments, str) else arguments[0]
        note("spawned", program=os.fsdecode(program or first))


def _shown(fact: Fact) -> str:
    if isinstance(fact, int | float):
        return str(fact)
    text = str(fact).encode(errors="replace").decode()
    return text if text.isprintable() and " " not in text else orjson.dumps(text).decode()


if _asked_for():
    turn_on()
