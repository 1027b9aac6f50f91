"""Both directions of one ACP connection, version 1 or 2, as turns.

A session belongs to the project of its working folder. A prompt is logged when it is sent, with
attachments only named. The reply is the last message after the last tool call, and earlier ones are
its remarks. An error, a refusal, a token limit or an agent that ends mid-turn fails the turn. A
step that is stopped with its turn has failed, and the agent's file never undoes that or a denial.
Subagents are seen for Codex, OpenCode and Qwen Code; their steps only for Qwen Code, and Codex on
version 2.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

from attrs import Factory, define

from apx_ls.capture.acp.provider_errors import in_words
from apx_ls.capture.acp.running_turn import LiveTurn
from apx_ls.capture.acp.subagents import subagent_turn
from apx_ls.capture.acp.tool_calls import ToolCall
from apx_ls.capture.registry import runtime_named
from apx_ls.capture.values import Fields, at, objects_at, text_at
from apx_ls.log.turn import Turn

_CREATING = ("session/new", "session/fork")
_REOPENING = ("session/load", "session/resume")


@define
class _Session:
    cwd: str
    model: str = ""
    waiting: list[LiveTurn] = Factory(list)
    replaying: bool = False
    cancelling: bool = False
    parent: str = ""


class Recorder:
    """Calls `report` with each turn when its prompt is sent, and again when it is over."""

    def __init__(self, runtime: str, cwd: str, report: Callable[[LiveTurn], None]) -> None:
        self.runtime = runtime
        """Until the agent names itself."""
        self.client = ""
        self._cwd = cwd
        self._report = report
        self._version = 1
        self._time = 0
        self._sessions: dict[str, _Session] = {}
        self._awaited: dict[tuple[bool, str], Callable[[Fields], None]] = {}

    def take(self, from_agent: bool, frame: Fields, time: int) -> None:
        self._time = max(time, self._time)
        method, params = frame.get("method"), frame.get("params")
        if method is None:
            if on_answer := self._awaited.pop((not from_agent, repr(frame.get("id"))), None):
                on_answer(frame)
        elif isinstance(params, dict):
            on_answer = (self._from_agent if from_agent else self._from_editor)(method, params)
            if on_answer and "id" in frame:
                self._awaited[from_agent, repr(frame["id"])] = on_answer

    def close(self, time: int) -> None:
        """The connection is gone, so no open turn will be answered."""
        self._time = max(time, self._time)
        for session in self._sessions.values():
            for live in list(session.waiting):
                self._fail(session, live, "the agent stopped before it finished")

    def _from_editor(self, method: str, params: Fields) -> Callable[[Fields], None] | None:
        name = text_at(params, "sessionId")
        if method == "initialize":
            self.client = text_at(params, "clientInfo", "name")
            return self._initialized
        if method in _CREATING + _REOPENING:
            session = _Session(self._cwd) if method in _CREATING else self._session(name)
            session.cwd, session.replaying = text_at(params, "cwd") or session.cwd, True
            return partial(self._opened, session)
        if method == "session/prompt":
            return self._prompted(name, objects_at(params, "prompt"))
        if method == "session/cancel":
            self._session(name).cancelling = True
            for live in self._session(name).waiting:
                live.interrupt()
        elif method == "session/set_model":
            self._session(name).model = text_at(params, "modelId")
        elif method == "session/set_config_option":
            return partial(self._opened, self._session(name))
        return None

    def _from_agent(self, method: str, params: Fields) -> Callable[[Fields], None] | None:
        name = text_at(params, "sessionId")
        session = self._session(name)
        # Version 1 answers queued prompts in order; in version 2 a later one steers the work.
        waiting = [] if session.replaying else session.waiting
        live = waiting[-1 if self._version > 1 else 0] if waiting else None
        if method == "session/update":
            for update in objects_at(params, "update"):
                session.model = _model_in(update) or session.model
                if live:
                    self._update(name, live, update)
        elif live and method == "session/request_permission":
            call = _call_in_question(live, params, self._time)
            return partial(_decided, call, objects_at(params, "options"))
        elif live and method in ("terminal/output", "terminal/wait_for_exit"):
            terminal = live.terminals[text_at(params, "terminalId")]
            return lambda answer: terminal.take_answer(answer.get("result"))
        return None

    def _initialized(self, answer: Fields) -> None:
        result = answer.get("result")
        self._version = 1 if at(result, "protocolVersion") in (None, 0, 1) else 2
        name = text_at(result, "agentInfo", "name") or text_at(result, "info", "name")
        self.runtime = runtime_named(name) or self.runtime

    def _opened(self, session: _Session, answer: Fields) -> None:
        session.replaying = False
        session.model = _model_in(answer.get("result")) or session.model
        if name := text_at(answer, "result", "sessionId"):
            # One that is known already may have turns open.
            known = self._sessions.setdefault(name, session)
            known.cwd, known.model = session.cwd, session.model or known.model

    def _prompted(self, name: str, blocks: list[Fields]) -> Callable[[Fields], None]:
        session = self._session(name)
        session.cancelling = session.replaying = False
        turn = Turn(prompt=_words_of(blocks), runtime=self.runtime, session=name, time=self._time)
        live = self._begin(session, turn)

        def answered(answer: Fields) -> None:
            if live.over:
                return
            if "error" in answer:
                self._fail(session, live, describe_error(answer["error"]))
            elif self._version == 1 or at(answer, "result", "stopReason"):
                self._stop(session, live, answer.get("result"))

        return answered

    def _update(self, name: str, live: LiveTurn, update: Fields) -> None:
        session, kind = self._sessions[name], update.get("sessionUpdate")
        if kind == "subagent_update":
            self._session(text_at(update, "sessionId")).parent = name
        elif kind == "session_message":
            recipient = self._session(text_at(update, "recipientSessionId"))
            if recipient.parent == name and (turn := subagent_turn(live, update, self._time)):
                recipient.cwd = session.cwd
                self._begin(recipient, turn)
        elif kind != "state_update":
            live.update(update, self._time)
        elif update.get("state") != "idle":
            for waiting in session.waiting:
                waiting.running = True
        else:
            # An idle state with no reason may still be about the time before the prompt.
            for done in [w for w in session.waiting if w.running or update.get("stopReason")]:
                self._stop(session, done, update if done is live else {})

    def _begin(self, session: _Session, turn: Turn) -> LiveTurn:
        session.waiting.append(live := LiveTurn(turn, session.cwd))
        self._tell(live)
        return live

    def _stop(self, session: _Session, live: LiveTurn, outcome: Any) -> None:
        live.stop(outcome, self._time)
        self._finish(session, live)

    def _fail(self, session: _Session, live: LiveTurn, reason: str) -> None:
        # Some agents answer a cancellation with an error, or are killed straight after it.
        if session.cancelling:
            live.end("cancelled", self._time)
        else:
            live.end("failed", self._time, reason)
        self._finish(session, live)

    def _finish(self, session: _Session, live: LiveTurn) -> None:
        session.waiting.remove(live)
        live.turn.model = live.turn.model or session.model or None
        self._tell(live)

    def _tell(self, live: LiveTurn) -> None:
        self._time += 1  # The log is ordered by time, and an answer can come within a millisecond.
        self._report(live)

    def _session(self, name: str) -> _Session:
        return self._sessions.setdefault(name, _Session(self._cwd))


def describe_error(error: Any) -> str:
    """A JSON-RPC error in words. Agents put the real cause under "Internal error"."""
    data = at(error, "data")
    detail = text_at(data) or text_at(data, "details") or text_at(data, "message")
    said = ": ".join(filter(None, map(in_words, (text_at(error, "message"), detail))))
    return said or "unknown error"


def _model_in(value: Any) -> str:
    options = objects_at(value, "configOptions")
    chosen = [text_at(each, "currentValue") for each in options if each.get("category") == "model"]
    return chosen[0] if chosen else text_at(value, "models", "currentModelId")


def _call_in_question(live: LiveTurn, params: Fields, time: int) -> ToolCall:
    subject = params.get("subject")
    fields = at(params, "toolCall") or at(subject, "toolCall")
    if not isinstance(fields, dict):  # Version 2 can ask about a command, or about no call at all.
        fields = {"toolCallId": at(subject, "toolCallId"), "title": params.get("title")}
        if command := text_at(subject, "command"):
            fields |= {"kind": "execute", "rawInput": {"command": command}}
        if not fields["toolCallId"]:
            fields |= {"toolCallId": f"permission-{len(live.calls) + 1}", "status": "completed"}
    call = live.call(text_at(fields, "toolCallId"), time)
    call.propose(fields)
    return call


def _decided(call: ToolCall, options: list[Fields], answer: Fields) -> None:
    kinds = {text_at(option, "optionId"): text_at(option, "kind") for option in options}
    chosen = kinds.get(text_at(answer, "result", "outcome", "optionId"))
    unanswered = at(answer, "result", "_meta", "unanswered")
    call.permission = "unanswered" if unanswered else chosen or "cancelled"


def _words_of(blocks: list[Fields]) -> str:
    """An attachment is named, since its content is not speech."""
    words = ""
    for piece in filter(None, map(_piece, blocks)):
        touching = words[-1:].strip() and piece[0].strip() and piece[0] not in ".,;:?!"
        words += f" {piece}" if touching else piece
    return words


def _piece(block: Fields) -> str:
    if block.get("type") == "text":
        return text_at(block, "text")
    address = text_at(block, "resource", "uri") or text_at(block, "uri")
    name = text_at(block, "name") or unquote(address.rpartition("/")[2])
    if name and not address.startswith("data:"):
        return f"@{name}"
    return f"[{text_at(block, 'type')}]"
