"""What Claude Code's tool calls and results hold: outcomes, patches, plans and a person's words."""

import re
from collections.abc import Iterator

from apx_ls.capture.readers.claude_speech import speech_in
from apx_ls.capture.readers.draft import settle
from apx_ls.capture.readers.tools import exit_codes
from apx_ls.capture.readers.values import Fields, at, objects_at, text_at, words_in
from apx_ls.ledger.steps import Hunk

_REFUSAL = re.compile(
    r"doesn't want to (proceed|take this action)|requires approval|haven't granted it"
    r"|^Permission (to use|for this action|for this tool use) .*denied|was blocked\. For security"
)
_COMMENT = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*?"
    r"(?:the user said|reason for the rejection):\s*(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)


def settle_step(step: Fields, block: Fields, details: object) -> None:
    """`details` is the row's `toolUseResult`."""
    output = words_in(block.get("content")) or block.get("content")
    if not block.get("is_error"):
        settle(step, output)
        if step.get("writes") and type(details) is dict:
            _keep_patch(step, details)
        return
    opening = output[:300] if type(output) is str else ""
    codes = exit_codes(opening.partition("\n")[0])
    refused = not codes and _REFUSAL.search(opening)
    settle(step, output, "denied" if refused else "failed", codes[0] if codes else None)


def said_through(tool: str, args: object) -> str:
    """What the agent tells the person by calling a tool."""
    if tool == "AskUserQuestion":
        return "\n\n".join(text_at(each, "question") for each in objects_at(args, "questions"))
    return text_at(args, "plan") if tool == "ExitPlanMode" else ""


def heard_through(step: Fields, block: Fields, details: object) -> Iterator[tuple[str, str]]:
    """What the person put into a call's result, each with the question that it answers."""
    if step["status"] == "denied":
        comment = _COMMENT.fullmatch(words_in(block.get("content")))
        if comment and (speech := speech_in(comment[1])).kind == "typed":
            yield speech.text, ""
    elif step["tool"] == "AskUserQuestion" and type(answers := at(details, "answers")) is dict:
        for question, answer in answers.items():
            chosen = ", ".join(map(str, answer)) if type(answer) is list else words_in(answer)
            notes = text_at(details, "annotations", question, "notes")
            yield "\n\n".join(dict.fromkeys((chosen, notes))), question


def _keep_patch(step: Fields, details: Fields) -> None:
    if details.get("type") == "create":
        step["edits"] = [edit | {"kind": "create"} for edit in step.get("edits", ())]
        return
    patch = details.get("structuredPatch")
    before = text_at(details, "originalFile") or text_at(details, "originalFileContents")
    after = _applied(step, before)
    # An empty patch also stands for one that was too large to make.
    if type(patch) is not list or not (patch or (before and before == after)):
        return
    hunks = [
        Hunk(
            path=step["writes"][0],
            old_start=hunk["oldStart"],
            new_start=hunk["newStart"],
            lines=[line.removesuffix("\r") for line in hunk["lines"] if line[:1] != "\\"],
        )
        for hunk in patch
    ]
    if "\t" in before or "\t" in after:
        reach = max(
            (max(h["old_start"], h["new_start"]) + len(h["lines"]) for h in hunks), default=0
        )
        sides = before.split("\n", reach), after.split("\n", reach)
        for hunk in hunks:
            hunk["lines"] = list(_with_tabs(hunk, *sides))
    step["hunks"] = hunks


def _applied(step: Fields, text: str) -> str:
    every = at(step["args"], "replace_all") is True
    for edit in step.get("edits", ()):
        old, new = edit["old"], edit["new"]
        text = text.replace(old, new, -1 if every else 1) if old else new
    return text


def _with_tabs(hunk: Hunk, before: list[str], after: list[str]) -> Iterator[str]:
    """The recorded patch is the one that was shown, with spaces for the tabs of its indents."""
    old, new = max(hunk["old_start"] - 1, 0), max(hunk["new_start"] - 1, 0)
    for line in hunk["lines"]:
        sign = line[:1]
        true = "".join(after[new : new + 1] if sign == "+" else before[old : old + 1])
        yield sign + true.removesuffix("\r") if true.strip() == line[1:].strip() else line
        old, new = old + (sign != "+"), new + (sign != "-")
