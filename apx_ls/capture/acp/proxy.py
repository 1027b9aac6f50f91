"""The ACP proxy: the agent's bytes pass at once, and a copy of them is recorded as turns.

On Linux and macOS the process that the editor starts becomes the agent, and a relay runs beside it.
Signals, exit status and stderr are therefore the agent's own, and the relay can log the outcome
after the agent is killed. On Windows the agent is a child, whose exit status is passed on. Bytes
are forwarded before they are parsed, so even a huge or invalid frame passes. `apx acp` writes its
own rows, and is not logged.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple, NoReturn

from apx_ls import clock
from apx_ls.apc.project import open_project
from apx_ls.capture.acp.recorder import Recorder
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.subagents import with_subagents
from apx_ls.capture.exactly_once import merge
from apx_ls.capture.registry import runtime_named
from apx_ls.capture.values import frames_in
from apx_ls.errors import ApxError, explain
from apx_ls.home.settings import load_settings
from apx_ls.log.project_log import Log


class Piece(NamedTuple):
    from_agent: bool
    data: bytes
    time: int


Listener = Callable[[Iterator[Piece]], None]


def become(command: list[str], listener: Listener) -> NoReturn:
    """Turn this process into the agent, with a relay on its standard input and output.

    The editor's child is then the agent itself, so every signal and exit status is the agent's
    own, and the relay is still there to log the outcome after a SIGKILL.
    """
    program = shutil.which(command[0])
    if program is None:
        raise ApxError(f"{command[0]} is not a program on PATH. Give the agent's full path.")
    agent_input, to_agent = os.pipe()
    from_agent, agent_output = os.pipe()

    def relay() -> None:
        os.close(agent_input)
        os.close(agent_output)
        _relay(to_agent, from_agent, listener)

    if sys.platform == "win32":  # It has no exec, and no signals to pass on.
        agent = subprocess.Popen([program, *command[1:]], stdin=agent_input, stdout=agent_output)
        relay()
        os._exit(agent.wait())
    for editors_end in (0, 1):
        os.set_blocking(editors_end, True)
    _detach(relay)
    os.dup2(agent_input, 0)
    os.dup2(agent_output, 1)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, command)


def _detach(job: Callable[[], None]) -> None:
    """Run it in a process that is neither the agent's child nor in its group."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            job()
    finally:
        os._exit(0)


def _relay(to_agent: int, from_agent: int, listener: Listener) -> None:
    copies: SimpleQueue[Piece | None] = SimpleQueue()

    def pump(source: int, target: int) -> None:
        with suppress(OSError):
            while data := os.read(source, 1 << 20):
                # Copied first, so that the listener never hears an answer before its question.
                copies.put(Piece(source == from_agent, data, clock.now()))
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(target, rest) :]
        _hang_up(source, target)
        if source == from_agent:
            copies.put(None)

    # By default a busy listener could hold a frame back for 5 ms.
    sys.setswitchinterval(0.0001)
    for ends in ((0, to_agent), (from_agent, 1)):
        threading.Thread(target=pump, args=ends, daemon=True).start()
    pieces = iter(copies.get, None)
    try:
        listener(pieces)
    finally:
        for _ in pieces:  # Whatever became of the listener, the conversation goes on.
            pass


def _hang_up(*descriptors: int) -> None:
    """Close them, but keep their numbers taken: a log file must never become descriptor 1."""
    with open(os.devnull, "r+b") as nothing:
        for descriptor in descriptors:
            os.dup2(nothing.fileno(), descriptor)


def listen(program: str, pieces: Iterator[Piece]) -> None:
    complaints: set[str] = set()

    @contextmanager
    def harmless() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            text = explain(error) if isinstance(error, ApxError | OSError) else repr(error)
            if text not in complaints:
                complaints.add(text)
                with suppress(OSError):
                    print(f"apx-ls: something was not logged: {text}", file=sys.stderr, flush=True)

    def report(live: LiveTurn) -> None:
        # `apx acp` and `apx-ls run` write their own rows.
        if recorder.runtime != "apx" and recorder.client != "apx-ls":
            with harmless():
                _log(live)

    recorder = Recorder(runtime_named(Path(program).stem), os.curdir, report)
    unfinished = {True: bytearray(), False: bytearray()}

    def take(from_agent: bool, data: bytes, time: int) -> None:
        unfinished[from_agent] += data
        if b"\n" in data:
            *lines, unfinished[from_agent] = unfinished[from_agent].split(b"\n")
            for frame in (frame for line in lines for frame in frames_in(bytes(line))):
                with harmless():
                    recorder.take(from_agent, frame, time)

    for piece in pieces:
        take(*piece)
    take(True, b"\n", clock.now())
    recorder.close(clock.now())


def _log(live: LiveTurn) -> None:
    project = open_project(Path(live.cwd))
    if project.capturable:
        limit = load_settings().log.tool_result_bytes
        turn, *_ = turns = with_subagents(live, project)
        merge(Log(project), turns, "acp", limit)
        if turn.trace:
            from apx_ls.capture.automatic import complete_from_file  # It imports every reader.

            with suppress(ApxError, OSError):  # A later capture does the same.
                complete_from_file(project, turn, turn.session or "", turn.reply_time or 0)
