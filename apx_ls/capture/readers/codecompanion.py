"""The chats that codecompanion-history saves for CodeCompanion: no times, and no turn's tokens."""

from pathlib import Path
from typing import Any

from apx_ls.capture.readers.documents import Conversation, Document, json_in, listed
from apx_ls.capture.readers.draft import settle
from apx_ls.capture.readers.reader import NotUnderstood, neovim_folders
from apx_ls.capture.values import Fields, at, decoded, objects_at, text_at, time_of, words_in

# A result has no flag, only these openings.
_REFUSED = ("The user rejected", "The user declined", "The user cancelled", "User rejected")
_FAILED = ("There was an error", "**Error:**", "Error", "Internal error", "Failed")
_WRITTEN = ("Edited", "Created", "Deleted")


class CodeCompanion(Document):
    runtime = "codecompanion"
    patterns = ("*.json",)

    @staticmethod
    def homes() -> list[Path]:
        folders = neovim_folders("XDG_DATA_HOME", ".local/share")
        return [data / "codecompanion-history" / "chats" for data in folders]

    def origin(self) -> tuple[str, int]:
        chat = json_in(self.path)
        return text_at(chat, "cwd") or text_at(chat, "project_root"), self.stat()[1]

    def conversation(self, document: Any) -> Conversation:
        name, messages = Path(self.path).stem, listed(document, "messages")
        saved, written = _seconds(document.get("updated_at")), self.stat()[1]
        # Two saves can fall in one second, and a copied file has a later time.
        conversation = Conversation(name, min(saved + 999, written) if saved else written)
        conversation.began, conversation.title = _seconds(name), text_at(document, "title")
        conversation.take(messages, _take)
        for draft in conversation.drafts[-1:]:  # Earlier turns may have had another.
            draft.model = text_at(document, "settings", "model") or None
        return conversation


def _take(conversation: Conversation, message: Fields) -> None:
    role, text = message["role"], words_in(message.get("content")).strip()
    if call_id := text_at(message, "tools", "call_id") or text_at(message, "tool_call_id"):
        if step := conversation.step(call_id):
            failed = not text.startswith(_WRITTEN) if "writes" in step else text.startswith(_FAILED)
            refused = text.startswith(_REFUSED)
            settle(step, text, "denied" if refused else "failed" if failed else "ok")
    elif role == "user":
        attached = message.get("context") or at(message, "_meta", "tag")
        if text and at(message, "opts", "visible") and not attached:
            conversation.ask(text)
    elif role == "llm":
        draft = conversation.turn
        draft.answer(text)
        for call in objects_at(message, "tools", "calls") or objects_at(message, "tool_calls"):
            args = decoded(at(call, "function", "arguments"))
            draft.call(text_at(call, "id"), text_at(call, "function", "name"), args)
    elif role != "system":
        raise NotUnderstood.kind(role)


def _seconds(value: Any) -> int:
    return time_of(int(value) * 1000) if str(value).isdecimal() else 0
