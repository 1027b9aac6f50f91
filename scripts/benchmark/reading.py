"""Tail, search and the rest, through a real server, with the view written."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmark import corpus, rivals
from benchmark.measuring import check, figure, milliseconds, peak_megabytes, report, usage
from benchmark.stage import Stage, megabytes
from support.raw_client import RawClient, path_of, position
from support.sandbox import APX_LS

SEARCHES = {
    "a rare word": corpus.RARE,
    "a common word": corpus.COMMON,
    "an absent word": corpus.ABSENT,
    "a phrase with a rare word": corpus.RARE_PHRASE,
}
_A_PERSON_SECONDS = 10


def at_100k(work: Path) -> None:
    stage = Stage(work / "100k", 100_000)
    report("100k: the log", megabytes(stage.log_folder), "MB")
    tail, _ = rivals.apx(stage, "readProjectMessages", {"limit": 50}, 5)
    search, _ = rivals.apx(stage, "searchProjectMessages", corpus.RARE, 5)
    stage.run("index")
    server = _settled(stage)
    peer = f"APX {figure(tail, 'ms')}"
    report("100k: tail 50, first call", _time(server, "apx.tail", 1), "ms", peer, tail / 50)
    report("100k: tail 50, again", _time(server, "apx.tail"), "ms", peer, tail / 100)
    check("tail", _ids(server.command("apx.tail"))[::-1], stage.newest_ids(""))
    for name, phrase in SEARCHES.items():
        ours = _search(server, stage, phrase)
        report(f"100k: search, {name}", ours, "ms", f"APX {figure(search, 'ms')}", search / 50)
    server.close()


def at_1m(work: Path) -> None:
    stage = Stage(work / "1m", 1_000_000)
    report("1M: the log", megabytes(stage.log_folder), "MB")
    apx_tail, apx_peak = rivals.apx(stage, "readProjectMessages", {"limit": 50}, 1)
    _without_index(stage, "mostly ASCII", 2)
    built = usage(stage, [APX_LS, "index"])
    report("1M: build the index", built.seconds, "s")
    report("1M: the index", megabytes(stage.index), "MB", most=megabytes(stage.log_folder))
    server = _settled(stage)
    _time(server, "apx.tail", 1)
    report("1M: tail 50, again", _time(server, "apx.tail"), "ms", f"APX {figure(apx_tail, 'ms')}")
    for name, phrase in SEARCHES.items():
        peer = rivals.ripgrep(stage, phrase)
        ours = _search(server, stage, phrase)
        report(f"1M: search, {name}", ours, "ms", f"ripgrep {figure(peer, 'ms')}", peer / 4)
    peer = rivals.ripgrep(stage, corpus.COMMON_PHRASE)
    ours = _search(server, stage, corpus.COMMON_PHRASE, 7)
    report("1M: a phrase of common words", ours, "ms", f"ripgrep {figure(peer, 'ms')}", peer)
    for letters in ("th", "zq", corpus.RARE_PAIR):
        report(f"1M: two letters, `{letters}`", _search(server, stage, letters), "ms", most=250)
    question = f"What did we decide about the {corpus.RARE} in that function?"
    for name, command, arguments, count in [
        ("`in:tools`", "apx.search", {"query": f"in:tools {corpus.RARE_IN_TOOLS}"}, 10),
        ("filters alone", "apx.search", {"query": "agent:codex is:failed file:cart.py"}, None),
        ("a filter with no hits", "apx.search", {"query": "channel:routine"}, 0),
        ("sessions", "apx.sessions", {}, 50),
        ("history", "apx.history", {"from": "builder", "to": "tester"}, 24),
        ("recall", "apx.recall", {"query": question}, None),
    ]:
        result = server.command(command, **arguments)
        listed = result.get("messages", result.get("sessions", result.get("history")))
        check(
            name,
            len(listed) if count is not None else bool(listed),
            True if count is None else count,
        )
        report(f"1M: {name}", _time(server, command, **arguments), "ms", most=250)
    check("recall", corpus.RARE in listed[0]["body"], True)
    _in_source_file(server, stage)
    peer = f"APX's tail {figure(apx_peak, 'MB')}"
    report("1M: peak memory, server", peak_megabytes(server.process.pid), "MB", peer, 200)
    report("1M: peak memory, indexer", built.megabytes, "MB", peer, 200)
    server.close()


def accented(work: Path) -> None:
    _without_index(Stage(work / "accented", 1_000_000, accented=True), "accented", 1)


def heavy(work: Path) -> None:
    stage = Stage(work / "heavy", 100_000, heavy=True)
    report("100k, heavy traces: the log", megabytes(stage.log_folder), "MB")
    built = usage(stage, [APX_LS, "index"])
    report("100k, heavy traces: build the index", built.seconds, "s")
    report("100k, heavy traces: the index", megabytes(stage.index), "MB")
    server = _settled(stage)
    report("100k, heavy traces: tail 50, again", _time(server, "apx.tail"), "ms")
    report("100k, heavy traces: search", _search(server, stage, corpus.COMMON), "ms")
    in_tools = _time(server, "apx.search", query=f"in:tools {corpus.RARE_IN_TOOLS}")
    report("100k, heavy traces: `in:tools`", in_tools, "ms")
    session = server.command("apx.sessions", view=False)["sessions"][0]["id"]
    report(
        "100k, heavy traces: open a conversation", _time(server, "apx.chat", session=session), "ms"
    )
    peak = max(built.megabytes, peak_megabytes(server.process.pid))
    report("100k, heavy traces: peak memory", peak, "MB")
    server.close()


def first_note(work: Path) -> None:
    """Each in a new home, where the secret scanner has not compiled its rules."""

    def new_home() -> Stage:
        stage = Stage(work / "first-note")
        del stage.env["KF_RULE_CACHE_DIR"]
        return stage

    def note() -> float:
        return milliseconds(lambda: stage.run("note", "Prices are in cents."), 1) / 1000

    stage = new_home()
    report("First note in a terminal, as a home's first command", note(), "s", most=1)
    stage = new_home()
    stage.log({"prompt": "Are prices in cents?", "reply": "They are."})
    time.sleep(_A_PERSON_SECONDS)
    report("First note in a terminal, 10 s after another command", note(), "s", most=1)
    recall = milliseconds(lambda: stage.run("recall", "prices"), 5) / 1000
    report("Recall in a terminal", recall, "s", most=1)
    server = RawClient(new_home())
    time.sleep(_A_PERSON_SECONDS)
    saved = _time(server, "apx.saveNote", 1, body="Prices are in cents.")
    report("First note in an editor, 10 s after its start", saved, "ms", most=100)
    server.close()


def slowest_answer(server: RawClient, busy: Any) -> float:
    """Of tail and code actions, asked again and again while `busy()` holds."""
    view = server.command("apx.tail", show=False)
    server.open(view["uri"])
    slowest = 0.0
    for _ in range(200):
        check("the background work still running", bool(slowest or busy()), True)
        if not busy():
            break
        actions = milliseconds(partial(server.actions, view["uri"], (view["line"] + 2, 6)), 1)
        slowest = max(slowest, actions, _time(server, "apx.tail", 1))
        time.sleep(0.1)
    return slowest


def _without_index(stage: Stage, text: str, times_faster: int) -> None:
    """The server is building its index all the while."""
    peer, _ = rivals.apx(stage, "searchProjectMessages", corpus.RARE, 1)
    server = RawClient(stage)
    shown: list[float] = []

    def show(_: Any) -> dict[str, bool]:
        shown.append(time.perf_counter())
        return {"success": True}

    server.answers["window/showDocument"] = show
    start = time.perf_counter()
    ours = _search(server, stage, corpus.RARE, 1) / 1000
    first_view = path_of(server.sent("window/showDocument")[0]["uri"]).read_text("utf-8")
    check("the first hits", f"Mind {corpus.RARE_PHRASE}" in first_view, True)
    report(f"1M: first hits with no index, {text}", shown[0] - start, "s", most=0.5)
    name = f"1M: first search with no index, {text}"
    report(name, ours, "s", f"APX {figure(peer / 1000, 's')}", peer / 1000 / times_faster)
    if times_faster > 1:
        slowest = slowest_answer(server, psutil.Process(server.process.pid).children)
        report("1M: slowest tail or code action while indexing", slowest, "ms", most=100)
    server.close()
    for file in stage.index.iterdir():
        file.unlink()


def _in_source_file(server: RawClient, stage: Stage) -> None:
    uri = (stage.project / corpus.FILE).as_uri()
    server.command("apx.saveNote", body=f"`total` in {corpus.FILE} counts cents.")
    server.open(uri, "def total(): ...\n", "python")
    lens, hover = (
        partial(server.ask, "codeLens", uri),
        partial(server.ask, "hover", uri, position=position(0, 6)),
    )
    check("lens and hover", ("Last changed" in str(lens()), "cents" in str(hover())), (True, True))
    report("1M: a file's lens", milliseconds(lens), "ms", most=20)
    report("1M: hover on a symbol", milliseconds(hover), "ms", most=20)
    view = server.command("apx.search", "tool:Bash")
    line = next(at for at, text in enumerate(server.open(view["uri"])) if text.startswith("- "))
    on_step = partial(server.ask, "hover", view["uri"], position=position(line, 4))
    check("hover on a step", "Arguments" in str(on_step()), True)
    report("1M: hover on a step", milliseconds(on_step), "ms", most=20)


def _settled(stage: Stage) -> RawClient:
    server = RawClient(stage)
    server.wait_for("apx/status", lambda status: status["index"] == "ready")
    time.sleep(1)
    return server


def _time(server: RawClient, command: str, runs: int = 15, **arguments: Any) -> float:
    return milliseconds(lambda: server.command(command, show=False, **arguments), runs)


def _search(server: RawClient, stage: Stage, phrase: str, runs: int = 15) -> float:
    results = []
    query = f'"{phrase}"'
    taken = milliseconds(lambda: results.append(server.command("apx.search", query)), runs)
    check(query, _ids(results[0]), stage.newest_ids(phrase))
    return taken


def _ids(result: dict[str, Any]) -> list[str]:
    return [message["id"] for message in result["messages"]]
