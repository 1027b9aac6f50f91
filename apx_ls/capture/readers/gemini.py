"""Gemini CLI's chat recordings, as lines or as the older single document."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import exit_codes, hear_answers, note_creation, note_hunks
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, decoded, objects_at, text_at, time_of, words_in

_INJECTED = (
    *("<session_context>", "<hook_context>", "<state_snapshot>", "<system-reminder>"),
    *("System: Please continue.", "System: Potential loop", "This is the Gemini CLI."),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor"),
    "I ran the following shell command:",
)
# Without a terminal, what a hook says at the start is put before the prompt, in the same part.
_PREPENDED = re.compile(r"\A<hook_context>[^<]*</hook_context>")
_APPENDED = re.compile(
    r"--- Content from referenced files ---|\nContent from @|<hook_context>|<system-reminder>"
)
_STEERING = re.compile(r"^User steering update:\n<user_input>(.*)</user_input>", re.DOTALL | re.M)
_COMMENT = re.compile(
    r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored|\Z)", re.DOTALL
)
_KILLED = re.compile(r"(?:<untrusted_context>\s*)?Command was (?:automatically )?cancelled")
_REFUSAL = re.compile(
    r"denied by policy|User denied|did not allow|was declined|canceled by the user"
)


class Gemini(Transcript):
    runtime = "gemini"
    patterns = ("*/chats/*.jsonl", "*/chats/*.json", "*/chats/*/*.jsonl")

    @staticmethod
    def homes() -> list[Path]:
        # Its macOS sandbox may write only to the second.
        return [home("GEMINI_CLI_HOME", "") / inner / ".gemini" / "tmp" for inner in ("", ".cache")]

    def origin(self) -> tuple[str, int]:
        project = Path(self.path).parents[2 if self._parent else 1]
        # Older versions name that folder by a hash of the path, and leave no marker.
        hashed, began = (project.name, 0) if self.path.endswith(".json") else super().origin()
        with suppress(FileNotFoundError):
            return os.fsdecode((project / ".project_root").read_bytes()).strip(), began
        return hashed, began

    def folder_in(self, record: Fields) -> str:
        return text_at(record, "projectHash")

    @property
    def _parent(self) -> str | None:
        folder = Path(self.path).parent.name
        return None if folder == "chats" else folder

    def reset(self) -> None:
        self._session = Path(self.path).stem
        self._response = ""
        self._prompts: list[int] = []
        # Compressed history is written again under new ids. These are the prompts to expect then.
        self._copied: list[int] = []

    def take(self, record: Fields) -> None:
        if "sessionId" in record:
            self._session = text_at(record, "sessionId") or self._session
        elif "id" in record:
            self._message(record)
        elif "$patch" in record or "$rewindTo" in record:
            # It drops a cancelled turn from its history, but what the tools did still stands.
            removed = at(record, "$patch", "removeIds") or [record.get("$rewindTo")]
            draft = None if self._copied else self.latest(self._session)
            if draft and draft.key in removed and not (draft.status or draft.has_answer):
                draft.end("cancelled")
            else:
                self.tree.rewind_to(text_at(record, "$rewindTo"))
            self._copied = []
        elif "$set" not in record:
            raise NotUnderstood.kind(next(iter(record), None))
        for message in objects_at(record.get("$set", record), "messages"):
            self._message(message)
        title = text_at(record.get("$set", record), "summary")
        if title and (draft := self.latest(self._session)):
            draft.title = title

    def _message(self, message: Fields) -> None:
        kind, name, content = message.get("type"), text_at(message, "id"), message.get("content")
        # The current response is written again as its tool calls advance.
        if self.is_repeat(name) and name != self._response:
            return
        if kind == "user":
            self._user(message, name)
        elif kind not in ("gemini", "error", "info", "warning"):
            raise NotUnderstood.kind(kind)
        elif kind == "gemini" and type(content) is list and "model" not in message:
            self._copied = self._prompts
        elif draft := self.latest(self._session):
            text = words_in(content, "")
            if kind == "gemini":
                self._copied = []
                if self.follows_gap(self._session) and name != self._response:
                    draft = self.after_gap(draft, name, time_of(message.get("timestamp")))
                self._respond(draft, message, name, text)
            elif not draft.status and text == "Request cancelled.":
                draft.end("cancelled")
            elif not draft.status and kind == "error" and not draft.has_answer:
                draft.end("failed", text)

    def _user(self, message: Fields, name: str) -> None:
        if hint := _STEERING.search(words_in(message.get("content"))):
            if not self._copied and (draft := self.latest(self._session)):
                draft.hear(name, hint[1], time_of(message.get("timestamp")))
            return
        sent = typed_in(message.get("content"))
        if words_in(message.get("content")).startswith("<session_context>"):
            self._copied = self._prompts[:1]
        prompt = typed_in(message.get("displayContent")) or sent
        if prompt and hash(sent) not in self._copied and "</state_snapshot>" not in sent:
            time, parent = time_of(message.get("timestamp")), self._parent
            draft = Draft(key=name, prompt=prompt, time=time, session=self._session, parent=parent)
            draft.anchor = name
            self.begin(draft)
            self._prompts.append(hash(sent))
            self._response, self._copied = "", []

    def _respond(self, draft: Draft, message: Fields, name: str, text: str) -> None:
        calls = objects_at(message, "toolCalls")
        if name != self._response:
            draft.go_on()
        if name != self._response or draft.has_answer:
            draft.say(text, name)
        self._response = name
        draft.touch(time_of(message.get("timestamp")))
        draft.model = text_at(message, "model") or draft.model
        written = [at(message, "tokens", "output"), at(message, "tokens", "thoughts")]
        cached = at(message, "tokens", "cached")
        draft.count(name, [at(message, "tokens", "input")], written, cached=cached)
        for call in calls:
            step = draft.call(text_at(call, "id"), text_at(call, "name"), call.get("args"))
            if call.get("status") in ("success", "error", "cancelled"):
                parts = objects_at(call, "result")
                response = at(parts[0], "functionResponse", "response") if parts else None
                settle_response(step, response, failed=call["status"] != "success")
                draft.touch(ended := time_of(call.get("timestamp")))
                note_outcome(draft, step, call.get("resultDisplay"), ended)
                if step["tool"] == "complete_task" and step["status"] == "ok":
                    draft.say(text_at(call, "args", "result"), "result")  # A subagent's answer.


def typed_in(content: Any) -> str:
    """The person's words among a prompt's parts, without context and attached files."""
    parts = objects_at(content)
    if any("functionResponse" in part for part in parts):
        return ""
    texts = [content] if type(content) is str else [text_at(part, "text") for part in parts]
    texts = [_PREPENDED.sub("", text) for text in texts]
    own = [text for text in texts if not text.lstrip().startswith(_INJECTED)]
    return _APPENDED.split("".join(own), maxsplit=1)[0].strip()


def settle_response(step: Fields, response: Any, failed: bool) -> None:
    error = text_at(response, "error")
    output = error or text_at(response, "output") or response
    codes = exit_codes(output) if "command" in step and type(output) is str else []
    refused = not codes and _REFUSAL.search(error)
    failed = failed or (type(output) is str and bool(_KILLED.match(output)))
    status: Any = "denied" if refused else "failed" if failed or error else "ok"
    settle(step, output, status, codes[-1] if codes else None)


def note_outcome(draft: Draft, step: Fields, shown: Any, time: int) -> None:
    """What a settled step changed, by the diff that was `shown`, or what the person replied."""
    note_hunks(step, text_at(shown, "fileDiff"))
    result = step["result"] if type(step["result"]) is str else ""
    if result.startswith("Successfully created"):
        note_creation(step)
    elif step["tool"] == "exit_plan_mode" and (comment := _COMMENT.match(result)):
        draft.hear(step["id"], comment[1], time)
    elif step["tool"] == "ask_user":
        given, asked = at(decoded(result), "answers"), objects_at(step, "args", "questions")
        answers = [(text_at(q, "question"), at(given, str(n))) for n, q in enumerate(asked)]
        hear_answers(draft, step["id"], answers, time)
