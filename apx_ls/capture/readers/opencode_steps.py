"""A response of OpenCode's model, and its tool calls, which versions 1 and 2 store much alike."""

from typing import Any

from apx_ls.capture.readers.diffs import note_creation, note_hunks
from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.questions import hear_answers
from apx_ls.capture.readers.values import Fields, at, objects_at, text_at, time_of, words_in

_REFUSALS = ("rejected permission", "prevents you from using this specific tool", "user declined")
_FEEDBACK = "with the following feedback: "


def spoken(part: Fields) -> str:
    own = part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    return text_at(part, "text") if own else ""


def respond(draft: Draft, name: str, message: Fields, parts: list[Fields]) -> None:
    draft.go_on()
    draft.touch(time_of(at(message, "time", "created")))
    draft.model = text_at(message, "modelID") or text_at(message, "model", "id") or draft.model
    for part in parts:
        draft.say(spoken(part))
        if part.get("type") == "tool":
            _call(draft, part)
    tokens = message.get("tokens")
    cached, written = at(tokens, "cache", "read"), at(tokens, "cache", "write")
    tokens_in = [at(tokens, "input"), cached, written]
    tokens_out = [at(tokens, "output"), at(tokens, "reasoning")]
    draft.count(name, tokens_in, tokens_out, cached=cached, cache_write=written)
    completed, error = time_of(at(message, "time", "completed")), message.get("error")
    draft.touch(completed)
    if not completed:
        draft.presumed = "cancelled"
    elif (kind := text_at(error, "name") or text_at(error, "type")) in (
        "MessageAbortedError",
        "aborted",
    ):
        draft.end("cancelled")
    elif kind:
        draft.end("failed", text_at(error, "data", "message") or text_at(error, "message") or kind)
    elif message.get("finish") != "tool-calls":
        draft.end()
    elif any(step["status"] == "denied" for step in [*draft.steps.values()][-1:]):
        draft.end("cancelled")  # A refusal stops the agent.


def _call(draft: Draft, part: Fields) -> None:
    state, tool = part.get("state"), text_at(part, "tool") or text_at(part, "name")
    step = draft.call(text_at(part, "callID") or text_at(part, "id"), tool, at(state, "input"))
    ended = time_of(at(state, "time", "end") or at(part, "time", "completed")) or draft.last_time
    if at(state, "status") == "completed":
        _completed(draft, step, state, ended)
    elif at(state, "status") == "error":
        error = text_at(state, "error") or text_at(state, "error", "message")
        rejected = at(state, "error", "type") == "permission.rejected"
        refused = rejected or any(words in error for words in _REFUSALS)
        settle(step, error, "denied" if refused else "failed")
        if refused:
            # Version 2 stores a person's comment bare, where it stores a rule's refusal.
            bare = rejected and not error.startswith("Permission denied")
            draft.hear(step["id"], error if bare else error.partition(_FEEDBACK)[2], ended)


def _completed(draft: Draft, step: Fields, state: Any, time: int) -> None:
    """It ran to its end, which is also so of a tool that does not exist or a command killed."""
    about = at(state, "metadata")
    killed = "command" in step and isinstance(about, dict) and about.get("exit", 0) is None
    within = any(call.get("status") == "error" for call in objects_at(about, "toolCalls"))
    failed = step["tool"] == "invalid" or at(about, "error") or killed or within
    output = state.get("output") or words_in(state.get("content"))
    settle(step, output, "failed" if failed else "ok", at(about, "exit"))
    files = objects_at(about, "files")
    note_hunks(step, text_at(files[0], "patch") if len(files) == 1 else text_at(about, "diff"))
    if at(about, "exists") is False or str(output).startswith("Created file"):
        note_creation(step)
    if step["tool"] == "question" and isinstance(answers := at(about, "answers"), list):
        asked = [text_at(each, "question") for each in objects_at(step, "args", "questions")]
        hear_answers(draft, step["id"], zip(asked, answers, strict=False), time)
