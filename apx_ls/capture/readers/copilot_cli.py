"""Copilot CLI's event logs, which VS Code's newer Copilot agent writes too."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from attrs import Factory, asdict, define

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, decoded, text_at, time_of
from apx_ls.log.usage import count_of

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_EXIT = re.compile(r"<[^<>\n]*(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z")
_ANSWER = re.compile(r"User (?:responded|selected)[^:\n]*:(.*)", re.DOTALL)
_REJECTED = "The user rejected"
_FEEDBACK = re.compile(r"User feedback:(.*)", re.DOTALL | re.IGNORECASE)

# There are over a hundred types, and every release adds some to these families.
_FAMILIES = frozenset(
    (
        *("session", "assistant", "user", "tool", "subagent", "system", "hook", "abort", "model"),
        *("permission", "skill", "user_input", "elicitation", "exit_plan_mode", "external_tool"),
        *("command", "commands", "mcp", "mcp_app", "sampling", "workflow", "tool_search"),
        *("pending_messages", "auto_mode_switch", "capabilities"),
    )
)
_INJECTED = ("<skill-context", "<system_notification>", "<system_reminder>")
_NAME = re.compile(r"^(?:name|summary): +(?![|>])(['\"]?)(.+)\1\s*$", re.MULTILINE)


class CopilotCli(Transcript):
    runtime = "copilot"
    variant = "-cli"
    patterns = ("*/events*.jsonl",)

    @staticmethod
    def homes() -> list[Path]:
        return [home("COPILOT_HOME", ".copilot") / "session-state"]

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "data", "context", "cwd")

    def reset(self) -> None:
        self._session = Path(self.path).parent.name
        self._folder = self._branch = self._model = ""
        self._tokens = _Tokens()
        self._subagents: dict[str, str] = {}
        """The call that started each, which names its conversation."""
        self._answered: set[str] = set()
        """The conversations whose last message asked for no tool."""
        self._woken = False

    def take(self, record: Fields) -> None:
        kind, data = text_at(record, "type"), record.get("data") or {}
        if kind.partition(".")[0] not in _FAMILIES:
            raise NotUnderstood.kind(record.get("type"))
        key, time = text_at(record, "id"), time_of(record.get("timestamp"))
        if self.is_repeat(key, text_at(record, "timestamp")):
            return
        agent = text_at(record, "agentId")
        started_by = "toolCallId" if kind.startswith("subagent.") else "parentToolCallId"
        lane = text_at(data, started_by) or self._subagents.get(agent, agent)
        if agent:
            self._subagents[agent] = lane
        session = lane or self._session
        if kind == "user.message":
            self._user(data, key, time, session)
        elif kind == "subagent.started":
            task = text_at(self.step(self._session, lane), "args", "prompt")
            self._begin(lane, task or None, time, lane).agent = text_at(data, "agentName")
        elif kind == "assistant.message":
            self._woken |= self.follows_gap(session)
            self._respond(data, key, time, session)
        elif kind == "tool.execution_complete":
            if (step := self.step(session, text_at(data, "toolCallId"))) and (
                draft := self.latest(session)
            ):
                _complete(draft, step, data, time)
        elif draft := self.latest(session):
            self._progress(draft, kind, data, time)
        if not lane:
            self._note(kind, data)

    def caught_up(self) -> None:
        with suppress(OSError):
            about = Path(self.path).with_name("workspace.yaml").read_text("utf-8", "replace")
            if (named := _NAME.search(about)) and (draft := self.latest(self._session)):
                draft.title = named[2].strip().replace(named[1] * 2, named[1])

    def recall(self, state: Fields) -> None:
        self._folder, self._branch, self._model, self.version = state["context"]
        self._tokens, self._subagents = _Tokens(**state["tokens"]), dict(state["subagents"])

    def _note(self, kind: str, data: Fields) -> None:
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = data.get("context", data)
            self._folder = text_at(context, "cwd") or self._folder
            self._branch = text_at(context, "branch")
            self.version = text_at(data, "copilotVersion") or self.version
        self._model = text_at(data, "newModel") or text_at(data, "selectedModel") or self._model
        self._woken |= kind == "system.notification"

    def _user(self, data: Fields, key: str, time: int, session: str) -> None:
        text, draft = text_at(data, "content").strip(), self.latest(session)
        working = draft if draft and not draft.status else None
        source = text_at(data, "source") or "user"
        own = source.startswith(("user", "command")) and not data.get("isAutopilotContinuation")
        if session != self._session:
            if working and not (working.steps or working.has_answer):
                working.prompt = working.prompt or text
            elif not text.startswith(_INJECTED):
                self._begin(key, text, time, session).agent = draft.agent if draft else None
        elif not own or text.startswith(_INJECTED):
            self._woken = True
        elif working and data.get("delivery") == "steering":
            working.hear(key, text, time)
        else:
            self._begin(key, text or "[attachment]", time, session)

    def _begin(self, key: str, prompt: str | None, time: int, session: str) -> Draft:
        parent = None if session == self._session else self._session
        draft = Draft(key=key or f"{session}:{time}", prompt=prompt, time=time, session=session)
        draft.parent, draft.marks_end = parent, True
        draft.folder, draft.branch = self._folder, self._branch
        draft.model = None if self._model == "auto" else self._model or None
        self._answered.discard(session)
        self._woken &= bool(parent)
        if prompt and not parent:
            context = [self._folder, self._branch, self._model, self.version]
            state = {"tokens": asdict(self._tokens), "subagents": dict(self._subagents)}
            self.mark_place(draft, state | {"context": context})
        last = self.latest(session)
        return self.begin(draft, steered=bool(last and last.steps))

    def _respond(self, data: Fields, key: str, time: int, session: str) -> None:
        draft = self.latest(session)
        if not draft or (draft.status and self._woken and not draft.parent):
            draft = self._begin(key, None, time, session)
        if draft.status:
            draft.go_on()
        draft.touch(time)
        draft.model = text_at(data, "model") or draft.model
        draft.say(text_at(data, "content"))
        self._tokens.message(draft, key, data)
        if data.get("toolRequests") or data.get("phase") == "commentary":
            draft.go_on()
            self._answered.discard(session)
        else:
            self._answered.add(session)
        self._woken &= bool(draft.parent)

    def _progress(self, draft: Draft, kind: str, data: Fields, time: int) -> None:
        if kind == "session.usage_record":
            self._tokens.record(draft, time, at(data, "usage"))
        elif kind == "session.shutdown":
            self._tokens.shutdown(draft, time, data)
        elif kind == "session.title_changed":
            draft.title = text_at(data, "title")
        elif kind == "session.task_complete":  # How autopilot answers.
            draft.say(text_at(data, "summary"), "summary")
            self._answered.add(draft.session)
        if draft.status:
            return
        if kind == "tool.execution_start":
            draft.touch(time)
            _call(draft, data)
        elif kind in ("session.error", "subagent.failed"):
            draft.end("failed", text_at(data, "message") or text_at(data, "error"))
        elif kind == "abort":
            draft.end("cancelled")
        elif kind in ("session.shutdown", "session.resume"):
            draft.leave()
        elif kind == "subagent.completed" or (
            kind == "assistant.turn_end" and draft.session in self._answered
        ):
            draft.end()


@define
class _Tokens:
    by_response: bool = False
    totals: dict[str, dict[str, int]] = Factory(dict)
    """By model, as of the last exit."""
    output_since: int = 0

    def record(self, draft: Draft, time: int, used: object) -> None:
        self.by_response = True
        draft.model = text_at(used, "model") or draft.model
        _count(draft, text_at(used, "apiCallId") or str(time), _counts(used))

    def message(self, draft: Draft, key: str, data: Fields) -> None:
        if not self.by_response and (output := count_of(data.get("outputTokens"))):
            draft.count(text_at(data, "apiCallId") or key, [], [output])
            self.output_since += output

    def shutdown(self, draft: Draft, time: int, data: Fields) -> None:
        """What no message has accounted for goes to the last turn."""
        answered_by = draft.model
        for model, metrics in () if self.by_response else (data.get("modelMetrics") or {}).items():
            total, before = _counts(at(metrics, "usage")), Counter(self.totals.get(model))
            # Some versions begin again from nothing when a conversation is resumed.
            gained = total - before if total >= before else total.copy()
            if self.output_since:
                del gained["outputTokens"]
            draft.model, self.totals[model] = model, dict(total)
            _count(draft, f"{model}:{time}", gained, summed=True)
            draft.counts_whole_run = True
        draft.model, self.output_since = answered_by or draft.model, 0


def _count(draft: Draft, response: str, counts: Counter[str], summed: bool = False) -> None:
    tokens_in, tokens_out, cached, written = (counts[name] for name in _COUNTS)
    draft.count(
        response, [tokens_in], [tokens_out], cached=cached, cache_write=written, summed=summed
    )


def _counts(used: object) -> Counter[str]:
    return Counter({name: count_of(at(used, name)) for name in _COUNTS})


def _complete(draft: Draft, step: Fields, data: Fields, time: int) -> None:
    """A command that failed is still a `success`."""
    output, error = text_at(data, "result", "content"), text_at(data, "error", "message")
    code = at(data, "shellExecution", "exitCode")
    if code is None and "command" in step and (stated := _EXIT.search(output[-200:])):
        code = int(stated[1])
    if at(data, "error", "code") in ("denied", "rejected") or error.startswith(_REJECTED):
        settle(step, error, "denied")
    else:
        settle(step, error or output, "ok" if data.get("success") else "failed", code)
    if not draft.status:
        draft.touch(time)
    if step["tool"] == "ask_user" and (answer := _ANSWER.match(output)):
        draft.hear(step["id"], answer[1], time, _question(step["args"]))
    elif step["status"] == "denied" or step["tool"] == "exit_plan_mode":
        for comment in _FEEDBACK.findall(error or output):
            draft.hear(step["id"], comment, time)


def _question(args: object) -> str:
    return text_at(args, "question") or text_at(args, "message")


def _call(draft: Draft, data: Fields) -> None:
    tool, args = text_at(data, "toolName"), decoded(data.get("arguments"))
    if tool == "exit_plan_mode":
        draft.remark(text_at(args, "summary"))
    elif tool == "ask_user":
        draft.remark(_question(args))
    draft.call(text_at(data, "toolCallId"), tool, args)
