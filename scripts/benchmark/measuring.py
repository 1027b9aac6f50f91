"""Clocks, memory, and the table that the results go into."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from support.sandbox import Sandbox


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def milliseconds(work: Callable[[], Any], runs: int = 15) -> float:
    """The median."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def usage(stage: Sandbox, command: Sequence[Any]) -> Usage:
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=stage.project, env=stage.env, stdout=subprocess.DEVNULL)
    peak = 0.0
    # The kernel's own maximum would include this process's size at the fork.
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(OSError):  # A helper may end between two looks.
            helpers = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
            peak = max(peak, sum(map(peak_megabytes, [child.pid, *map(int, helpers)])))
        time.sleep(0.02)
    if ended[1]:
        raise SystemExit(f"{command} failed")
    child.returncode = 0
    return Usage(time.perf_counter() - start, ended[2].ru_utime + ended[2].ru_stime, peak)


def peak_megabytes(process: int) -> float:
    with open(f"/proc/{process}/status") as status:
        return sum(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def report(work: str, ours: float, unit: str, peer: str = "", most: float | None = None) -> None:
    """One row of Markdown. `most` is the highest value that meets the target."""
    target = "" if most is None else f"≤ {figure(most, unit)}"
    verdict = "" if most is None else "met" if ours <= most else "**missed**"
    print(f"| {work} | {figure(ours, unit)} | {peer} | {target} | {verdict} |", flush=True)


def figure(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 1 else 2}f} {unit}"


def check(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise SystemExit(f"Wrong result for {what}: {found!r:.300}, not {wanted!r:.300}")
