"""How long an agent waits for the brief and for its hooks."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmark.measuring import check, figure, milliseconds, report
from benchmark.stage import Stage
from support.sandbox import APX_LS

NOTE = "\n## Rule {0}\n_{1}T09:00:{2:02}Z_\n\n{3}\n\n_decision_\n"


def briefing(work: Path, days: int = 200) -> None:
    stage = Stage(work / "brief")
    (folder := stage.project / ".apc" / "notes").mkdir(parents=True)
    for number in range(days):
        day = f"2026-{number // 28 + 1:02}-{number % 28 + 1:02}"
        notes = (NOTE.format(number, day, n, "Keep totals in cents. " * 12) for n in range(5))
        (folder / f"{day}.md").write_text("".join(notes), encoding="utf-8")

    def run(*command: str | Path) -> bytes:
        return subprocess.check_output(command, input=b"{}", cwd=stage.project, env=stage.env)

    for line in ("brief --hook codex", "hook codex session-start", "hook codex turn-end"):
        has_brief = f"| Rule {days - 1}".encode() in run(APX_LS, *line.split())
        check(f"the brief from {line}", has_brief, "turn-end" not in line)
        # In turns, so that both bear the same load. A turn's end leaves a process at work.
        ours, bare = [], []
        for _ in range(15):
            bare.append(milliseconds(partial(run, sys.executable, "-c", "pass"), runs=1))
            ours.append(milliseconds(partial(run, APX_LS, *line.split()), runs=1))
            time.sleep(0.5 if "turn-end" in line else 0)
        peer = f"bare Python {figure(median(bare), 'ms')}"
        report(f"`apx-ls {line}`, {days * 5:,} notes", median(ours), "ms", peer, 5 * median(bare))
