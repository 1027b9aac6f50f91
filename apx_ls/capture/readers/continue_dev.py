"""Continue's sessions, from its extensions and its terminal program. Messages have no times."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from apx_ls.capture.last_capture import signature
from apx_ls.capture.readers.documents import Conversation, Document, json_in, listed
from apx_ls.capture.readers.draft import settle
from apx_ls.capture.readers.reader import NotUnderstood, home
from apx_ls.capture.values import (
    Fields,
    at,
    decoded,
    objects_at,
    path_of,
    text_at,
    time_of,
    words_in,
)

_EXIT = re.compile(
    r"(?:Error executing tool \w+: Error \(|Command failed with )exit code (\d{1,9})"
)
_UNNAMED = ("Untitled Session", "New Session")


class Continue(Document):
    runtime = "continue"
    patterns = ("*-*.json",)

    @staticmethod
    def homes() -> list[Path]:
        return [home("CONTINUE_GLOBAL_DIR", ".continue") / "sessions"]

    def origin(self) -> tuple[str, int]:
        return path_of(text_at(json_in(self.path), "workspaceDirectory")), self.stat()[1]

    def conversation(self, document: Any) -> Conversation:
        path, history = Path(self.path), listed(document, "history")
        conversation = Conversation(path.stem, self.stat()[1])
        began = {
            text_at(about, "sessionId"): _time_in(text_at(about, "dateCreated"))
            for about in objects_at(json_in(path.with_name("sessions.json")))
            if about.get("workspaceDirectory") == document.get("workspaceDirectory")
            or about.get("sessionId") == path.stem
        }
        conversation.began = began.get(path.stem, 0)
        if (title := text_at(document, "title")) not in _UNNAMED:
            conversation.title = title
        # In a terminal, a summary replaces the turns so far, whose prompts may come again.
        items = _without_system(history)
        summary = text_at(items[0], "conversationSummary") if items else ""
        conversation.scope += summary
        conversation.take(items[bool(summary) :], _take)
        # A fork starts with another session's messages, and nothing else marks it. A lone exchange
        # of words may just have been repeated.
        if len(drafts := conversation.drafts) > 1 or (drafts and drafts[0].steps):
            older = {name for name, time in began.items() if time < conversation.began}
            files = (str(each) for each in path.parent.iterdir() if each.stem in older)
            ours = _turn_hashes(items)
            shared = (ours & _turn_hashes_in(file, signature(file)) for file in files)
            del drafts[: max(map(len, shared), default=0)]
        return conversation


def _time_in(stamp: str) -> int:
    return time_of(int(stamp) if stamp.isdecimal() else stamp)


def _without_system(history: list[Any]) -> list[Any]:
    return [item for item in history if at(item, "message", "role") != "system"]


def _turn_hashes(items: list[Any]) -> set[int]:
    """For each turn, one of all the messages up to its end."""
    hashes, so_far = set(), 0
    roles = [*(at(item, "message", "role") for item in items), "user"]
    for item, following in zip(items, roles[1:], strict=True):
        so_far = hash((so_far, repr(at(item, "message"))))
        # A summary that no work follows is no turn.
        if following == "user" and not (item is items[0] and at(item, "conversationSummary")):
            hashes.add(so_far)
    return hashes


@lru_cache(maxsize=4096)
def _turn_hashes_in(path: str, _signature: str) -> set[int]:
    return _turn_hashes(_without_system(objects_at(json_in(path), "history")))


def _take(conversation: Conversation, item: Fields) -> None:
    message = item["message"]
    role, text = message["role"], words_in(message.get("content"))
    if role == "user":
        conversation.ask(text.strip() or "[attachment]", text_at(message, "id"))
    elif role == "assistant":
        _respond(conversation, item, text)
    elif role not in ("tool", "thinking"):  # A call's state has its result too.
        raise NotUnderstood.kind(role)


def _respond(conversation: Conversation, item: Fields, text: str) -> None:
    # The turn that a summary cut in two goes on without its prompt.
    draft = conversation.turn if conversation.drafts else conversation.ask(None)
    usage, states = at(item, "message", "usage"), objects_at(item, "toolCallStates")
    draft.answer(text)
    logs = objects_at(item, "promptLogs")
    asked = (text_at(log, "completionOptions", "model") for log in logs)
    draft.model = text_at(usage, "model") or next(filter(None, asked), draft.model)
    if usage:
        details = at(usage, "prompt_tokens_details") or at(usage, "promptTokensDetails") or {}
        draft.count(
            id(item),
            [at(usage, "prompt_tokens") or at(usage, "promptTokens")],
            [at(usage, "completion_tokens") or at(usage, "completionTokens")],
            cached=details.get("cached_tokens", details.get("cachedTokens")),
        )
    for state in states or objects_at(item, "toolCallState"):
        function, status = at(state, "toolCall", "function"), state.get("status")
        args = state.get("parsedArgs") or decoded(at(function, "arguments"))
        step = draft.call(text_at(state, "toolCallId"), text_at(function, "name"), args)
        parts = objects_at(state, "output")
        output = "\n".join(text_at(part, "content") for part in parts)
        stated = [text_at(part, "status") for part in parts] + [output] * (status == "errored")
        codes = (int(found[1]) for each in stated if (found := _EXIT.match(each)))
        if status == "canceled":
            settle(step, output, "denied")
        elif status in ("done", "errored"):
            settle(step, output, "ok" if status == "done" else "failed", next(codes, None))
