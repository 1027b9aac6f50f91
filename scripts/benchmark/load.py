"""A busy day, and a burst of requests."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from apx_ls import clock
from apx_ls.log import rows
from apx_ls.log.turn import Turn
from benchmark.measuring import check, figure, milliseconds, peak_megabytes, report
from benchmark.stage import Stage
from support.raw_client import RawClient
from support.rows import append, bodies, row
from support.sandbox import eventually

_STEPS = 40


def busy_day(work: Path, megabytes: int = 200) -> None:
    """Both days end with the same turns, so that both tails give as much."""
    quiet, busy = (_times(work / f"day-{size}", size) for size in (1, megabytes))
    for name, time_ms in busy.items():
        if name.endswith("memory"):
            report(f"{megabytes} MB day: {name}", time_ms, "MB", most=200)
        else:
            peer = f"a quiet day {figure(quiet[name], 'ms')}"
            report(f"{megabytes} MB day: {name}", time_ms, "ms", peer, quiet[name] * 2)


def burst(work: Path) -> None:
    stage = Stage(work / "burst")
    append(stage, *(row(f"reply {number}\n" * 20) for number in range(500)))
    server = RawClient(stage)
    uri = server.command("apx.tail", follow=True, limit=500)["uri"]
    server.open(uri)

    def symbols(resumes: int) -> None:
        for _ in range(resumes):
            server.notify("apx/hold", {"uri": uri, "hold": False})
        check("the symbols", len(server.ask("documentSymbol", uri)), 500)

    alone = milliseconds(lambda: symbols(0))
    peer = f"alone {figure(alone, 'ms')}"
    report(
        "Symbols after 200 resumes of a view", milliseconds(lambda: symbols(200)), "ms", peer, 500
    )
    server.close()


def _times(folder: Path, megabytes: int) -> dict[str, float]:
    stage = Stage(folder)
    today = clock.now() // clock.DAY * clock.DAY
    for stored in _replies(today, megabytes * 10**6):
        append(stage, stored)
    stage.log(*[{"prompt": "Why cents?", "reply": "Floats round."}] * 25)
    server = RawClient(stage)
    indexer = 0.0

    def indexed() -> bool:
        nonlocal indexer
        for child in psutil.Process(server.process.pid).children():
            with suppress(OSError):
                indexer = max(indexer, peak_megabytes(child.pid))
        return any(status["index"] == "ready" for status in server.sent("apx/status"))

    eventually(indexed, 600)

    def log_and_tail() -> None:
        server.command("apx.log", prompt="And now?", reply=(said := str(time.time_ns())))
        check("the tail", bodies(server.command("apx.tail")["messages"])[-1], said)

    def search(query: str, hits: int) -> None:
        check(query, len(server.command("apx.search", query)["messages"]), hits)

    times = {
        "log a turn": milliseconds(lambda: server.command("apx.log", reply="Done.")),
        "log, then tail": milliseconds(log_and_tail, 51),
    }
    search("in:tools needle", 1)
    server.command("apx.sessions")
    memory = {
        "server's peak memory": peak_megabytes(server.process.pid),
        "indexer's peak memory": indexer,
    }
    server.close()
    stage.log({"reply": "The index is behind."})
    times["CLI tail"] = milliseconds(lambda: stage.run("messages", "tail"), 5)
    times["CLI search"] = milliseconds(
        lambda: stage.run("messages", "search", "in:tools needle"), 5
    )
    return times | memory


def _replies(start: int, size: int) -> Iterator[dict[str, Any]]:
    """Of 40 steps and 200 KB each. One step holds the word `needle`."""
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(2000)]
    for number in range(size // (_STEPS * 5000)):
        results = [" ".join(chance.choices(words, k=550)) for _ in range(_STEPS)]
        results[0] += "" if number else " needle"
        trace: Any = [{"tool": "Bash", "command": "make", "result": each} for each in results]
        turn = Turn(reply=f"Step {number} is done.", trace=trace, runtime="codex", session="long")
        yield from rows.reply_rows(turn, rows.turn_name(str(number)), start + number, 32 * 1024)
