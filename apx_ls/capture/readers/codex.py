"""Codex's rollouts, in the current format of items and the earlier one of plain events."""

import re
from pathlib import Path
from typing import Any

from apx_ls.capture.readers.draft import Draft, is_settled, settle
from apx_ls.capture.readers.source import NotUnderstood, home
from apx_ls.capture.readers.tools import command_line, exit_codes
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.readers.values import (
    Fields,
    at,
    decoded,
    objects_at,
    text_at,
    time_of,
    words_in,
)

_BOOKKEEPING = ("compacted", "world_state", "token_usage_record", "inter_agent_communication")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_REQUEST = "## My request for Codex:"
_TIME_IN_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_FAILURE = ("apply_patch verification failed", "failed to ", "unsupported call", "aborted by user")
_STATUSES: dict[str, Any] = {"failed": "failed", "declined": "denied"}


class Codex(Transcript):
    runtime = "codex"
    patterns = ("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*")

    @staticmethod
    def homes() -> list[Path]:
        return [home("CODEX_HOME", ".codex")]

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "payload", "cwd")

    def remote(self) -> str:
        with self._open() as file:
            return text_at(next(self._records(file), {}), "payload", "git", "repository_url")

    def reset(self) -> None:
        self._about: Fields = {}
        self._context: Fields = {}
        self._session = self._turn = ""
        self._began = self._prompts = 0

    def take(self, record: Fields) -> None:
        kind, time = record.get("type"), time_of(record.get("timestamp"))
        payload = record.get("payload")
        if kind in _BOOKKEEPING:
            return
        if kind not in ("session_meta", "turn_context", "event_msg", "response_item"):
            raise NotUnderstood.kind(kind)
        if not isinstance(payload, dict):
            raise NotUnderstood("a record without a payload")
        if kind == "session_meta":
            if not self._about:  # A fork goes on with a copy of its parent's.
                self._about, self._session, self._began = payload, text_at(payload, "id"), time
        elif kind == "turn_context":
            self._context = payload
        elif kind == "event_msg":
            self._event(payload, time)
        elif draft := self.latest(self._session):
            self._tool(draft, payload, time)

    def _event(self, event: Fields, time: int) -> None:
        item = event["item"] if event.get("type") == "item_completed" else event
        kind = item.get("type")
        if kind in ("task_started", "turn_started"):
            self._turn, self._prompts = text_at(item, "turn_id"), 0
        elif kind in ("UserMessage", "user_message"):
            self._prompt(words_in(item.get("content") or item.get("message")), time)
        elif not (draft := self.latest(self._session)):
            return
        elif kind in ("AgentMessage", "agent_message", "Plan"):
            draft.touch(time)
            draft.model = text_at(self._context, "model") or None
            draft.go_on()
            draft.say(words_in(item.get("content") or item.get("message") or item.get("text"), ""))
            if item.get("phase") == "commentary":
                draft.go_on()
        elif kind in ("CommandExecution", "FileChange"):
            self._executed(draft, item)
        elif kind == "token_count":
            used, total = (
                at(item, "info", "last_token_usage"),
                at(item, "info", "total_token_usage"),
            )
            draft.count(str(total), [at(used, "input_tokens")], [at(used, "output_tokens")])
        elif kind in ("task_complete", "turn_complete", "turn_aborted") and not draft.status:
            draft.touch(time)
            if not draft.has_answer and not draft.steps:
                draft.say(text_at(item, "last_agent_message"))
            if error := text_at(item, "error", "message"):
                draft.end("failed", error)
            else:
                draft.end("cancelled" if kind == "turn_aborted" else "ok")

    def _prompt(self, text: str, time: int) -> None:
        role = at(self._about, "source", "subagent")
        spawn = at(role, "thread_spawn")
        if self._is_copied(time) or (role and not spawn and role != "review"):
            return  # Other roles are Codex's own chores, such as judging a permission request.
        if text.lstrip().startswith("# "):  # The editor extension puts open files first.
            text = text.partition(_REQUEST)[2] or text
        parent = text_at(self._about, "parent_thread_id") or text_at(spawn, "parent_thread_id")
        self._prompts += 1
        draft = Draft(
            key=f"{self._turn}:{self._prompts}" if self._turn else f"{self._session}:{time}",
            prompt=text.strip() or "[image]",
            time=time,
            session=self._session,
            parent=parent or None,
            agent=text_at(spawn, "agent_role") or text_at(spawn, "agent_nickname"),
            folder=text_at(self._context, "cwd"),
            model=text_at(self._context, "model") or None,
            marks_end=bool(self._turn),
        )
        self.begin(draft, steered=bool(self._turn) and self._prompts > 1)

    def _is_copied(self, time: int) -> bool:
        """A fork starts with its parent's turns, under new stamps. Their ids tell their age."""
        if not self._about.get("forked_from_id"):
            return False
        turn, session = _TIME_IN_ID.match(self._turn), _TIME_IN_ID.match(self._session)
        return turn.groups() < session.groups() if turn and session else time < self._began + 1000

    def _tool(self, draft: Draft, item: Fields, time: int) -> None:
        kind, call_id = text_at(item, "type"), text_at(item, "call_id")
        if kind in _CALLS:
            args = decoded(item.get("arguments") or item.get("input") or item.get("action"))
            step = draft.call(call_id, text_at(item, "name") or kind.removesuffix("_call"), args)
            if kind == "web_search_call":
                settle(step, None)
        elif kind.endswith("_call_output") and (called := self.step(self._session, call_id)):
            if not is_settled(called):
                _settle(called, item.get("output"))
        else:
            return
        draft.touch(time)

    def _executed(self, draft: Draft, item: Fields) -> None:
        """The real outcome. A call's own output may say only that the process is still running."""
        call_id = text_at(item, "id")
        step = self.step(self._session, call_id)
        if step is None and "command" in item:  # Run by a script that the model wrote.
            step = draft.call(call_id, "exec_command", {"cmd": command_line(item["command"])})
        elif step is None:
            step = draft.call(call_id, "apply_patch", item.get("changes"))
            step["writes"] = [*item["changes"].keys()]
        parsed = objects_at(item, "parsed_cmd")
        step["reads"] = [
            path
            for part in parsed
            if part.get("type") == "read" and (path := text_at(part, "path"))
        ]
        output = text_at(item, "aggregated_output") or text_at(item, "stdout")
        settle(step, output, _STATUSES.get(text_at(item, "status"), "ok"), item.get("exit_code"))


def _settle(step: Fields, reported: Any) -> None:
    text = words_in(reported)
    wrapped = decoded(text)
    code = at(wrapped, "metadata", "exit_code")
    if code is not None:
        text = text_at(wrapped, "output")
    elif codes := exit_codes(text.partition("\nOutput:")[0][:300]):
        code = codes[0]
    if "rejected by user" in text[:200] and code != 0:
        settle(step, text, "denied")
    else:
        settle(step, text, "failed" if code is None and text.startswith(_FAILURE) else "ok", code)
