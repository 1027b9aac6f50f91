"""A week's digest, through a real server, with the view written."""

import time
from pathlib import Path

import orjson

from apx_ls import clock
from apx_ls.log.turn import Turn
from benchmark import corpus
from benchmark.measuring import check, milliseconds, report
from benchmark.stage import Stage
from support.raw_client import RawClient


def digesting(work: Path, messages: int = 100_000) -> None:
    stage = Stage(work / "digest")
    corpus.write_log(stage.log_folder, map(_with_tokens, corpus.turns(messages // 2)))
    stage.run("index")
    # From noon to noon, as `7d` also cuts its first day.
    since = corpus.START + 200 * clock.DAY + clock.DAY // 2
    week = {"since": clock.stamp(since), "until": clock.stamp(since + 7 * clock.DAY)}
    stage.run("digest", "--since", "2025-01-01")  # Each model's price is looked up once.
    server = RawClient(stage)
    server.wait_for("apx/status", lambda status: status["index"] == "ready")
    time.sleep(1)
    totals = server.command("apx.digest", show=False, **week)["totals"]
    check("the week's output tokens", totals["tokens"]["output"], _output(stage, **week))
    taken = milliseconds(lambda: server.command("apx.digest", show=False, **week), 15)
    report(f"{messages:,}: a week's digest, {totals['turns']:,} turns", taken, "ms", most=100)
    server.close()


def _with_tokens(turn: Turn) -> Turn:
    size = len(turn.reply or "")
    turn.model = {"codex": "gpt-5.4", "copilot": "gpt-5-mini"}.get(
        turn.runtime or "", "claude-sonnet-4-5"
    )
    turn.usage = {
        "input_tokens": size * 900,
        "cache_read_tokens": size * 850,
        "output_tokens": size,
    }
    return turn


def _output(stage: Stage, since: str, until: str) -> int:
    lines = (line for file in stage.log_folder.iterdir() for line in file.read_bytes().splitlines())
    metas = (row["meta"] for row in map(orjson.loads, lines) if since <= row["ts"] <= until)
    return sum({m["id"]: m["usage"]["output_tokens"] for m in metas if "usage" in m}.values())
