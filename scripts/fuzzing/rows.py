"""Day files: whatever is read from one can be indexed, searched and shown."""

from pathlib import Path
from typing import Any

from apx_ls import clock
from apx_ls.db.find import find
from apx_ls.db.query import Query
from apx_ls.log.dayfile import read_day
from apx_ls.log.message import Message
from fuzzing.stage import Stage, recordings
from support.rows import line, row

_DAY = clock.day_number("2026-09-21")
_QUERIES = ("e", "in:tools e", "is:failed", "is:unbacked", "file:cart.py")
_LATE, _EARLY = "2026-09-21T23:59:59Z", "2026-09-22T00:00:00Z"
_EDIT = {"path": "cart.py", "old": "a", "new": "total = 1"}
_LONG_STEP = {"tool": "Read", "result": "long " * 500}
TRACE = [
    {"id": "t1", "tool": "Edit", "args": {"n": 1}, "reads": ["a.py"], "edits": [_EDIT]},
    {"tool": "Bash", "command": "pytest -q", "result": {"output": "1 failed", "exit_code": 1}},
]


def conversations() -> list[list[dict[str, Any]]]:
    turn = {"turn": "k" * 16, "session_id": "s1", "runtime": "codex", "agent": "builder"}
    said = {"usage": {"input_tokens": 5}, "interim": ["Looking."], "recalled": ["a note"]}
    tool = {"tool": "edit_file", "args": {"path": "cart.py", "search": "a", "replace": "b"}}
    summary = {"total": 1, "failed": 1, "tools": [{"name": "run_shell"}]}
    splice, places = {"trace": [_LONG_STEP], "interim": ["b"]}, {"trace": [1], "interim": [1]}
    return [
        [
            row("Fix the café total", kind="user", id="fzh000000001", **turn),
            row("All tests pass.", id="fzh000000002", trace=TRACE, **turn, **said),
            row("Done", kind="system", amends="fzh000000002", set={"trace": TRACE[:1]}),
            row("", kind="system", amends="fzh000000001", set={"to": None}, replaces_body=True),
        ],
        [
            row("Long", id="fzh000000003", trace=[*TRACE, _LONG_STEP], interim=["a"], **turn),
            row("", kind="system", amends="fzh000000003", splice=splice, splice_at=places),
        ],
        [
            row("Go", kind="user", apc_session="run", agent="builder"),
            row("ok", kind="tool", agent="builder", tool_call_id="c", result={"error": 1}, **tool),
            row("Gone", apc_session="run", agent="builder", session_id="s2", exit_code=2),
            row("ok", _LATE, "tool", agent="builder", **tool),
            row("After midnight", _EARLY, agent="builder", tool_summary=summary),
        ],
        [
            row("Review it", channel="a2a", agent="builder", to="tester", external_id="x"),
            row("Review it", channel="a2a", agent="tester", external_id="x", **{"from": "builder"}),
            row("Fine", _LATE, channel="a2a", agent="builder", to="tester", reply_to="tester"),
            row("Fine", _EARLY, channel="a2a", agent="tester", **{"from": "builder"}),
            row("So far", _EARLY, "compact", streamed=True, forgotten="reply"),
        ],
    ]


def seeds(stage: Stage) -> list[bytes]:
    recorded = [path.read_bytes().splitlines(True) for path in recordings("apx/home/**/*.jsonl")]
    pieces = [b"".join(rows[at : at + 5]) for rows in recorded for at in range(0, len(rows), 5)]
    return [b"".join(map(line, rows)) for rows in conversations()] + pieces


def write(stage: Stage, data: bytes) -> None:
    """Rows of the second day go to its file."""
    stage.clear()
    stage.log.store.folder.mkdir(parents=True)
    for text in data.split(b"\n"):
        with Path(stage.log.store.path(_DAY + (b"2026-09-22T" in text[:40]))).open("ab") as file:
            file.write(text + b"\n")


def check(stage: Stage, data: bytes) -> None:
    """The database gives what the files do, with each message's steps from its own rows."""
    write(stage, data)
    store = stage.log.store
    whole = [message for day in store.days() for message in read_day(store, day)]
    assert list(map(_facts, find(stage.log, Query())))[::-1] == list(map(_facts, whole))


def follow(stage: Stage, data: bytes) -> None:
    write(stage, data)
    messages = list(find(stage.log, Query()))[::-1]
    scanned = _answers(stage)
    stage.index()
    assert _answers(stage) == scanned, "the index changes an answer"
    stage.assert_indexed()
    stage.run("tail")
    stage.run("history", to="tester", **{"from": "builder"})
    stage.run("fileHistory", path="cart.py")
    stage.run("fileHistory", path="cart.py", line=1, text=_EDIT["new"])
    stage.run("recall", query="the café total")
    for message in messages[-3:]:
        stage.run("actions", message=message.id)
    for message in messages[-1:]:
        stage.run("chat", session=message.session)
        stage.run("export", session=message.session, format=("json", "markdown")[len(data) % 2])


def _facts(message: Message) -> tuple[object, ...]:
    return message.as_json(), message.thread, message.time, message.spans


def _answers(stage: Stage) -> list[dict[str, Any]]:
    return [stage.run("sessions"), *(stage.run("search", query=query) for query in _QUERIES)]
