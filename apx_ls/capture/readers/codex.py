"""Codex's rollouts, in the current format of items and the earlier ones of plain events."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from attrs import Factory, define

from apx_ls import jsontext
from apx_ls.capture.last_capture import signature
from apx_ls.capture.readers.draft import Draft, is_settled, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import (
    command_line,
    exit_codes,
    hear_answers,
    hunk_of,
)
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import (
    Fields,
    at,
    decoded,
    frames_in,
    objects_at,
    text_at,
    time_of,
    words_in,
)
from apx_ls.log.steps import Edit
from apx_ls.steps.patches import edits_of, hunks_in

_TIME_IN_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_BURST = 1000
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`""", re.DOTALL)
_COMMAND = re.compile(rf"""\bcmd["']?\s*:\s*({_STRING.pattern})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_EXIT = re.compile(r'"exit_code":\s*(-?\d{1,10})')
_REJECTED_PATCH = "apply_patch verification failed"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_COMMANDS = ("CommandExecution", "exec_command_end")
_PATCHES = ("FileChange", "patch_apply_end")
_OUTCOMES = (*_COMMANDS, *_PATCHES, "McpToolCall", "mcp_tool_call_end")
_FAILURE = (
    *("apply_patch verification failed", "failed to ", "unsupported call", "aborted by user"),
    *("exec_command failed", "write_stdin failed", "execution error"),
)
_STATUSES: dict[str, Any] = {"failed": "failed", "declined": "denied"}
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_CONTEXT_FIRST = ("# ", "<in-app-browser-context")
_WRAPPED = re.compile(r"<(\w[\w -]*?)(?: \w+=[^>]*)?>.*</\1>|</?image\b[^>]*>", re.DOTALL)
_INJECTED = ("# AGENTS.md instructions", "Warning: ", "Another language model started")
_REPLIES = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)
_CIPHERTEXT = re.compile(r"gAAAA[\w=-]+")
_BOOKKEEPING = ("compacted", "world_state", "inter_agent_communication_metadata")
_RECORDS = (
    *("session_meta", "turn_context", "event_msg", "response_item"),
    *("token_usage_record", "inter_agent_communication"),
)
_KEPT = ("_turn", "_branch", "_total", "_has_usage_records", "version")
_ENDS = ("task_complete", "turn_complete", "turn_aborted")


class Codex(Transcript):
    runtime = "codex"
    patterns = ("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*")

    @staticmethod
    def homes() -> list[Path]:
        return [home("CODEX_HOME", ".codex")]

    @property
    def _home(self) -> Path:
        above = Path(self.path).parents
        return next((up.parent for up in above if up.name.endswith("sessions")), above[0])

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "payload", "cwd")

    def remote(self) -> str:
        with self._open() as file:
            return text_at(next(self._records(file), {}), "payload", "git", "repository_url")

    def reset(self) -> None:
        self._context: Fields = {}
        self._turn = self._branch = self._title = ""
        self._prompts = 0
        self._total = ""
        self._awaited = False
        """Whether a turn has started that has no draft yet."""
        self._has_events = self._has_usage_records = False
        self._unannounced: list[tuple[str, int]] = []
        """Prompts seen only as the model got them. Most files repeat them as events."""
        self._open_session({}, 0)

    def take(self, record: Fields) -> None:
        kind, time = record.get("type"), time_of(record.get("timestamp"))
        payload = record.get("payload")
        if kind in _BOOKKEEPING:
            return
        if kind not in _RECORDS:
            raise NotUnderstood.kind(kind)
        if not isinstance(payload, dict):
            raise NotUnderstood("a record without a payload")
        if kind == "session_meta" and not self._about:
            self._open_session(payload, time)
        if kind == "turn_context":
            self._context = payload
        if self._copies.include(record, payload, time) and payload is not self._about:
            self._total = _total_in(payload) or self._total
        elif self._is_chore:
            return
        elif kind == "session_meta":
            self._branch = text_at(payload, "git", "branch") or self._branch
            self.version = text_at(payload, "cli_version")
        elif kind == "event_msg":
            self._event(payload, time)
        elif kind == "token_usage_record":
            self._has_usage_records = True
            self._count(payload.get("response_id") or time, payload.get("usage"), payload)
        elif kind == "inter_agent_communication" or payload.get("type") == "agent_message":
            if self._parent and self._awaited:
                self._has_events, self._unannounced = True, []
                self._begin(_task_in(payload), time)
        elif kind == "response_item":
            self._item(payload, time)

    def caught_up(self) -> None:
        index = self._home / "session_index.jsonl"
        with suppress(OSError):
            title = _names(index, signature(str(index))).get(self._session)
            if title and (draft := self.latest(self._session)):
                draft.title = title

    def recall(self, state: Fields) -> None:
        self._open_session(state["about"], 0)
        vars(self).update(state["kept"], _awaited=True)

    def _open_session(self, about: Fields, time: int) -> None:
        self._about, self._session = about, text_at(about, "id")
        self._copies = _Copies(about, time)
        itemised = about.get("history_mode") == "paginated"
        self._steps = _Steps(partial(self.step, self._session), commands_recorded=itemised)
        role = at(about, "source", "subagent")
        spawn = at(role, "thread_spawn")
        # Other roles are Codex's own, such as judging a permission request.
        self._is_chore = bool(role and not spawn and role != "review")
        self._parent = text_at(about, "parent_thread_id") or text_at(spawn, "parent_thread_id")
        self._role = text_at(spawn, "agent_role") or text_at(spawn, "agent_nickname")

    def _event(self, event: Fields, time: int) -> None:
        item = event["item"] if event.get("type") == "item_completed" else event
        kind = item.get("type")
        said = item.get("content") or item.get("message") or item.get("text")
        if kind in ("task_started", "turn_started"):
            self._turn, self._prompts, self._awaited = text_at(item, "turn_id"), 0, True
        elif kind in ("UserMessage", "user_message"):
            self._has_events, self._unannounced = True, []
            self._mark_place(time)
            self._begin(_prompt_in(words_in(said)) or "[image]", time)
        elif kind in ("AgentMessage", "agent_message", "Plan"):
            self._say(self._working(time), words_in(said, ""), item)
        elif kind in _OUTCOMES and (draft := self.latest(self._session)):
            self._steps.outcome(draft, item)
        elif kind == "token_count":
            # A retried request repeats the last count, also in the next turn.
            total = _total_in(item)
            if total and total != self._total and not self._has_usage_records:
                self._count(total, at(item, "info", "last_token_usage"), {})
            self._total = total or self._total
        elif kind == "thread_name_updated":
            if draft := self.latest(self._session):
                draft.title = text_at(item, "thread_name")
            else:
                self._title = text_at(item, "thread_name")
        elif kind == "thread_goal_updated" and not self.latest(self._session):
            self._title = self._title or text_at(item, "goal", "objective")
        elif kind == "thread_rolled_back":
            self.tree.rewind_by(item["num_turns"])
        elif kind in _ENDS:
            self._end(item, time)

    def _item(self, item: Fields, time: int) -> None:
        kind, role = text_at(item, "type"), item.get("role")
        if kind in _CALLS:
            self._steps.call(self._working(time), item)
        elif kind.endswith("_call_output") and (draft := self.latest(self._session)):
            if not draft.status:
                draft.touch(time)
            self._steps.output(draft, item, time)
        elif kind != "message" or self._has_events:
            return
        elif role == "user" and (typed := _typed_among(item.get("content"))):
            self._unannounced.append((_prompt_in(typed), time))
        elif role == "assistant" and (self._unannounced or self._prompts):
            self._say(self._working(time), words_in(item.get("content"), ""), item)

    def _mark_place(self, time: int) -> None:
        if self._awaited and not (self._steps.are_running or self._parent or self._title):
            about = {name: text_at(self._about, name) for name in ("id", "history_mode")}
            kept = {name: getattr(self, name) for name in _KEPT}
            kept["_context"] = {name: text_at(self._context, name) for name in ("cwd", "model")}
            opening = Draft(key="", prompt=None, time=time, session=self._session)
            self.mark_place(opening, {"about": about, "kept": kept})

    def _begin(self, prompt: str | None, time: int) -> Draft:
        steered = bool(self._turn) and not self._awaited
        self._prompts, self._awaited = self._prompts + (prompt is not None), False
        draft = Draft(
            key=f"{self._turn}:{self._prompts}" if self._turn else f"{self._session}:{time}",
            prompt=prompt,
            time=time,
            session=self._session,
            parent=self._parent or None,
            agent=self._role,
            folder=text_at(self._context, "cwd"),
            model=text_at(self._context, "model") or None,
            branch=self._branch,
            title=self._title,
            marks_end=bool(self._turn),
        )
        self._said = self._title = ""
        return self.begin(draft, steered)

    def _working(self, time: int) -> Draft:
        """The turn that the agent is at. One that a goal or a subagent set off has no prompt."""
        waiting, self._unannounced = self._unannounced, []
        for prompt, asked_at in waiting:
            self._begin(prompt, asked_at)
        draft = None if self._awaited else self.latest(self._session)
        draft = draft or self._begin(None, time)
        draft.touch(time)
        draft.model = text_at(self._context, "model") or None
        return draft

    def _say(self, draft: Draft, text: str, item: Fields) -> None:
        if text != self._said or self._has_events:
            draft.go_on()
            draft.say(text)
            if item.get("phase") == "commentary":
                draft.go_on()
        self._said = text

    def _count(self, response: object, used: object, record: Fields) -> None:
        if draft := self.latest(self._session):
            draft.model = text_at(record, "model") or draft.model
            draft.count(
                str(response),
                [at(used, "input_tokens")],
                [at(used, "output_tokens")],
                cached=at(used, "cached_input_tokens"),
                cache_write=at(used, "cache_write_input_tokens"),
            )

    def _end(self, item: Fields, time: int) -> None:
        error, last_words = text_at(item, "error", "message"), text_at(item, "last_agent_message")
        if self._awaited and not (self._unannounced or error or last_words):
            return  # Housekeeping, such as a compaction or a command that the person ran.
        draft = self.latest(self._session)
        if self._awaited or self._unannounced or (draft and not draft.status):
            draft = self._working(time)
            if not draft.has_answer and not draft.steps:
                draft.say(last_words)
            if error:
                draft.end("failed", error)
            else:
                draft.end("cancelled" if item["type"] == "turn_aborted" else "ok")


def _total_in(event: Fields) -> str:
    return str(at(event, "info", "total_token_usage") or "")


def _task_in(message: Fields) -> str:
    """What one agent sent another. OpenAI's models encrypt it, and then only its name is left."""
    plain = words_in(message.get("content"))
    parts = [message, *objects_at(message, "content")]
    sealed = "".join(text_at(part, "encrypted_content") for part in parts)
    task = plain.partition("Payload:\n")[2] if plain.startswith("Message Type:") else plain
    task += "" if _CIPHERTEXT.fullmatch(sealed) else sealed
    return task.strip() or f"[encrypted task {text_at(message, 'recipient')}]"


@lru_cache(maxsize=1)
def _names(index: Path, _signature: str) -> dict[str, str]:
    """The conversations' names, which Codex keeps outside their rollouts."""
    rows = (row for line in index.read_bytes().splitlines() for row in frames_in(line))
    return {text_at(row, "id"): text_at(row, "thread_name") for row in rows}


@define
class _Copies:
    """Copies get new stamps, so their age has to be told from what is inside them."""

    about: Fields
    began: int
    _copying: bool = False
    _in_turns: bool = False
    _last_time: int = 0

    def __attrs_post_init__(self) -> None:
        self._copying, self._last_time = bool(self.about.get("forked_from_id")), self.began

    def include(self, record: Fields, payload: Fields, time: int) -> bool:
        """To be asked of every record after the first, in order."""
        own_from, ordinal = self.about.get("subagent_history_start_ordinal"), record.get("ordinal")
        if type(own_from) is int and type(ordinal) is int:
            return ordinal < own_from
        paused, self._last_time = time - self._last_time >= _BURST, time
        if record.get("type") == "session_meta":
            self._copying |= payload.get("id") != self.about.get("id")
        elif self._copying and payload.get("type") in ("task_started", "turn_started"):
            older = self._is_older(payload)
            self._copying, self._in_turns = not paused if older is None else older, True
        elif paused and not self._in_turns:
            self._copying = False
        return self._copying

    def _is_older(self, started: Fields) -> bool | None:
        turn = _TIME_IN_ID.match(text_at(started, "turn_id"))
        session = _TIME_IN_ID.match(text_at(self.about, "id"))
        if turn and session:
            return turn.groups() < session.groups()
        seconds = started.get("started_at")
        return seconds < self.began // 1000 if type(seconds) is int else None


class _Steps:
    def __init__(self, find: Callable[[str], Fields | None], commands_recorded: bool) -> None:
        self._find, self._commands_recorded = find, commands_recorded
        self._called: set[str] = set()
        self._script: _Script | None = None
        self._running: dict[str, str] = {}
        """The call that started each process that outlived it."""

    @property
    def are_running(self) -> bool:
        return bool(self._running)

    def call(self, draft: Draft, item: Fields) -> None:
        call_id, kind = text_at(item, "call_id"), text_at(item, "type")
        args = decoded(item.get("arguments") or item.get("input") or item.get("action"))
        if item.get("name") == "update_plan":  # Codex shows its explanation to the person.
            draft.remark(text_at(args, "explanation"))
        step = draft.call(call_id, text_at(item, "name") or kind.removesuffix("_call"), args)
        self._called.add(call_id)
        if kind == "web_search_call":
            settle(step, None)
        elif step["tool"] == "exec" and type(args) is str:
            self._script = _Script(draft, step["id"], args)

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


@define
class _Script:
    """It stands as a step of its own until one of its calls is known."""

    draft: Draft
    call_id: str
    source: str
    calls: list[Fields] = Factory(list)

    def made(self, step: Fields) -> None:
        self.draft.steps.pop(self.call_id, None)
        self.calls.append(step)

    def finish(self, report: str, commands_recorded: bool) -> None:
        """Add the calls that left no record: a patch that did not apply never leaves one."""
        failed = report.startswith(("Script failed", "Script terminated", "aborted by user"))
        output = report.partition("Output:\n")[2].strip() or report
        if not (commands_recorded or failed or any("command" in step for step in self.calls)):
            self._add_commands(output)
        if _REJECTED_PATCH in output:
            texts = map(_value, _STRING.findall(self.source))
            patches = [text for text in texts if text.lstrip().startswith("*** Begin Patch")]
            applied = sum("writes" in step for step in self.calls)
            for patch in patches[applied : applied + 1]:
                settle(self._add("apply_patch", patch), output, "failed")
        explained = bool(self.calls) and self.calls[-1]["status"] != "ok"
        if not self.calls or (failed and not explained):
            step = self.draft.call(self.call_id, "exec", self.source)
            settle(step, output, "failed" if failed else "ok")

    def _add_commands(self, output: str) -> None:
        """They share one output, which has their exit codes only if the script printed them."""
        commands, codes = _COMMAND.findall(self.source), _EXIT.findall(output)
        for number, command in enumerate(commands):
            code = int(codes[number]) if len(codes) == len(commands) else None
            settle(self._add("exec_command", {"cmd": _value(command)}), output, exit_code=code)

    def _add(self, tool: str, args: object) -> Fields:
        self.draft.steps.pop(self.call_id, None)
        self.calls.append(self.draft.call(f"{self.call_id}:{len(self.calls)}", tool, args))
        return self.calls[-1]


def _value(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal))
    return _ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), literal[1:-1])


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


def _answers(step: Fields, reply: Any) -> list[tuple[str, list[str]]]:
    return [
        (text_at(question, "question"), [str(each).removeprefix("user_note: ") for each in given])
        for question in objects_at(step, "args", "questions")
        if (given := at(reply, "answers", text_at(question, "id"), "answers"))
    ]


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


def _prompt_in(message: str) -> str:
    """Without the open files that an editor puts first."""
    if message.lstrip().startswith(_CONTEXT_FIRST):
        message = _REQUEST.split(message, maxsplit=1)[-1].strip() or message
    if replies := _REPLIES.fullmatch(message.strip()):
        with suppress(ValueError):
            answers = objects_at(jsontext.loads(replies[2].encode()))
            return "\n".join(text_at(answer, "answer") for answer in answers)
    return message.strip()


def _typed_among(content: object) -> str:
    """In a message as the model got it, where Codex wraps each part of its own in a tag."""
    texts = (text_at(part, "text").strip() for part in objects_at(content))
    return "\n".join(t for t in texts if not (t.startswith(_INJECTED) or _WRAPPED.fullmatch(t)))
