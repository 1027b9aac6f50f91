"""The task folders of Cline 3 and of Roo Code, which is a fork of it.

`ui_messages.json` has what was said, and when. The history that the model saw has the tool calls.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from apx_ls.capture.last_capture import signature
from apx_ls.capture.readers.documents import Conversation, Document, json_in
from apx_ls.capture.readers.draft import Draft, is_settled, settle
from apx_ls.capture.readers.reader import NotUnderstood
from apx_ls.capture.readers.vscode import EDITIONS, user_folders
from apx_ls.capture.values import Fields, at, decoded, objects_at, text_at, time_of, words_in

_SPEECH = ("attempt_completion", "ask_followup_question", "plan_mode_respond", "act_mode_respond")
_CALL = re.compile(r"^<([a-z]+(?:_[a-z]+)+)>\s*(<.*?)^</\1>", re.DOTALL | re.MULTILINE)
# A file's text may hold any closing tag.
_ARGUMENT = re.compile(r"<(content|diff)>\n?(.*)</\1>|<(?!args>|file>)(\w+)>(.*?)</\3>", re.DOTALL)
_THINKING = re.compile(r"<thinking>.*?(?:</thinking>|\Z)", re.DOTALL)
_RESULT = re.compile(r"^\[([a-z_]+)(?: [^\n]*(?:\n[^\n]*){0,200}?)??\] Result:\s*", re.MULTILINE)
_DETAILS = "<environment_details>"
_FOLDER = re.compile(r"^# Current Work(?:ing|space) Directory \((.+)\) Files", re.MULTILINE)
_MODEL = re.compile(r"<model>([^<]+)</model>")
_EXIT = re.compile(r"\ACommand [^\n]*?\n?(?:Exit code:|exit code) (-?\d{1,9})")
_FAILED = re.compile(
    r"The tool execution failed|Unable to apply|Error|<error_details>|Skipping tool|Tool \["
    r'|Task was interrupted|Command execution was not successful|\{"status":"error"'
)
_REFUSED = ("The user denied", '{"status":"denied"')


class ClineTasks(Document):
    runtime = "cline"
    variant = "-tasks"
    patterns = ("saoudrizwan.claude-dev/tasks/*/ui_messages.json",)

    @staticmethod
    def homes() -> list[Path]:
        return [user / "globalStorage" for user in user_folders(*EDITIONS, "Cursor", "Windsurf")]

    def companions(self) -> list[str]:
        return [str(Path(self.path).with_name("api_conversation_history.json"))]

    def origin(self) -> tuple[str, int]:
        task = Path(self.path).parent
        index = str(task.parents[1] / "state" / "taskHistory.json")
        folder = text_at(self._about(), "workspace") or _folders(index, signature(index)).get(
            task.name
        )
        for first in () if folder else objects_at(json_in(self.companions()[0]))[:1]:
            details = words_in(first.get("content")).rpartition(_DETAILS)[2]
            folder = found[1] if (found := _FOLDER.search(details)) else ""
        return folder or "", self.stat()[1]

    def conversation(self, document: Any) -> Conversation:
        if not isinstance(document, list):
            raise NotUnderstood("no list of messages")
        conversation = Conversation(Path(self.path).parent.name, self.stat()[1])
        conversation.parent = text_at(self._about(), "parentTaskId")
        shown, history = objects_at(document), json_in(self.companions()[0])
        if history is None and signature(self.companions()[0]):
            conversation.problems.append("the history of its tool calls is not JSON")
        sent = _with_times(objects_at(history), shown)
        conversation.take(sorted(sent + shown, key=lambda each: time_of(each.get("ts"))), _take)
        return conversation

    def _about(self) -> Any:
        return json_in(Path(self.path).with_name("history_item.json"))


class Roo(ClineTasks):
    runtime = "roo"
    variant = ""
    patterns = ("rooveterinaryinc.roo-cline/tasks/*/ui_messages.json",)


@lru_cache(maxsize=4)
def _folders(index: str, _signature: str) -> dict[str, str]:
    tasks = objects_at(json_in(index))
    return {text_at(task, "id"): text_at(task, "cwdOnTaskInitialization") for task in tasks}


def _with_times(sent: list[Fields], shown: list[Fields]) -> list[Fields]:
    """Older Cline dates none of these, but notes how many there were when it showed something."""
    later = [each for each in shown[::-1] if type(each.get("conversationHistoryIndex")) is int]
    last = max((time_of(each.get("ts")) for each in shown), default=0)
    for position, message in enumerate(sent):
        while later and later[-1]["conversationHistoryIndex"] < position:
            later.pop()
        message.setdefault("ts", time_of(later[-1].get("ts")) if later else last + 1)
    return sent


def _take(conversation: Conversation, message: Fields) -> None:
    kind = message.get("ask" if message.get("type") == "ask" else "say")
    text, role = text_at(message, "text").strip(), message.get("role")
    if not (time := time_of(message.get("ts"))):
        raise NotUnderstood("a message without a time")
    if not conversation.drafts and (role or kind not in ("task", "text")):
        return
    if not conversation.drafts or (kind == "user_feedback" and conversation.turn.status):
        key = f"{conversation.session}:{time}"
        model = conversation.turn.model if conversation.drafts else None
        draft = conversation.ask(text or "[attachment]", key, time)
        draft.model, draft.marks_end = model, True
        return
    draft = conversation.turn
    if not draft.status:
        draft.touch(time)
    draft.model = text_at(message, "modelInfo", "modelId") or draft.model
    if role == "user":
        _results(conversation, message.get("content"))
    elif role == "assistant" and not message.get("isSummary"):
        _calls(draft, message.get("content"))
    elif not role:
        _shown(draft, kind, text, time, bool(message.get("partial")))


def _shown(draft: Draft, kind: Any, text: str, time: int, partial: bool) -> None:
    data = decoded(text)
    if kind == "user_feedback":
        draft.hear(str(time), text, time)
    elif kind == "api_req_started":
        draft.go_on()
        fresh, cached, written = (at(data, n) for n in ("tokensIn", "cacheReads", "cacheWrites"))
        # Only Roo states a protocol, and its input has the cached tokens in it.
        total = [fresh] if at(data, "apiProtocol") else [fresh, cached, written]
        draft.count(time, total, [at(data, "tokensOut")], cached=cached, cache_write=written)
    elif kind in ("text", "completion_result", "followup", "plan_mode_respond"):
        words = text if kind == "text" else text_at(data, "question") or text_at(data, "response")
        draft.answer(_THINKING.sub("", words or (text if data is text else "")).strip())
        if kind in ("completion_result", "plan_mode_respond") and not partial:
            draft.end()
    elif kind == "api_req_failed":
        draft.end("failed", text_at(data, "message") or text)
    elif kind == "resume_task" and not draft.status:
        draft.end("cancelled")


def _calls(draft: Draft, content: Any) -> None:
    """Older versions have the model write a call as XML in its text."""
    calls = [
        (text_at(block, "id"), text_at(block, "name"), block.get("input"))
        for block in objects_at(content)
        if block.get("type") == "tool_use"
    ]
    for name, body in _CALL.findall(_THINKING.sub("", words_in(content), count=1)):
        pairs = [(a or c, b or d.strip()) for a, b, c, d in _ARGUMENT.findall(body)]
        paths = [value for tag, value in pairs if tag == "path"]
        calls.append(("", name, {"paths": paths} if paths[1:] else dict(pairs)))
    for call_id, name, args in calls:
        if name not in _SPEECH:
            draft.call(call_id, name, args)


def _results(conversation: Conversation, content: Any) -> None:
    draft = conversation.turn
    text, _, details = f"{words_in(content)}{_DETAILS}".partition(_DETAILS)
    draft.model = found[1] if (found := _MODEL.search(details)) else draft.model
    for block in objects_at(content):
        if step := conversation.step(text_at(block, "tool_use_id")):
            output = words_in(block.get("content"))
            output = output[header.end() :] if (header := _RESULT.match(output)) else output
            _settle(step, output, bool(block.get("is_error")))
    _, *parts = _RESULT.split(text)
    for name, output in zip(parts[::2], parts[1::2], strict=True):
        waiting = [s for s in draft.steps.values() if s["tool"] == name and not is_settled(s)]
        for step in waiting[-parts[::2].count(name) :][:1]:
            _settle(step, output.strip(), False)


def _settle(step: Fields, output: str, is_error: bool) -> None:
    code = int(found[1]) if "command" in step and (found := _EXIT.search(output)) else None
    if output.startswith(_REFUSED):
        settle(step, output, "denied")
    else:
        settle(step, output, "failed" if is_error or _FAILED.match(output) else "ok", code)
        if "command" in step and code is None and step["status"] == "ok":
            step["unknown"] = True  # Older Cline records no exit code.
