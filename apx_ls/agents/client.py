"""One turn with a coding agent as its ACP client, with its permission requests."""

import asyncio
import re
import threading
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
import orjson
from acp.client import ClientSideConnection
from acp.schema import (
    AllowedOutcome,
    DeniedOutcome,
    Implementation,
    PermissionOption,
    RequestPermissionResponse,
    TextContentBlock,
    ToolCallUpdate,
)

from apx_ls import __version__, clock
from apx_ls.agents import failures
from apx_ls.agents.caller import Caller, Person, Request, silence_limit
from apx_ls.agents.programs import Program
from apx_ls.apc.project import Project
from apx_ls.blame.line_diff import ended, hunk_lines
from apx_ls.capture.acp.recorder import Recorder, describe_error
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.tool_calls import ToolCall
from apx_ls.capture.values import Fields, at, frames_in, text_at
from apx_ls.errors import ApxError
from apx_ls.home.paths import settings_file
from apx_ls.home.processes import python_command
from apx_ls.log.steps import changed_paths
from apx_ls.views.escape import one_line

T = TypeVar("T")
_MOST_SHOWN = 2000
# The least that can be granted comes first, where a hasty Enter lands.
_ORDER = {"allow_once": 0, "reject_once": 1, "allow_always": 2}
_SESSION = re.compile(r"\b(?:for|in|during) (?:this |the )?session\b", re.IGNORECASE)
_NOT_ALWAYS = ("copilot", "Always allow")
_NO_LINE_LIMIT = 2**40
_START_SECONDS = 60
_CANCEL_SECONDS = 1.5


def _question_about(call: ToolCall, agent: str, project: Project) -> Request:
    paths = changed_paths(call.as_step({}, project.relative) | {"status": "ok"})
    if command := call.command:
        wish, subject, detail, language = f"run: {command}", "run a command", command, "sh"
    elif change := _change(call, project):
        wish = subject = f"change {', '.join(paths)}" if paths else f"use {call.tool}"
        detail, language = change, "diff"
    else:
        subject = f"change {', '.join(paths)}" if paths else f"use {call.tool}"
        wish = subject + f": {call.title}" * (call.title != call.tool)
        given = call.fields.get("rawInput")
        detail = orjson.dumps(given, option=orjson.OPT_INDENT_2).decode() if given else call.title
        language = "json" if given else ""
    unseen = f" (and {len(wish) - _MOST_SHOWN:,} more characters)" * (len(wish) > _MOST_SHOWN)
    # Editors turn [text](target) in a question into a link.
    shown = wish[:_MOST_SHOWN].replace("\n", "␤").replace("](", "] (")
    request = Request(f"{agent} asks to {one_line(shown, 2 * _MOST_SHOWN)}{unseen}")
    request.subject, request.detail = f"{agent} asks to {subject}", detail
    request.language, request.withdrawn = language, threading.Event()
    return request


def _change(call: ToolCall, project: Project) -> str:
    # Copilot CLI's own patch has the lines around the change, which its diff lacks.
    if "\n@@ " in (patch := text_at(call.fields, "rawInput", "diff")):
        return patch[patch.index("\n@@ ") + 1 :].rstrip("\n")
    lines = []
    for diff in call.diffs:
        if path := text_at(diff, "path"):
            old, new = (ended(text_at(diff, side)) for side in ("oldText", "newText"))
            lines += [f"+++ {project.relative(path)}"] * (len(call.diffs) > 1)
            lines += hunk_lines(old, new)
        else:
            lines += text_at(diff, "patch", "text").splitlines()
    return "\n".join(lines)


def _named_for_turn(option: PermissionOption, agent: str) -> PermissionOption:
    """An agent keeps a grant for its session in memory, and it is started anew for each turn."""
    name = "Allow for this session" if (agent, option.name) == _NOT_ALWAYS else option.name
    return option.model_copy(update={"name": _SESSION.sub("for this turn", name)})


async def decide(
    person: Person, question: str, options: list[PermissionOption], withdrawn: asyncio.Event
) -> RequestPermissionResponse:
    ordered = sorted(options, key=lambda option: _ORDER.get(option.kind, len(_ORDER)))
    named: dict[str, PermissionOption] = {}
    for offered in ordered:
        name = one_line(offered.name)
        named[f"{name} ({offered.kind})" if name in named else name] = offered
    ending = asyncio.ensure_future(withdrawn.wait())
    asking = ending if withdrawn.is_set() else _asked(person, question, list(named))
    try:
        await asyncio.wait([asking, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        ending.cancel()
        if isinstance(question, Request):
            question.withdrawn.set()
    cancelled = DeniedOutcome(outcome="cancelled")
    if withdrawn.is_set():
        return RequestPermissionResponse(outcome=cancelled)
    chosen = named.get(str(asking.result()))
    # A silence must not become a standing rule, as `reject_always` would.
    option = chosen or next((each for each in ordered if each.kind == "reject_once"), None)
    return RequestPermissionResponse(
        outcome=AllowedOutcome(outcome="selected", option_id=option.option_id)
        if option
        else cancelled,
        field_meta=None if chosen else {"unanswered": True},
    )


def _asked(person: Person, question: str, options: list[str]) -> "asyncio.Future[object]":
    """On a daemon thread, since a question that is never answered must not delay the exit."""
    answer: Future[object] = Future()
    answer.set_running_or_notify_cancel()

    def ask() -> None:
        chosen = None
        with suppress(Exception):  # Whatever keeps the person from answering is a refusal.
            chosen = person.ask(question, options)
        answer.set_result(chosen)

    threading.Thread(target=ask, daemon=True).start()
    return asyncio.wrap_future(answer)


class AgentProcess:
    def __init__(self, process: Process, on_frame: Callable[[bool, Fields], None]) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._on_frame = on_frame
        self._frames: deque[Fields] = deque()
        self._said = b""
        self._listening = asyncio.create_task(self._listen(process.stderr))

    async def send(self, message: Fields) -> None:
        self._on_frame(False, message)
        self._input.write(orjson.dumps(message) + b"\n")
        await self._input.drain()

    async def receive(self) -> Fields | None:
        while True:
            while self._frames:
                self._on_frame(True, frame := self._frames.popleft())
                # The recorder reads updates; the SDK would refuse kinds newer than itself.
                if "id" in frame:
                    return frame
            line = await self._output.readline()
            if not line:
                return None
            self._frames.extend(frames_in(line))
            if not self._frames:
                self._remember(line)

    async def close(self) -> None:
        # Not `close`, which would first wait for a hung agent to read what is left.
        if not self._input.is_closing():
            self._input.transport.abort()

    async def ended(self) -> None:
        with suppress(TimeoutError):  # A process that got away may hold its pipes.
            await asyncio.wait_for(self._process.wait(), 5)

    @property
    def exit_status(self) -> int | None:
        return self._process.returncode

    @property
    def last_output(self) -> str:
        """The end of what it printed outside the protocol, without stack frames."""
        lines = self._said.decode(errors="replace").splitlines()[len(self._said) == 4000 :]
        told = [line.strip() for line in lines if line.strip() and not line.startswith("    at ")]
        return " ".join(told[-4:])

    async def _listen(self, stderr: asyncio.StreamReader) -> None:
        while data := await stderr.read(65536):
            self._remember(data)

    def _remember(self, data: bytes) -> None:
        self._said = (self._said + data)[-4000:]


@asynccontextmanager
async def started(
    command: list[str], folder: Path, on_frame: Callable[[bool, Fields], None]
) -> AsyncIterator[AgentProcess]:
    """On leaving, the agent and everything that it started have ended."""
    process = await asyncio.create_subprocess_exec(
        *python_command(f"{__package__}.guard", *command),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        cwd=folder,
        limit=_NO_LINE_LIMIT,
        start_new_session=True,  # Ctrl-C is to reach it only as a cancellation.
    )
    agent = AgentProcess(process, on_frame)
    try:
        yield agent
    finally:
        await agent.close()
        await agent.ended()


class AgentClient:
    _process: AgentProcess
    _agent: ClientSideConnection

    def __init__(self, caller: Caller, program: Program, timeout: float) -> None:
        self._caller, self._program, self._timeout = caller, program, timeout
        self._project = caller.log.project
        self.turns: list[LiveTurn] = []
        """The one that was asked for, then those of its subagents."""
        self._recorder = Recorder(program.name, str(self._project.root), self._report)
        self._asking = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._active = asyncio.Event()
        self._out_of_quota = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with started(self._program.command, self._project.root, self._on_frame) as process:
            self._process = process
            self._agent = ClientSideConnection(cast(acp.Client, self), process)
            try:
                yield
            finally:
                await self._agent.close()

    async def open_session(self, earlier: str | None) -> str:
        """The agent's id for it, which is `earlier` if the agent could take that one up again."""
        return await self._request(self._open(earlier), min(self._timeout, _START_SECONDS))

    async def prompt(self, session: str, texts: list[str]) -> None:
        blocks: list[Any] = [TextContentBlock(type="text", text=text) for text in texts]
        answer = asyncio.ensure_future(self._agent.prompt(session_id=session, prompt=blocks))
        try:
            await self._request(asyncio.shield(answer), self._timeout)
        finally:
            self._stopping.set()
            with suppress(Exception):  # Its own way of stopping also stops its commands.
                async with asyncio.timeout(_CANCEL_SECONDS):
                    if not answer.done():
                        await self._agent.cancel(session_id=session)
                    await answer
            answer.cancel()
            self._recorder.close(clock.now())

    async def request_permission(
        self, session_id: str, tool_call: ToolCallUpdate, options: list[PermissionOption], **_: Any
    ) -> RequestPermissionResponse:
        call = ToolCall(tool_call.tool_call_id, 0)
        call.update(tool_call.model_dump(by_alias=True))
        for known in (turn.calls[call.id] for turn in self.turns if call.id in turn.calls):
            call.propose(known.fields)
        question = _question_about(call, self._program.name, self._project)
        options = [_named_for_turn(each, self._recorder.runtime) for each in options]
        try:
            async with self._asking:
                frontend = self._caller.frontend
                return await decide(frontend, question, options, self._stopping)
        finally:
            self._active.set()

    async def _open(self, earlier: str | None) -> str:
        about = Implementation(name="apx-ls", version=__version__)
        hello = await self._agent.initialize(protocol_version=1, client_info=about)
        if hello.protocol_version != 1:
            raise ApxError(f"{self._program.name} does not speak version 1 of ACP, as apx-ls does.")
        able, folder = hello.agent_capabilities, str(self._project.root)
        if earlier and able and able.load_session:
            with suppress(acp.RequestError):  # It may have dropped the session since.
                await self._agent.load_session(cwd=folder, session_id=earlier, mcp_servers=[])
                return earlier
        return (await self._agent.new_session(cwd=folder, mcp_servers=[])).session_id

    async def _request(self, request: Awaitable[T], silence: float) -> T:
        """Its answer, or an ApxError that says what became of the agent."""
        answer = asyncio.ensure_future(request)
        try:
            async with silence_limit(silence, lambda: self._silent(silence)) as extend:
                # The end of its output is no sign: a command that it started may hold that open.
                while not answer.done() and self._process.exit_status is None:
                    await asyncio.wait([answer], timeout=0.05)
                    if self._active.is_set() or self._asking.locked():
                        self._active.clear()
                        extend(silence)
                await asyncio.wait([answer], timeout=0.5)
            if answer.done():
                return answer.result()
        except acp.RequestError as error:
            said = describe_error(error.to_error_obj())
            raise ApxError(failures.failure(self._program.name, said, error.code)) from None
        except ValueError:
            raise ApxError(f"{self._program.name} gave an answer that is not ACP.") from None
        except ConnectionError:
            await self._process.ended()
        finally:
            answer.cancel()
        status = self._process.exit_status
        ended = "closed its output" if status is None else f"exited with status {status}"
        raise ApxError(f"{self._program.name} {ended} before it answered.{self._hint()}")

    def _silent(self, seconds: float) -> str:
        if self._out_of_quota or failures.is_retrying_for_quota(self._process.last_output):
            return failures.out_of_quota(self._program.name)
        said = f"Timed out: {self._program.name} sent nothing for {seconds:g} s, and was stopped."
        if seconds == self._timeout:
            said += f" If it needs longer, raise timeout_seconds under [run] in {settings_file()}."
        return said + self._hint()

    def _hint(self) -> str:
        words = self._process.last_output
        return f" It last printed: {words}" if words else " Check that it works in a terminal."

    def _on_frame(self, from_agent: bool, frame: Fields) -> None:
        self._active.set()
        with suppress(ValueError, TypeError):  # One malformed update does not end the turn.
            self._recorder.take(from_agent, frame, clock.now())
        if self.turns:  # Before that, it is replaying the past.
            self._report_progress(at(frame, "params", "update"))

    def _report_progress(self, update: Any) -> None:
        kind, progress = text_at(update, "sessionUpdate"), self._caller.frontend.progress
        notice = text_at(update, "content", "text") if kind == "agent_thought_chunk" else ""
        if notice.startswith("[Retry ") and failures.is_retrying_for_quota(notice):  # Gemini CLI.
            self._out_of_quota = True
            progress(f"{self._program.name} has met a rate limit or a quota, and is trying again")
        elif kind in ("agent_message_chunk", "tool_call"):
            self._out_of_quota = False
        if kind == "tool_call" and (title := one_line(text_at(update, "title"))):
            progress(title)

    def _report(self, turn: LiveTurn) -> None:
        if turn not in self.turns:
            self.turns.append(turn)
