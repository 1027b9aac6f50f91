"""Importing, logging, starting, idling, and the proxy."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from apx_ls import clock
from apx_ls.home.locks import locked
from benchmark import corpus, rivals
from benchmark.measuring import check, figure, milliseconds, report, usage
from benchmark.reading import slowest_answer
from benchmark.stage import Stage, megabytes
from support.raw_client import RawClient, path_of
from support.rows import append, row
from support.sandbox import APX_LS

_ECHO = (
    "import sys\nfor line in sys.stdin.buffer: sys.stdout.buffer.write(line); sys.stdout.flush()"
)


def importing(work: Path) -> None:
    stage = Stage(work / "import")
    corpus.write_claude_files(stage.home, stage.project, corpus.turns(50_000))
    peer = rivals.agentsview(stage, corpus.RARE)
    imported, indexed = usage(stage, [APX_LS, "capture"]), usage(stage, [APX_LS, "index"])
    check("import", stage.json("doctor")[0]["messages"], 100_000)
    report("Import 100k: CPU, before indexing", imported.cpu_seconds, "s", most=15)
    report("Import 100k: peak memory", imported.megabytes, "MB", most=200)
    theirs = f"agentsview {figure(peer.import_seconds, 's')}"
    both = imported.seconds + indexed.seconds
    report("Import and index 100k", both, "s", theirs, peer.import_seconds / 3)
    report("Import 100k: the index", megabytes(stage.index), "MB", most=megabytes(stage.log_folder))
    theirs = f"agentsview {figure(peer.megabytes, 'MB')}"
    report("Import 100k: all on disk", megabytes(stage.apx_home), "MB", theirs, peer.megabytes)
    report("Import again, with nothing new", usage(stage, [APX_LS, "capture"]).seconds, "s")

    hits = [hit["id"] for hit in stage.json("messages", "search", corpus.RARE)]
    check("the CLI's search", sorted(hits), sorted(stage.newest_ids(corpus.RARE)))
    ours = milliseconds(lambda: stage.run("messages", "search", corpus.RARE))
    for kind, time_ms, factor in (
        ("tokens", peer.tokens_ms, 1.5),
        ("substring", peer.substring_ms, 0.5),
    ):
        theirs = f"agentsview {figure(time_ms, 'ms')} ({kind})"
        report("100k: whole CLI search", ours, "ms", theirs, time_ms * factor)

    _idle(stage)
    shutil.rmtree(stage.apx_home)
    server = RawClient(stage, options={"capture": True})
    server.wait_for("$/progress")
    slowest = slowest_answer(
        server, lambda: server.sent("$/progress")[-1]["value"]["kind"] != "end"
    )
    report("Slowest tail or code action during a backfill", slowest, "ms", most=100)
    server.close()


def logging(work: Path) -> None:
    for name, size in (("100k", 100_000), ("1M", 1_000_000)):
        stage = Stage(work / name.lower(), size)
        os.sync()
        # Holding the index's lock leaves the machine to the writer.
        with locked(stage.storage / "apx-ls.index.lock"):
            server = RawClient(stage)
            time.sleep(3)
            bare = _bare_append(stage.log_folder / "bare")
            peer = f"append and fsync {figure(bare, 'ms')}"
            report(
                f"{name}: log a turn, synced",
                _log(server, itertools.repeat(None)),
                "ms",
                peer,
                bare + 2,
            )
            keyed = _log(server, map(str, itertools.count(size)))
            report(f"{name}: the same, with a key", keyed, "ms", peer, bare + 2)
            check(
                "logging", len(server.command("apx.tail", since="1h", limit=9999)["messages"]), 800
            )
            server.close()


def starting(work: Path) -> None:
    stage = Stage(work / "start")

    def start(command: Sequence[str]) -> float:
        servers = []
        taken = milliseconds(lambda: servers.append(RawClient(stage, command=command)), 1)
        servers[0].close()
        return taken

    # Taken in turn, so that a busy moment slows both.
    pairs = [(start([APX_LS]), start(rivals.EMPTY_SERVER)) for _ in range(15)]
    ours, empty = (sorted(times)[7] for times in zip(*pairs, strict=True))
    report("Start to `initialize`", ours, "ms", f"empty pygls {figure(empty, 'ms')}", empty * 1.2)

    agent = [sys.executable, "-c", _ECHO]
    added = (_echo(stage, [APX_LS, "acp", "--", *agent]) - _echo(stage, agent)) / 2
    report("Added to a frame by the ACP proxy", added, "ms", most=1)


def _idle(stage: Stage) -> None:
    server = RawClient(stage, options={"capture": True})
    view = path_of(server.command("apx.tail", follow=True)["uri"])
    time.sleep(10)
    family = [process := psutil.Process(server.process.pid), *process.children()]
    check("the capture process running", len(family), 2)
    before = sum(sum(each.cpu_times()[:2]) for each in family)
    time.sleep(30)
    used = sum(sum(each.cpu_times()[:2]) for each in family) - before
    report("Idle, following and capturing", used / 30 * 100, "% of a core", most=0.5)

    def arrival() -> None:
        stored = row(os.urandom(8).hex(), clock.stamp(clock.now()))
        append(stage, stored)
        while stored["body"] not in view.read_text("utf-8"):
            time.sleep(0.005)

    report(
        "Another process's row, to a followed view's file", milliseconds(arrival), "ms", most=1000
    )
    server.close()


def _log(server: RawClient, keys: Iterator[str | None]) -> float:
    return milliseconds(
        lambda: server.command("apx.log", prompt="Why?", reply="So.", key=next(keys)), 200
    )


def _bare_append(path: Path) -> float:
    def append() -> None:
        with path.open("ab", buffering=0) as file:
            file.write(b"x" * 600)
            os.fsync(file.fileno())

    return milliseconds(append, 200)


def _echo(stage: Stage, command: Sequence[str]) -> float:
    """A frame's way to the agent and back."""
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word "}}
    message = {
        "jsonrpc": "2.0",
        "method": "session/update",
        "params": {"sessionId": "s", "update": update},
    }
    frame = json.dumps(message).encode() + b"\n"
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, cwd=stage.project, env=stage.env
    ) as agent:

        def round_trip() -> None:
            agent.stdin.write(frame)
            agent.stdin.flush()
            check("a frame", agent.stdout.readline(), frame)

        round_trip()
        time.sleep(1)
        return milliseconds(round_trip, 2000)
