"""Cline's sessions: one document of messages for each agent, and one that describes them."""

import re
from pathlib import Path
from typing import Any

from apx_ls import jsontext
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import MISSHAPEN, NotUnderstood, home
from apx_ls.capture.readers.tools import note_creation
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, decoded, objects_at, text_at, time_of, words_in

_TYPED = re.compile(r"<(user_input|user_command)\b[^>]*>(.*)</\1>", re.DOTALL)
_NOTICE = re.compile(r"\A\s*<mode_notice>.*?</mode_notice>", re.DOTALL)
_INJECTED = ("[SYSTEM]", "<hook_context", "<system")
_CANNED = ("[TASK RESUMPTION]", "The user approved switching to act mode. Continue with the")
"""Stored as if typed, when a button sets the agent going again."""
_EXIT = re.compile(r"Command exited with code (-?\d{1,10})")
_REFUSAL = re.compile(r"(?:denied|rejected) by (?:the )?user|not approved", re.IGNORECASE)


class Cline(Transcript):
    runtime = "cline"
    patterns = ("*/*.messages.json",)

    @staticmethod
    def homes() -> list[Path]:
        data = home("CLINE_DATA_DIR", str(home("CLINE_DIR", ".cline") / "data"))
        return [home("CLINE_SESSION_DATA_DIR", str(data / "sessions"))]

    def origin(self) -> tuple[str, int]:
        about = self._about()
        return text_at(about, "cwd"), time_of(at(about, "started_at"))

    def reset(self) -> None:
        self._session = Path(self.path).parent.name
        self._parent: str | None = None
        self._branch = ""

    def take(self, record: Fields) -> None:
        if "messages" not in record:
            raise NotUnderstood("a document without messages")
        about = at(self._about(), "metadata")
        self._session = text_at(record, "sessionId") or self._session
        self._parent = text_at(record, "origin", "parentThreadId") or None
        self._branch = text_at(about, "git", "branch")
        self.version = text_at(record, "origin", "version")
        messages = objects_at(record, "messages")
        # One without a time came just before the next that has one, or before the file was saved.
        times = [self.stat()[1] + 1]
        for message in reversed(messages):
            times.append(time_of(message.get("ts")) or times[-1] - 1)
        for position, message in enumerate(messages):
            try:
                self._message(message, position, times[-1 - position])
            except MISSHAPEN as error:
                self.not_understood(error)
        if not self._parent and (draft := self.latest(self._session)):
            draft.title = text_at(about, "title")

    def _about(self) -> Any:
        folder = Path(self.path).parent
        return jsontext.loads((folder / f"{folder.name}.json").read_bytes())

    def _message(self, message: Fields, position: int, time: int) -> None:
        role, draft = message.get("role"), self.latest(self._session)
        if role == "user":
            for block in objects_at(message, "content"):
                if draft and (step := self.step(self._session, text_at(block, "tool_use_id"))):
                    _settle(draft, step, block, time)
            if prompt := _typed(message):
                stated = time_of(message.get("ts"))
                key = text_at(message, "id") or f"{self._session}:{stated or position}"
                new = Draft(key=key, prompt=prompt, time=time, session=self._session)
                new.prompt, new.dated = None if prompt.startswith(_CANNED) else prompt, bool(stated)
                new.parent, new.branch = self._parent, self._branch
                self.begin(new, steered=prompt.startswith(_CANNED[1]))
        elif role != "assistant":
            raise NotUnderstood.kind(role)
        elif draft:
            _respond(draft, message, time)


def _settle(draft: Draft, step: Fields, block: Fields, time: int) -> None:
    """One call may do several things, each with a result of its own."""
    content = decoded(block.get("content"))
    parts = objects_at(content)
    errors = [text_at(part, "error") for part in parts if part.get("success") is False]
    texts = (text_at(p, "result") or text_at(p, "error") or text_at(p, "text") for p in parts)
    output = "\n".join(filter(None, texts)) or words_in(at(content, "content") or content)
    draft.touch(time)
    if errors or block.get("is_error") or at(content, "isError"):
        stated = _EXIT.search("\n".join(errors))
        refused = not stated and _REFUSAL.search(output[:200])
        settle(step, output, "denied" if refused else "failed", stated and int(stated[1]))
        return
    settle(step, output, exit_code=0 if "command" in step else None)
    if step["tool"] == "ask_question":
        draft.hear(step["id"], output, time, text_at(step, "args", "question"))
    elif step["tool"] == "submit_and_exit":
        draft.say(text_at(step, "args", "summary"))
    elif output.startswith("File created"):
        note_creation(step)


def _typed(message: Fields) -> str:
    text, about = words_in(message.get("content")).strip(), message.get("metadata")
    if at(about, "kind") or at(about, "userRunSpan") == 0 or text.startswith(_INJECTED):
        return ""
    text = _NOTICE.sub("", text).strip()
    return _NOTICE.sub("", typed[2] if (typed := _TYPED.match(text)) else text).strip()


def _respond(draft: Draft, message: Fields, time: int) -> None:
    draft.go_on()
    draft.touch(time)
    draft.model = text_at(message, "modelInfo", "id") or draft.model
    draft.say(words_in(message.get("content")))
    for block in objects_at(message, "content"):
        if block.get("type") == "tool_use":
            draft.call(text_at(block, "id"), text_at(block, "name"), block.get("input"))
    used = message.get("metrics")
    draft.count(
        text_at(message, "id") or time,
        [at(used, "inputTokens")],
        [at(used, "outputTokens")],
        cached=at(used, "cacheReadTokens"),
        cache_write=at(used, "cacheWriteTokens"),
    )
