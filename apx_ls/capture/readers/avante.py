"""The chats of avante.nvim. Their tokens are only the last call's, so they are left out."""

import re
from pathlib import Path
from typing import Any

from apx_ls.capture.readers.documents import Conversation, Document, json_in, listed
from apx_ls.capture.readers.draft import settle
from apx_ls.capture.readers.reader import NotUnderstood, neovim_folders
from apx_ls.capture.values import Fields, local_time, objects_at, text_at, words_in

_EXIT = re.compile(r"; Error code: (\d{1,9})\Z")


class Avante(Document):
    runtime = "avante"
    patterns = ("*/history/[0-9]*.json",)

    @staticmethod
    def homes() -> list[Path]:
        states = neovim_folders("XDG_STATE_HOME", ".local/state")
        return [state / "avante" / "projects" for state in states]

    def origin(self) -> tuple[str, int]:
        about = json_in(Path(self.path).with_name("metadata.json"))
        return text_at(about, "project_root"), self.stat()[1]

    def conversation(self, document: Any) -> Conversation:
        records = listed(document, "messages")
        # A file's number is used again after its chat is cleared or deleted.
        names = (text_at(record, "uuid") for record in records)
        conversation = Conversation(next(filter(None, names), "chat"), self.stat()[1])
        conversation.take(records, _take)
        return conversation


def _take(conversation: Conversation, record: Fields) -> None:
    role, content = record["message"]["role"], record["message"]["content"]
    time = local_time(text_at(record, "timestamp"))
    if record.get("is_user_submission"):
        prompt = words_in(content).strip() or "[attachment]"
        draft = conversation.ask(prompt, text_at(record, "uuid"), time)
        draft.model = text_at(record, "model") or None
    elif role == "user":
        for block in objects_at(content):
            if step := conversation.step(text_at(block, "tool_use_id")):
                _settle(step, block)
    elif role != "assistant":
        raise NotUnderstood.kind(role)
    elif not (record.get("is_dummy") or record.get("just_for_display")):
        draft = conversation.turn
        draft.touch(time)
        draft.answer(words_in(content))
        for block in objects_at(content):
            if block.get("name") == "attempt_completion":
                draft.answer(text_at(block, "input", "result"))
                if record.get("state") != "generating":
                    draft.end()
            elif block.get("type") == "tool_use":
                draft.call(text_at(block, "id"), text_at(block, "name"), block.get("input"))


def _settle(step: Fields, result: Fields) -> None:
    output = words_in(result.get("content"))
    if result.get("is_user_declined"):
        settle(step, output, "denied")
    elif result.get("is_error"):
        settle(step, output, "failed", (found := _EXIT.search(output)) and int(found[1]))
    else:
        settle(step, output)
