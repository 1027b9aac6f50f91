"""The subcommands that fill the log and its indexes: capture, log, merge and index."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from apx_ls import jsontext
from apx_ls.cli.parser import JSON, PROJECT, Option, UsageError, subcommand
from apx_ls.cli.printing import print_json, say, show_status
from apx_ls.cli.terminal import Terminal, open_call, plain
from apx_ls.commands.table import COMMANDS, MAX_REQUEST_BYTES
from apx_ls.db import loader
from apx_ls.db.snapshot import snapshot_of
from apx_ls.errors import BadArgument
from apx_ls.home.locks import Busy
from apx_ls.home.processes import lower_priority
from apx_ls.log.project_log import Log
from apx_ls.log.store import LARGE_BYTES
from apx_ls.views.escape import counted

ATTACHED = Option("attached", "--attached")
"""Given to a child of the server."""

merge = plain("apx.merge")


def end_with_parent() -> None:
    """Exit at once when standard input closes."""
    # On Windows, a library that loads or a program that starts waits for a read of standard input.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        while os.read(parent, 4096):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


class _ShowsProgress(Terminal):
    def __init__(self, aloud: bool) -> None:
        """`aloud`: into a pipe or a file too."""
        super().__init__()
        self._aloud = aloud

    def progress(self, text: str, fraction: float | None = None) -> None:
        if sys.stderr.isatty():
            show_status(text)
        elif text and self._aloud:
            say(text, err=True)


@subcommand(
    Option("watch", "--watch", "Go on, and log each turn as it happens."),
    ATTACHED,
    of="apx.capture",
)
def capture(
    watch: bool,
    agent: str | None,
    attached: bool,
    project: str | None,
    as_json: bool,
    all: bool | None,
) -> None:
    """Log this project's conversations from the agents' own session files."""

    def report(event: dict[str, Any]) -> None:
        if as_json:
            print_json([event])
        elif "report" in event:
            say("\n".join(event["report"]))
        elif "turns" in event:
            say(counted(event["turns"], "new turn"))
        elif "notice" in event:
            say(event["notice"], err=True)

    if not watch:
        call = open_call(project, _ShowsProgress(aloud=bool(all)))
        answer = COMMANDS["apx.capture"].run(call, {"agent": agent, "all": all}).data
        call.frontend.progress("")
        report(answer)
        for warning in answer.get("warnings", ()):
            say(warning, err=True)
        if any(snapshot_of(store).needs_indexing for store in call.log.project_stores):
            call.start_indexing()
        return
    if all:
        raise UsageError("--watch follows one project. Run --all by itself.")
    from apx_ls.capture.catalog import chosen
    from apx_ls.capture.file_watcher import Watcher

    call = open_call(project)
    if attached:
        end_with_parent()
    else:
        chosen(call.settings, agent)
    if attached and not call.project.capturable:
        report({"turns": 0})
        return
    with suppress(KeyboardInterrupt):
        Watcher(call.project, agent, report).run(automatic=attached)


@subcommand(PROJECT, JSON)
def log(project: str | None, as_json: bool) -> None:
    """Log turns: JSON objects on standard input, one a line.

    For example:

      echo '{"prompt": "Why cents?", "reply": "Floats round.", "runtime": "codex"}' | apx-ls log
    """
    call = open_call(project)
    refused = False
    for number, data in _documents(sys.stdin.buffer):
        try:
            turn = _turn(data)
            folder = turn.pop("project", None)
            own_call = open_call(str(folder)) if folder else call
            logged = COMMANDS["apx.log"].run(own_call, turn).data
        except BadArgument as error:
            say(f"apx-ls: line {number} was not logged: {error}", err=True)
            refused = True
            continue
        if as_json:
            print_json([logged])
        else:
            say(f"Logged {' and '.join(logged['ids'])} to {logged['channel']}.")
    if refused:
        sys.exit(2)


def _documents(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line; an object that is laid out over several lines is put together again."""
    number = 0
    while line := stream.readline(MAX_REQUEST_BYTES):
        first = number = number + 1
        if line.strip(b"\xef\xbb\xbf \t\r\n") == b"{":
            whole = bytearray(line)
            while line[:1] not in (b"}", b"") and len(whole) < MAX_REQUEST_BYTES:
                whole += (line := stream.readline(MAX_REQUEST_BYTES))
                number += 1
            line = bytes(whole)
        if len(line) >= MAX_REQUEST_BYTES:
            raise BadArgument(f"line {first}", "is larger than 64 MiB; nothing after it was read")
        if line.strip(b"\xef\xbb\xbf \t\r\n"):
            yield first, line


def _turn(data: bytes) -> dict[str, Any]:
    try:
        turn = jsontext.loads(data)
    except ValueError as error:
        raise BadArgument("input", f"is not valid JSON in UTF-8: {error}") from None
    if not isinstance(turn, dict):
        raise BadArgument("input", "must be a JSON object")
    return turn


@subcommand(
    Option("wait", "--wait --no-wait", "Wait for another process that is indexing.", default=True),
    Option(
        "only", "--only", "Build one of the two.", "words|meaning", choices=("words", "meaning")
    ),
    ATTACHED,
    PROJECT,
    JSON,
)
def index(wait: bool, only: str | None, attached: bool, project: str | None, as_json: bool) -> None:
    """Bring the search index and recall's vectors up to date. Editors do this by themselves."""
    if attached:
        end_with_parent()
    in_background = attached or not wait
    if in_background:
        lower_priority()
    log = open_call(project).log
    stores = [] if only == "meaning" else log.visible_stores
    total = sum(map(loader.backlog, stores))
    done = 0

    def advanced(size: int) -> None:
        nonlocal done
        before, done = done, done + size
        if as_json and total and done * 100 // total > before * 100 // total:
            print_json([{"progress": min(done / total, 1)}])

    for store in stores:
        with suppress(Busy):
            loader.update(store, advanced, wait=3600 if wait else 0, hurry=not in_background)
    if not as_json and only != "meaning":
        say(f"Indexed {done:,} bytes." if done else "The index is up to date.")
    if not wait and done > LARGE_BYTES:  # After an import, so that no answer has to wait for it.
        from apx_ls.recall.masking import scan_recent

        scan_recent(log)
    if only != "words":
        embed(log, wait, as_json)


def embed(log: Log, wait: bool, as_json: bool) -> None:
    from apx_ls.recall.vector_files import current_model, is_behind

    model = current_model()
    if model is None or not is_behind(log):
        return
    from apx_ls.recall import vectors

    def advanced(share: float) -> None:
        if as_json:
            print_json([{"progress": share}])
        else:
            show_status(f"{share:.0%}")

    if not as_json:
        say("Embedding the log; `apx-ls index` goes on if you stop it", err=True)
    with suppress(Busy):
        vectors.update(log, model, advanced, 24 * 3600 if wait else 0)
    show_status("")
