"""VS Code's chat sessions: a log of changes to one document, or the older document itself."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import Path, PurePosixPath
from typing import Any

from apx_ls.capture.readers.draft import Draft, settle
from apx_ls.capture.readers.reader import MISSHAPEN, NotUnderstood
from apx_ls.capture.readers.tools import READERS, WRITERS, hear_answers
from apx_ls.capture.readers.transcript import Transcript
from apx_ls.capture.readers.vscode import EDITIONS, folder_of_window, out_of_reach, user_folders
from apx_ls.capture.values import Fields, at, decoded, objects_at, path_of, text_at, time_of
from apx_ls.log.message import count_of

# The view and the model know some tools by different names. Steps take the model's.
_RENAMED = {
    "find_text_in_files": "grep_search",
    "find_files": "file_search",
    "list_directory": "list_dir",
    "search_codebase": "semantic_search",
    "replace_string": "replace_string_in_file",
    "multi_replace_string": "multi_replace_string_in_file",
    "insert_edit": "insert_edit_into_file",
}
_EDIT_MARKS = ("undoStop", "codeblockUri", "textEditGroup", "notebookEditGroup")
_CLOSING_FENCE = re.compile(r"\A\n?`{3,}$", re.MULTILINE)
_OPENING_FENCE = re.compile(r"^`{3,}\w*\n?\Z", re.MULTILINE)
_COMPLETE, _CANCELLED, _FAILED = 1, 2, 3
_DENIED, _SKIPPED = 0, 5
_OUR_PARTICIPANT = "apx.participant"
"""`@apx` in the chat panel, which logs its own turns."""


class Copilot(Transcript):
    runtime = "copilot"
    patterns = ("*/chatSessions/*.jsonl", "*/chatSessions/*.json")
    out_of_reach = staticmethod(out_of_reach)

    @staticmethod
    def homes() -> list[Path]:
        return [user / "workspaceStorage" for user in user_folders(*EDITIONS)]

    def origin(self) -> tuple[str, int]:
        return folder_of_window(Path(self.path).parents[1]), self.stat()[1]

    def reset(self) -> None:
        self._document: Fields = {"requests": []}
        self._touched: set[int] = set()

    def read(self, is_ours: Callable[[str], bool]) -> Iterator[Draft]:
        yield from super().read(is_ours)
        self._draw_up()
        yield from self.hand_over()

    def take(self, record: Fields) -> None:
        kind = record.get("kind")
        if kind == 0 or "requests" in record:
            document = record["v"] if kind == 0 else record
            requests = list(document.get("requests") or ())
            self._draw_up()
            self._document = document | {"requests": requests}
            self._touched = set(range(len(requests)))
        elif kind not in (1, 2, 3):
            raise NotUnderstood.kind(kind)
        elif record["k"][0] == "requests":
            self._change(kind, record["k"], record)
        elif record["k"] == ["customTitle"]:
            self._document["customTitle"] = record.get("v")
            self._touched.update(range(len(self._document["requests"]))[-1:])

    def _change(self, kind: int, path: list[str | int], record: Fields) -> None:
        requests = self._document["requests"]
        if len(path) == 1:
            # A request that is edited or retried leaves the document, but it did happen.
            self._draw_up()
            kept = record.get("i", len(requests)) if kind == 2 else 0
            if kept < 0:
                raise NotUnderstood("a negative position")
            requests[kept:] = list(record.get("v") or ())
            self._touched = set(range(kept, len(requests)))
            return
        holder = requests
        for name in path[1:-1]:
            holder = holder[name]
        if kind == 2:
            if isinstance(holder, dict) and holder.get(path[-1]) is None:
                holder[path[-1]] = []
            items = holder[path[-1]]
            items[record.get("i", len(items)) :] = record.get("v") or ()
        else:
            holder[path[-1]] = record.get("v")
        self._touched.add(int(path[1]))

    def _draw_up(self) -> None:
        session = text_at(self._document, "sessionId") or Path(self.path).stem
        requests, touched, self._touched = self._document["requests"], self._touched, set()
        # Old versions give only the conversation a time, and restored ones give many the same.
        began, times = time_of(self._document.get("creationDate")), [0]
        for request in requests if touched else ():
            stated = time_of(at(request, "timestamp")) or began
            times.append(max(stated, times[-1] and times[-1] + 2))
        for position in sorted(touched):
            try:
                drafts = _drafts_of(requests[position], session, times[position + 1])
            except MISSHAPEN as error:
                self.not_understood(error)
                continue
            for following in times[position + 2 : position + 3] if drafts else ():
                drafts[0].last_time = min(drafts[0].last_time, following - 1)
            if drafts and position == len(requests) - 1:
                drafts[0].title = text_at(self._document, "customTitle")
            self.version = text_at(requests[position], "agent", "extensionVersion") or self.version
            for draft in drafts:
                self.changed(draft)


def _drafts_of(request: Fields, session: str, time: int) -> list[Draft]:
    if text_at(request, "agent", "id") == _OUR_PARTICIPANT:
        return []
    if not time:
        raise NotUnderstood("a request without a time")
    prompt = text_at(request, "confirmation") or text_at(request, "message", "text")
    prompt = prompt or text_at(request, "message")
    model = text_at(request, "modelId").removeprefix("copilot/")
    if model in ("", "auto"):
        model = text_at(request, "result", "metadata", "resolvedModel") or model
    draft = Draft(
        key=text_at(request, "requestId") or f"{session}:{time}",
        prompt=None if request.get("isSystemInitiated") else prompt.strip() or None,
        time=time,
        session=session,
        model=model or None,
        marks_end=True,
    )
    parts = objects_at(request, "response")
    _respond(draft, [part for part in parts if not part.get("subAgentInvocationId")], request)
    _conclude(draft, request)
    tasks = {text_at(p, "toolCallId"): p for p in parts if at(p, "toolSpecificData", "prompt")}
    return [draft, *(_subagent(draft, name, task, parts) for name, task in tasks.items())]


def _respond(draft: Draft, parts: list[Fields], request: Fields) -> None:
    # A call is written again as it advances. It keeps its first place, and its last state.
    shown = {
        text_at(part, "toolCallId") or str(position): part
        for position, part in enumerate(parts)
        if part.get("kind") == "toolInvocationSerialized"
    }
    rounds = objects_at(request, "result", "metadata", "toolCallRounds")
    calls = [call for each in rounds for call in objects_at(each, "toolCalls")]
    results = at(request, "result", "metadata", "toolCallResults")
    paired = _paired(shown, calls)
    for call in () if shown else calls:
        _call(draft, text_at(call, "id"), {}, call, results)
    words = ""
    for position, part in enumerate(parts):
        kind, name = part.get("kind"), text_at(part, "toolCallId") or str(position)
        if kind == "toolInvocationSerialized" and name not in draft.steps:
            draft.say(words)
            words = ""
            _call(draft, name, shown[name], paired.get(name, {}), results)
        elif kind == "textEditGroup":
            _edited(draft, part)
        elif kind == "questionCarousel":
            hear_answers(draft, text_at(part, "resolveId"), _answers(part), draft.time + 1)
        elif kind == "inlineReference":
            words += f"`{_reference(part)}`"
        elif kind in (None, "markdownContent", "markdownVuln"):
            text = text_at(part, "value") or text_at(part, "content", "value")
            # An edit is shown inside an empty code block, which is not something that was said.
            if position and parts[position - 1].get("kind") in _EDIT_MARKS:
                text = _CLOSING_FENCE.sub("", text)
            if any(p.get("kind") in _EDIT_MARKS for p in parts[position + 1 : position + 2]):
                text = _OPENING_FENCE.sub("", text)
            words += text
    draft.say(words)


def _paired(shown: dict[str, Fields], calls: list[Fields]) -> dict[str, Fields]:
    """The model's calls, which have the arguments, by the ids of their parts in the view."""
    by_id = {text_at(call, "id").partition("__vscode")[0]: call for call in calls}
    paired = {name: by_id.pop(name) for name in shown if name in by_id}
    names, rest = [name for name in shown if name not in paired], list(by_id.values())
    # Either list may lack some, and an early part of the model's is dropped when it is summarised.
    ours, theirs = [_tool(shown[name]) for name in names], [text_at(c, "name") for c in rest]
    matcher = SequenceMatcher(None, ours[::-1], theirs[::-1], autojunk=False)
    for one, other, size in matcher.get_matching_blocks():
        paired |= {names[-1 - one - n]: rest[-1 - other - n] for n in range(size)}
    return paired


def _tool(part: Fields) -> str:
    name = text_at(part, "toolId")
    if name.startswith("copilot_"):
        name = re.sub("[A-Z]", r"_\g<0>", name.removeprefix("copilot_")).lower()
    return _RENAMED.get(name, name)


def _call(draft: Draft, name: str, part: Fields, call: Fields, results: Any) -> None:
    data, details = part.get("toolSpecificData"), part.get("resultDetails")
    said = part.get("pastTenseMessage") or part.get("invocationMessage")
    args = decoded(call.get("arguments") or at(data, "input") or at(details, "input"))
    line = at(data, "commandLine")
    command = text_at(line, "userEdited") or text_at(line, "original") or text_at(data, "command")
    described = {"command": command} if command else {"description": _text(said)}
    step = draft.call(name, text_at(call, "name") or _tool(part), args or described)
    kind = step["tool"].lower()
    if command:
        step["command"] = command
    elif kind in READERS | WRITERS and isinstance(uris := at(said, "uris"), dict):
        field = "reads" if kind in READERS else "writes"
        step[field] = step.get(field) or [*filter(None, map(path_of, uris.values()))]
    output = (
        _text(at(results, text_at(call, "id"), "content"))
        or text_at(data, "terminalCommandOutput", "text")
        or _text(at(data, "output") or at(data, "result") or at(details, "output") or details)
    )
    confirmed = part.get("isConfirmed")
    if confirmed is False or at(confirmed, "type") in (_DENIED, _SKIPPED):
        settle(step, output, "denied")
    elif at(details, "isError") or part.get("resultError") or output.startswith("ERROR while call"):
        settle(step, output or _text(part.get("resultError")), "failed")
    elif part.get("isComplete") is not False:
        settle(step, output, exit_code=at(data, "terminalCommandState", "exitCode"))


def _text(value: Any, depth: int = 0) -> str:
    """The words in a Markdown string, or in the tree that a tool's result is rendered from."""
    if isinstance(value, str) or depth > 50:
        return value if isinstance(value, str) else ""
    if isinstance(value, list):
        return "".join(_text(child, depth + 1) for child in value)
    inner = at(value, "value") or at(value, "node") or at(value, "children") or at(value, "text")
    return ("\n" if at(value, "lineBreakBefore") else "") + (
        _text(inner, depth + 1) if inner else ""
    )


def _edited(draft: Draft, group: Fields) -> None:
    """Text that went into a file. It speaks for the call that made it, if that has no arguments."""
    if not (path := path_of(group.get("uri"))):
        return
    writers = [step for step in draft.steps.values() if step["tool"].lower() in WRITERS]
    name = PurePosixPath(path).name
    named = [s for s in writers if any(each.endswith(name) for each in s.get("writes") or [name])]
    step = named[-1] if named else draft.call("", "edit", {"description": f"Edited {name}"})
    if not named:
        settle(step, None)
    if at(step, "args", "description") is not None:
        edits = [edit for batch in group.get("edits") or () for edit in objects_at(batch)]
        new = "".join(text_at(edit, "text") for edit in edits)
        step["writes"] = [*step.get("writes", ()), path]
        step["edits"] = [*step.get("edits", ()), {"path": path, "old": "", "new": new}]


def _answers(carousel: Fields) -> list[tuple[str, list[Any]]]:
    answers = []
    for question in objects_at(carousel, "questions"):
        given = at(carousel, "data", text_at(question, "id"))
        chosen = at(given, "selectedValues") or [at(given, "selectedValue") or given]
        asked = _text(question.get("message")) or text_at(question, "title")
        answers.append((asked, [*chosen, at(given, "freeformValue")]))
    return answers


def _reference(part: Fields) -> str:
    target = part.get("inlineReference")
    named = text_at(part, "name") or text_at(target, "name")
    return named or PurePosixPath(path_of(at(target, "uri") or target)).name


def _conclude(draft: Draft, request: Fields) -> None:
    result, state = request.get("result"), at(request, "modelState", "value")
    elapsed = count_of(at(result, "timings", "totalElapsed")) % 86_400_000
    draft.touch(time_of(at(request, "modelState", "completedAt")) or time_of(draft.time + elapsed))
    tokens_in, tokens_out = None, request.get("completionTokens")
    # The other counts are the last call's, which is the whole turn only if no tool ran.
    if not draft.steps and len(objects_at(result, "metadata", "toolCallRounds")) <= 1:
        tokens_in = at(result, "usage", "promptTokens") or at(result, "metadata", "promptTokens")
        tokens_in = tokens_in or request.get("promptTokens")
        tokens_out = tokens_out or at(result, "usage", "completionTokens")
        tokens_out = tokens_out or at(result, "metadata", "outputTokens")
    draft.count(None, [tokens_in], [tokens_out])
    error = text_at(result, "errorDetails", "message")
    if state == _CANCELLED or request.get("isCanceled") or error == "Canceled":
        draft.end("cancelled")
    elif state == _FAILED or error:
        draft.end("failed", error)
    elif state == _COMPLETE or (state is None and result is not None):
        draft.end()


def _subagent(asker: Draft, name: str, task: Fields, parts: list[Fields]) -> Draft:
    data = task["toolSpecificData"]
    draft = Draft(
        key=f"{asker.key}:{name}",
        prompt=text_at(data, "prompt"),
        time=asker.time + 1,
        session=name or asker.key,
        parent=asker.session,
        agent=text_at(data, "agentName"),
        marks_end=True,
    )
    _respond(draft, [part for part in parts if part.get("subAgentInvocationId") == name], {})
    if answer := text_at(data, "result"):
        draft.answer(answer)
        draft.end()
    elif asker.status:
        draft.leave()
    return draft
