"""Codex's tool calls: what the model asked and was told, and the events that say what happened."""

import re
from collections.abc import Callable
from typing import Any

from apx_ls.capture.readers.codex_scripts import Script
from apx_ls.capture.readers.diffs import edits_of, hunk_of, hunks_in
from apx_ls.capture.readers.draft import Draft, is_settled, settle
from apx_ls.capture.readers.questions import hear_answers
from apx_ls.capture.readers.tools import command_line, exit_codes
from apx_ls.capture.readers.values import Fields, at, decoded, objects_at, text_at, words_in
from apx_ls.ledger.steps import Edit

CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_COMMANDS = ("CommandExecution", "exec_command_end")
_PATCHES = ("FileChange", "patch_apply_end")
OUTCOMES = (*_COMMANDS, *_PATCHES, "McpToolCall", "mcp_tool_call_end")
_FAILURE = (
    *("apply_patch verification failed", "failed to ", "unsupported call", "aborted by user"),
    *("exec_command failed", "write_stdin failed", "execution error"),
)
_STATUSES: dict[str, Any] = {"failed": "failed", "declined": "denied"}
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)


class Steps:
    def __init__(self, find: Callable[[str], Fields | None], commands_recorded: bool) -> None:
        self._find, self._commands_recorded = find, commands_recorded
        self._called: set[str] = set()
        self._script: Script | None = None
        self._running: dict[str, str] = {}
        """The call that started each process that outlived it."""

    @property
    def are_running(self) -> bool:
        return bool(self._running)

    def call(self, draft: Draft, item: Fields) -> None:
        call_id, kind = text_at(item, "call_id"), text_at(item, "type")
        args = decoded(item.get("arguments") or item.get("input") or item.get("action"))
        step = draft.call(call_id, text_at(item, "name") or kind.removesuffix("_call"), args)
        self._called.add(call_id)
        if kind == "web_search_call":
            settle(step, None)
        elif step["tool"] == "exec" and type(args) is str:
            self._script = Script(draft, step["id"], args)

    def output(self, draft: Draft, item: Fields, time: int) -> None:
        call_id, text = text_at(item, "call_id"), words_in(item.get("output"))
        step = self._find(call_id)
        if self._script and self._script.call_id == call_id:
            self._script.finish(text, self._commands_recorded)
        elif step and not is_settled(step):
            _settle(step, text)
            self._follow(step, text)
            if step["tool"] == "request_user_input":
                hear_answers(draft, call_id, _answers(step, decoded(text)), time)

    def outcome(self, draft: Draft, item: Fields) -> None:
        """A call's own output may say only that the process is still running."""
        kind, call_id = item["type"], text_at(item, "call_id") or text_at(item, "id")
        step = self._find(call_id)
        if step is None:
            if draft.status or call_id in self._called or item.get("source") == "user_shell":
                return  # It outlived its turn, or the person ran it.
            step = self._scripted(draft, call_id, item)
        self._running = {name: id for name, id in self._running.items() if id != call_id}
        status = _STATUSES.get(text_at(item, "status"), "ok")
        output = text_at(item, "aggregated_output") or text_at(item, "stdout")
        if kind in _COMMANDS:
            parts = [part for part in objects_at(item, "parsed_cmd") if part.get("type") == "read"]
            step["reads"] = [path for part in parts if (path := text_at(part, "path"))]
        elif kind in _PATCHES:
            _changed(step, item["changes"])
            output = output or text_at(item, "stderr")
            status = "failed" if status == "ok" and item.get("success") is False else status
        else:
            result = at(item, "result", "Ok") or item.get("result")
            error = text_at(result, "Err") or text_at(item, "error", "message")
            output = error or words_in(at(result, "content"))
            status = "failed" if error or at(result, "isError") else status
        settle(step, output, status, item.get("exit_code"))

    def _scripted(self, draft: Draft, call_id: str, item: Fields) -> Fields:
        if item["type"] in _COMMANDS:
            step = draft.call(call_id, "exec_command", {"cmd": command_line(item["command"])})
        elif item["type"] in _PATCHES:
            step = draft.call(call_id, "apply_patch", {"files": [*item["changes"]]})
        else:
            used = item.get("invocation") or item
            tool = f"mcp__{text_at(used, 'server')}__{text_at(used, 'tool')}"
            step = draft.call(call_id, tool, at(used, "arguments"))
        if self._script:
            self._script.made(step)
        return step

    def _follow(self, step: Fields, text: str) -> None:
        """A slow command's end is reported to the later call that waits for it."""
        if "command" in step and (running := _RUNNING.search(text[:500])):
            self._running[running[1]] = step["id"]
        elif step["tool"] == "write_stdin" and at(step, "result", "exit_code") is not None:
            started = self._running.pop(str(at(step, "args", "session_id")), "")
            if first := self._find(started):
                _settle(first, text)


def _settle(step: Fields, text: str) -> None:
    wrapped = decoded(text)
    code = at(wrapped, "metadata", "exit_code")
    if code is not None:
        text = text_at(wrapped, "output")
    elif codes := exit_codes(text.partition("\nOutput:")[0][-300:]):
        code = codes[-1]
    if "rejected by user" in text[:200] and code != 0:
        settle(step, text, "denied")
    else:
        settle(step, text, "failed" if code is None and text.startswith(_FAILURE) else "ok", code)


def _changed(step: Fields, changes: Fields) -> None:
    writes, edits, hunks = [], [], []
    for path, change in changes.items():
        moved, kind = text_at(change, "move_path"), at(change, "type")
        writes += [path, moved] if moved else [path]
        content = text_at(change, "content")
        if kind == "add":
            edits.append(Edit(path=path, old="", new=content, kind="create"))
        elif kind == "delete":
            edits.append(Edit(path=path, old=content, new="", kind="delete"))
        else:
            found = hunks_in(moved or path, text_at(change, "unified_diff"))
            edits += edits_of(found)
            hunks += found
    if writes:
        step["writes"], step["edits"] = writes, edits
    if hunks:
        step["hunks"] = hunks + [hunk_of(edit) for edit in edits if "kind" in edit]


def _answers(step: Fields, reply: Any) -> list[tuple[str, list[str]]]:
    return [
        (text_at(question, "question"), [str(each).removeprefix("user_note: ") for each in given])
        for question in objects_at(step, "args", "questions")
        if (given := at(reply, "answers", text_at(question, "id"), "answers"))
    ]
