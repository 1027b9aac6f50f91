"""Real sessions, which are mostly large tool results, beside agentsview."""

import shutil
import subprocess
import time
from pathlib import Path

import psutil

from benchmark import rivals
from benchmark.measuring import check, figure, milliseconds, report, usage
from benchmark.stage import Stage, megabytes
from support.sandbox import APX_LS

_READ_BY_BOTH = (".claude/projects", ".codex/sessions", ".gemini/tmp")
_WORD = "error"


def real_sessions(work: Path, home: Path, project: Path) -> None:
    """Both tools read a copy, so `home` is left as it was."""
    stage = Stage(work / "real")
    stage.project = project
    for folder in (each for each in _READ_BY_BOTH if (home / each).is_dir()):
        shutil.copytree(home / folder, stage.home / folder)
    report("Real: the agents' files", megabytes(stage.home), "MB")
    peer = rivals.agentsview(stage, _WORD)

    theirs = f"agentsview {figure(peer.import_seconds, 's')}"
    start = time.perf_counter()
    imported = usage(stage, [APX_LS, "capture"])
    check("the first search", bool(stage.json("search", _WORD)), True)
    searched = time.perf_counter() - start
    stage.run("index")  # It waits for the one that the capture started.
    indexed = time.perf_counter() - start
    report("Real: import, until a search", searched, "s", theirs, peer.import_seconds / 2)
    report("Real: import, with tools' text indexed", indexed, "s", theirs, peer.import_seconds)
    report("Real: import, CPU", imported.cpu_seconds, "s")
    report("Real: import, peak memory", imported.megabytes, "MB", most=200)
    theirs = f"agentsview {figure(peer.megabytes, 'MB')}"
    report("Real: all on disk", megabytes(stage.apx_home), "MB", theirs, peer.megabytes)

    theirs = (
        f"agentsview {figure(peer.tokens_ms, 'ms')} (tokens), "
        f"{figure(peer.substring_ms, 'ms')} (substring)"
    )
    for command in (("search", _WORD), ("tail",)):
        name = command[0]
        check(f"the CLI's {name}", bool(stage.json(*command)), True)
        ours = milliseconds(lambda command=command: stage.run(*command))
        most = min(peer.tokens_ms, peer.substring_ms)
        report(f"Real: whole CLI {name}", ours, "ms", theirs, most)
    report("Real: the newest conversation, during the import", _first_sight(stage), "s", most=2)


def _first_sight(stage: Stage) -> float:
    """Imports again, asking for the newest message until it is the one that it was."""

    def newest() -> list[str]:
        return [message["id"] for message in stage.json("messages", "tail", "-n", "1")]

    wanted = newest()
    # The import's own background work would write into the folder.
    running = psutil.process_iter(["environ"])
    psutil.wait_procs(
        [it for it in running if (it.info["environ"] or {}).get("HOME") == str(stage.home)]
    )
    shutil.rmtree(stage.apx_home)
    stage.settings("[capture]\nenabled = false")  # Else asking would wait for the whole import.
    start = time.perf_counter()
    with subprocess.Popen(
        [APX_LS, "capture"], cwd=stage.project, env=stage.env, stdout=subprocess.DEVNULL
    ) as capture:
        while capture.poll() is None and newest() != wanted:
            time.sleep(0.05)
        taken = time.perf_counter() - start
    check("the newest message", newest(), wanted)
    stage.run("index")  # So that none outlives the benchmark.
    return taken
