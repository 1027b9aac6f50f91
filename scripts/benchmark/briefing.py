"""How long an agent waits for the brief."""

import subprocess
from pathlib import Path

from benchmark.measuring import check, milliseconds, report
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

    def brief() -> None:
        command = [APX_LS, "brief", "--hook", "claude-code"]
        printed = subprocess.check_output(command, cwd=stage.project, env=stage.env)
        check("the brief", f"| Rule {days - 1}".encode() in printed, True)

    report(f"`apx-ls brief`, {days * 5:,} notes", milliseconds(brief), "ms", most=150)
