"""Qwen Code's chat recordings: rows much like Claude Code's, holding Gemini's parts."""

import re
from pathlib import Path

from apx_ls.capture.readers.draft import Draft
from apx_ls.capture.readers.gemini import note_outcome, settle_response, typed_in
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.readers.tools import hear_answers
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.values import Fields, at, objects_at, text_at, time_of, words_in


class Qwen(Transcript):
    runtime = "qwen"
    patterns = ("*/chats/*.jsonl", "*/subagents/*/*.jsonl")

    @staticmethod
    def homes() -> list[Path]:
        return [home("QWEN_RUNTIME_DIR", str(home("QWEN_HOME", ".qwen"))) / "projects"]

    def reset(self) -> None:
        self._counts_tokens = False

    def take(self, record: Fields) -> None:
        kind, uuid = record.get("type"), text_at(record, "uuid")
        if kind not in ("user", "assistant", "tool_result", "system"):
            raise NotUnderstood.kind(kind)
        if self.is_repeat(uuid):
            return
        self.version = text_at(record, "version") or self.version
        main = text_at(record, "sessionId") or Path(self.path).stem
        session = text_at(record, "agentId") or main
        time, parts = time_of(record.get("timestamp")), objects_at(record, "message", "parts")
        if session == main and record.get("subtype") == "rewind":
            self.tree.rewind_to(text_at(record, "parentUuid") or "start")
        elif kind == "user":
            subtype = record.get("subtype")
            steered = subtype == "mid_turn_user_message"
            spoken = steered or (not subtype and record.get("provenance") in (None, "real_user"))
            prompt = text_at(record, "systemPayload", "displayText") or typed_in(parts)
            if prompt:
                new = Draft(key=uuid, prompt=prompt if spoken else None, time=time, session=session)
                new.folder, new.agent = text_at(record, "cwd"), text_at(record, "agentName")
                new.branch = text_at(record, "gitBranch")
                new.anchor = text_at(record, "parentUuid") or "start"
                new.parent = None if session == main else main
                self.begin(new, steered or not spoken)
        elif not (draft := self.latest(session)):
            return
        elif kind == "assistant":
            if self.follows_gap(session) and self.lacks(text_at(record, "parentUuid")):
                draft = self.after_gap(draft, uuid, time)
            draft.touch(time)
            self._respond(draft, record, parts)
        elif kind == "tool_result":
            draft.touch(time)
            failed = at(record, "toolCallResult", "status") in ("error", "cancelled")
            for response in (part.get("functionResponse") for part in parts):
                if step := self.step(session, text_at(response, "id")):
                    settle_response(step, at(response, "response"), failed)
                    note_outcome(draft, step, at(record, "toolCallResult", "resultDisplay"), time)
                    if step["tool"] == "ask_user_question":
                        hear_answers(draft, step["id"], _answers(step, record), time)
        elif record.get("subtype") == "branch_checkpoint":
            draft.end()
        elif record.get("subtype") == "custom_title":
            draft.title = text_at(record, "systemPayload", "customTitle")

    def _respond(self, draft: Draft, record: Fields, parts: list[Fields]) -> None:
        draft.model = text_at(record, "model") or draft.model
        draft.say(words_in(parts, ""))
        for call in (part["functionCall"] for part in parts if "functionCall" in part):
            if at(call, "name") == "exit_plan_mode":
                draft.remark(text_at(call, "args", "plan"))
            draft.call(text_at(call, "id"), text_at(call, "name"), at(call, "args"))
        usage = record.get("usageMetadata")
        tokens_in, tokens_out = at(usage, "promptTokenCount"), at(usage, "candidatesTokenCount")
        cached = at(usage, "cachedContentTokenCount")
        draft.count(text_at(record, "uuid"), [tokens_in], [tokens_out], cached=cached)
        # Tokens are counted when a response ends, so one without them was cut off.
        draft.presumed = "cancelled" if self._counts_tokens and not usage else "ok"
        self._counts_tokens |= bool(usage)


def _answers(step: Fields, record: Fields) -> list[tuple[str, str]]:
    """By question. Older versions have only a text, with each answer after its `**header**: `."""
    if listed := objects_at(record, "toolCallResult", "resultDisplay", "answers"):
        return [(text_at(each, "question"), text_at(each, "answer")) for each in listed]
    asked = {
        text_at(each, "header") or f"Question {number}": text_at(each, "question")
        for number, each in enumerate(objects_at(step, "args", "questions"), 1)
    }
    result = text_at(step, "result")
    if not (asked and result.startswith("User has provided the following answers:")):
        return []
    _, *found = re.split(rf"\n\*\*({'|'.join(map(re.escape, asked))})\*\*: ", result)
    return [(asked[header], text) for header, text in zip(found[::2], found[1::2], strict=True)]
