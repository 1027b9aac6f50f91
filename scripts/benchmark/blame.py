"""Who wrote each line of a 1,000-line file, beside `git blame`, through a real server."""

import os
import statistics
import subprocess
from functools import partial
from pathlib import Path

from benchmark.measuring import check, figure, milliseconds, report
from benchmark.stage import Stage
from support.raw_client import RawClient, position
from support.story import Story, edit

_FILES = 5
_TURNS = 40
_LINES = 1000
_READ = {"tool": "Read", "args": {"path": "notes.txt"}, "result": "Words to pass over.\n" * 400}


def blaming(work: Path, turns: int = _TURNS) -> None:
    """APX_LS_BENCH_PROJECT and APX_LS_BENCH_HOME name a real project and its log instead."""
    stage = Stage(work / "blame")
    if project := os.environ.get("APX_LS_BENCH_PROJECT"):
        stage.project, stage.env["APX_HOME"] = Path(project), os.environ["APX_LS_BENCH_HOME"]
        paths = _nearest_in_length(stage)
    else:
        paths = _generate(stage, turns)
    stage.run("index")
    server = RawClient(stage, {"capture": False, "authors": True})
    lines = partial(server.command, "apx.lines", view=False)
    lines(path=paths[0])  # The imports, and the rules of the first use.
    firsts, peers, repeats, hovers = [], [], [], []
    for path in paths[1:]:
        peers.append(milliseconds(partial(_git, stage, "blame", "--porcelain", path), 5))
        firsts.append(milliseconds(partial(lines, path=path), 1))
        repeats.append(milliseconds(partial(lines, path=path)))
        server.open(uri := (stage.project / path).as_uri(), language="plaintext")
        hovers.append(milliseconds(partial(server.ask, "hover", uri, position=position(10, 0))))
    if not project:
        written = [line["message"] is not None for line in lines(path=paths[0])["lines"]]
        check("blame", written, [False] + [True] * (len(written) - 1))
    peer = statistics.median(peers)
    beside = f"git blame {figure(peer, 'ms')}"
    report("Blame: 1,000 lines, first call", statistics.median(firsts), "ms", beside, peer + 100)
    report("Blame: the same again", statistics.median(repeats), "ms", most=20)
    report("Blame: hover on a line", statistics.median(hovers), "ms", most=20)
    server.close()


def _generate(stage: Stage, turns: int) -> list[str]:
    """Each turn adds to every file, beside 100 kB of other steps, and is committed."""
    story = Story(stage)
    files = {f"part_{number}.py": "# By hand\n" for number in range(_FILES + 1)}
    for turn in range(turns):
        steps = [_READ] * 12
        for path, text in files.items():
            last = text.splitlines(keepends=True)[-1]
            more = "".join(
                f"price_{turn}_{at} = lookup({path!r}, {at})\n" for at in range(_LINES // _TURNS)
            )
            steps.append(edit(path, last, last + more))
            files[path] += more
        story.turn(f"Add the prices of week {turn}", *steps)
        story.commit(files)
    return list(files)


def _nearest_in_length(stage: Stage) -> list[str]:
    counts = (row.rpartition(":") for row in _git(stage, "grep", "-Ic", "").splitlines())
    ranked = sorted(counts, key=lambda row: abs(int(row[2]) - _LINES))
    return [path for path, _, _ in ranked[: 2 * _FILES + 2]]


def _git(stage: Stage, *arguments: str) -> str:
    command = ["git", *arguments]
    return subprocess.check_output(command, cwd=stage.project, env=stage.env, errors="replace")
