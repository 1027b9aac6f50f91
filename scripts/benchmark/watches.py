"""What other projects' sessions cost a watcher."""

import subprocess
import time
from pathlib import Path

import psutil
from capture.samples import Claude, write

from benchmark.measuring import report
from benchmark.stage import Stage
from support.sandbox import APX_LS
from support.watches import file_watches


def watching(work: Path, others: int = 2000, seconds: float = 30) -> None:
    alone, _ = _watcher(work, 0, 2)
    watches, load = _watcher(work, others, seconds)
    beside = f"beside {others:,} other projects"
    report(f"File watches, {beside}", watches, "watches", most=alone)
    report(f"An idle watcher, {beside}", load, "% of a core", most=0.5)


def _watcher(work: Path, others: int, seconds: float) -> tuple[int, float]:
    stage = Stage(work / "watches")
    ours = Claude(stage)
    write(ours.path, ours.turn("Why?", "So."))
    for number in range(others):
        folder = ours.path.parents[1] / f"other-{number}"
        theirs = Claude(stage, f"s{number}", cwd=stage.folder / folder.name)
        write(folder / "s.jsonl", theirs.turn("Why?", "So."))
        (folder / "s" / "subagents").mkdir(parents=True)
    command = [APX_LS, "capture", "--watch", "--json"]
    with subprocess.Popen(
        command, cwd=stage.project, env=stage.env, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        time.sleep(4)  # It scans once more when its watches are set.
        process = psutil.Process(child.pid)
        before = sum(process.cpu_times()[:2])
        time.sleep(seconds)
        used = sum(process.cpu_times()[:2]) - before
        watches = file_watches(child.pid)
        child.kill()
    return watches, used / seconds * 100
