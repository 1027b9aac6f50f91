"""pi's sessions. They are trees, whose every branch happened, so they are read in file order."""

import re
from pathlib import Path

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import note_hunks
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, objects_at, text_at, time_of, words_in

_BOOKKEEPING = (
    *("model_change", "thinking_level_change", "compaction", "branch_summary", "custom"),
    *("label", "usage", "context_edit"),
)
_SKILL = re.compile(r'\A<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>\s*', re.DOTALL)
_ATTACHED = re.compile(r'\A(?:<file name="[^"]*">.*?</file>\s*)+', re.DOTALL)
_EXIT = re.compile(r"Command exited with code (-?\d{1,10})\s*\Z")


class Pi(Transcript):
    runtime = "pi"
    patterns = ("*/*.jsonl",)

    @staticmethod
    def homes() -> list[Path]:
        return [home("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"]

    def reset(self) -> None:
        self._session, self._title = Path(self.path).stem, ""
        self._woken, self._leaf = False, ""

    def take(self, record: Fields) -> None:
        kind, time = record.get("type"), time_of(record.get("timestamp"))
        if "parentId" in record:
            parent = text_at(record, "parentId")
            if self._leaf and parent != self._leaf:
                self.tree.jump_to(parent or None)
            self._leaf = text_at(record, "id")
            self.tree.link(self._leaf, parent)
        if kind == "session":
            self._session = text_at(record, "id") or self._session
        elif kind == "session_info":
            if draft := self.latest(self._session):
                draft.title = text_at(record, "name")
            else:
                self._title = text_at(record, "name")
        elif kind == "custom_message":  # An extension's, which may set the agent going.
            self._woken = True
        elif kind == "message":
            # A fork copies its entries, whose short ids are unique only with their time.
            self._message(record["message"], f"{text_at(record, 'id')}:{time}", time)
        elif kind not in _BOOKKEEPING:
            raise NotUnderstood.kind(kind)
        elif "usage" in record and (draft := self.latest(self._session)):
            _count(draft, f"{text_at(record, 'id')}:{time}", record)

    def recall(self, state: Fields) -> None:
        self._session = state["session"]

    def _message(self, message: Fields, key: str, time: int) -> None:
        role, draft = message.get("role"), self.latest(self._session)
        text = words_in(message.get("content"))
        if role == "user":
            prompt = _SKILL.sub(r"/skill:\1 ", _ATTACHED.sub("", text)).strip()
            self._begin(key, prompt or "[attachment]", time, steered=bool(draft and draft.steps))
        elif role == "assistant":
            if not draft or (draft.status and (self._woken or self.follows_gap(self._session))):
                draft = self._begin(key, None, time)
            self._woken = False
            _respond(draft, message, key, time)
        elif step := self.step(self._session, text_at(message, "toolCallId")):
            failed = bool(message.get("isError"))
            stated = _EXIT.search(text[-100:]) if failed else None
            settle(step, text, "failed" if failed else "ok", stated and int(stated[1]))
            note_hunks(step, text_at(message, "details", "patch"))

    def _begin(self, key: str, prompt: str | None, time: int, steered: bool = False) -> Draft:
        draft = Draft(key=key, prompt=prompt, time=time, session=self._session, marks_end=True)
        draft.title, self._title = self._title, ""
        if prompt and not draft.title:
            self.mark_place(draft, {"session": self._session})
        return self.begin(draft, steered)


def _respond(draft: Draft, message: Fields, key: str, time: int) -> None:
    draft.go_on()
    draft.touch(time)
    draft.model = text_at(message, "model") or draft.model
    for block in objects_at(message, "content"):
        if block.get("type") == "text":
            draft.say(text_at(block, "text"))
        elif block.get("type") == "toolCall":
            draft.call(text_at(block, "id"), text_at(block, "name"), block.get("arguments"))
    _count(draft, key, message)
    stop = message.get("stopReason")
    if stop == "error":
        draft.end("failed", text_at(message, "errorMessage"))
    elif stop in ("stop", "length", "aborted"):
        draft.end("cancelled" if stop == "aborted" else "ok")


def _count(draft: Draft, key: str, record: Fields) -> None:
    fresh, cached, written, output = (
        at(record, "usage", name) for name in ("input", "cacheRead", "cacheWrite", "output")
    )
    tokens_in, model = [fresh, cached, written], text_at(record, "model")
    draft.count(key, tokens_in, [output], cached=cached, cache_write=written, model=model)
