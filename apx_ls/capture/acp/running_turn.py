"""A turn in progress: what the agent has said and done since the prompt."""

import os
from collections import defaultdict
from functools import partial
from typing import Any

from attrs import Factory, define, evolve

from apx_ls.apc.project import Project
from apx_ls.capture.acp.provider_errors import in_words
from apx_ls.capture.acp.tool_calls import Terminal, ToolCall
from apx_ls.capture.values import Fields, at, objects_at, text_at, words_in
from apx_ls.log.turn import Status, Turn
from apx_ls.log.usage import Usage, as_fields, count_of, split, total

_CUT_SHORT = {
    "max_tokens": "the model reached its token limit",
    "max_turn_requests": "the agent reached its limit of model requests for one turn",
    "refusal": "the model refused to continue",
}
# Notices that Gemini CLI and Copilot CLI send as if the model had said them.
_FOR_THE_EDITOR = ("[MODE_UPDATE] ", "Info: Operation cancelled by user")


@define
class _Remark:
    message_id: str
    steps_before: int
    pieces: list[str] = Factory(list)


class LiveTurn:
    def __init__(self, turn: Turn, cwd: str) -> None:
        self.turn = evolve(turn, key=turn.key or os.urandom(12).hex())
        self.cwd = cwd
        self.over = False
        self.running = False
        """Whether a version 2 agent has said that it took the prompt up."""
        self.calls: dict[str, ToolCall] = {}
        self.terminals: defaultdict[str, Terminal] = defaultdict(Terminal)
        self.delegated: dict[str, LiveTurn] = {}
        """Subagents that stream inside this turn, by the call that started each."""
        self._remarks: list[_Remark] = []
        self._before_last_call = 0
        self._used = Usage()

    def update(self, update: Fields, time: int) -> None:
        parent = text_at(update, "_meta", "parentToolCallId") or text_at(
            update, "_meta", "claudeCode", "parentToolUseId"
        )
        if parent and parent not in self.delegated:
            self.delegated[parent] = LiveTurn(Turn(), self.cwd)
        (self.delegated[parent] if parent else self)._take(update, time)

    def call(self, call_id: str, time: int) -> ToolCall:
        for turn in (self, *self.delegated.values()):
            if call_id in turn.calls:
                return turn.calls[call_id]
        self._before_last_call = len(self._remarks)
        self.calls[call_id] = call = ToolCall(call_id, time)
        call.follows_cancelled = any(each.permission == "cancelled" for each in self.calls.values())
        return call

    def interrupt(self) -> None:
        for turn in (self, *self.delegated.values()):
            for call in turn.calls.values():
                call.interrupt()

    def stop(self, outcome: Any, time: int) -> None:
        """End it as a prompt's response, or an idle state, says."""
        self._count(at(outcome, "usage"), replace=True)
        for used in objects_at(outcome, "_meta", "quota", "model_usage")[:1]:
            self.turn.model = text_at(used, "model") or self.turn.model
        reason = text_at(outcome, "stopReason")
        if reason == "end_turn" and (complaint := self._take_complaint()):
            self.end("failed", time, complaint)
        elif reason in ("", "end_turn", "cancelled"):
            self.end("cancelled" if reason == "cancelled" else "ok", time)
        else:
            said = text_at(outcome, "error", "message")
            self.end("failed", time, said or _CUT_SHORT.get(reason, f"the agent stopped: {reason}"))

    def end(self, status: Status, time: int, error: str | None = None) -> None:
        self.over = True
        self.turn = evolve(self.turn, status=status, error=error, reply_time=time)

    def _said(self) -> list[tuple[_Remark, str]]:
        # Codex sends its own warnings as the only text without a message id.
        numbered = any(remark.message_id for remark in self._remarks)
        return [
            (remark, text)
            for remark in self._remarks
            if (remark.message_id or not numbered) and (text := "".join(remark.pieces).strip())
        ]

    def draft(self) -> str:
        """All that it has said so far."""
        return "\n\n".join(text for _, text in self._said())

    def as_turn(self, project: Project) -> Turn:
        if not self.over:
            return self.turn
        said = self._said()
        # The reply is the last message after the last tool call.
        reply = said.pop()[1] if said and said[-1][0].steps_before == len(self.calls) else ""
        interim, places = [text for _, text in said], [each.steps_before for each, _ in said]
        relative = partial(project.relative, cwd=os.path.realpath(self.cwd))
        trace = [call.as_step(self.terminals, relative) for call in self.calls.values()]
        return evolve(self.turn, reply=reply, interim=interim, interim_at=places, trace=trace)

    def _take(self, update: Fields, time: int) -> None:
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._count(at(update, "_meta", "usage"))
                text = words_in(update.get("content"), "")
                if text and not text.startswith(_FOR_THE_EDITOR):
                    self._remark(text_at(update, "messageId")).pieces.append(text)
            case "agent_message" if "content" in update:
                text = words_in(update.get("content"), "")
                self._remark(text_at(update, "messageId")).pieces[:] = [text]
            case "tool_call" | "tool_call_update":
                call = self.call(text_at(update, "toolCallId"), time)
                call.update(update)
                call.last_heard = time
            case "tool_call_content_chunk":
                for item in objects_at(update, "content"):
                    self.call(text_at(update, "toolCallId"), time).append(item)
            case "terminal_update" | "terminal_output_chunk":
                self.terminals[text_at(update, "terminalId")].take_update(update)

    def _take_complaint(self) -> str:
        """Copilot CLI sends a failed call to its model as one last piece of a turn that ended."""
        pieces = [each.pieces for each in self._remarks[self._before_last_call :] if each.pieces]
        if self.turn.runtime == "copilot" and pieces and pieces[-1][-1].startswith("Error: "):
            return in_words(pieces[-1].pop().removeprefix("Error: "))
        return ""

    def _remark(self, message_id: str) -> _Remark:
        for remark in self._remarks[self._before_last_call :]:
            if remark.message_id == message_id:
                return remark
        self._remarks.append(_Remark(message_id, len(self.calls)))
        return self._remarks[-1]

    def _count(self, usage: Any, replace: bool = False) -> None:
        if any(used := _usage_in(usage)):
            self._used = used if replace else total([self._used, used])
            self.turn.usage = as_fields(self._used)


def _usage_in(usage: Any) -> Usage:
    """Only the total tells whether an agent's input includes its cached tokens."""
    names = ("input", "output", "thought", "total")
    sent, received, thought, stated = (count_of(at(usage, f"{name}Tokens")) for name in names)
    read, written = at(usage, "cachedReadTokens"), at(usage, "cachedWriteTokens")
    if stated not in (0, sent + received, sent + received + thought):
        sent += count_of(read) + count_of(written)
    return split(sent, max(received, stated - sent), read, written)
