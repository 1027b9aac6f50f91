"""A conversation as a Markdown document for someone who has neither the log nor the editor."""

import re
from collections.abc import Callable
from html import escape

from markdown_it import MarkdownIt

from apx_ls import clock
from apx_ls.db.conversations import Subagent
from apx_ls.log.message import Message
from apx_ls.log.steps import Step, changed_paths, outcome_of
from apx_ls.steps.paths import recorded_paths
from apx_ls.views import steps
from apx_ls.views.conversation import shared_facts, title_of
from apx_ls.views.escape import code, counted, fence_for, label, one_line, shown_lines
from apx_ls.views.labels import labels_among
from apx_ls.views.steps import MARKS, group_heading, step_details, subject_of
from apx_ls.views.transcript import in_order, remarks, speaker

_CODE_OR_ACTIVE = re.compile(r"(\\.|(?<!`)(`+)(?!`).{1,1000}?(?<!`)\2(?!`))|<|!(?=\[)")
_ACTIVE = ("html_block", "html_inline", "image")
_HARMLESS_LINK = re.compile(r"(?i:https?:|mailto:)|[^:]*(?:/.*|:\d+(?::\d+)?)?$")
"""Any other scheme, such as `command:`, can make an editor act."""
_DEEPER = 3
"""Its headings go this many levels down, below the document's own."""
_MOST_LINES = 20
Children = Callable[[list[Message]], list[Subagent]]


def prose(text: str) -> list[str]:
    """No HTML and no images, which would load from elsewhere. What stays unsafe is fenced."""
    lines = shown_lines(text)
    tokens = MarkdownIt("commonmark", {"html": False}).parse("\n".join(lines))
    verbatim: set[int] = set()
    for token in tokens:
        first, end = token.map or (0, 0)
        if token.type in ("fence", "code_block"):
            verbatim.update(range(first, end))
        elif token.type == "heading_open" and token.markup[0] == "#":
            deeper = "#" * min(len(token.markup) + _DEEPER, 6)
            lines[first] = lines[first].replace(token.markup, deeper, 1)
        elif token.type == "heading_open":
            lines[end - 1] = f"\n{lines[end - 1]}"  # Parted from its underline.
    tamed = [
        line if at in verbatim else _CODE_OR_ACTIVE.sub(lambda it: it[1] or _entity(it[0]), line)
        for at, line in enumerate(lines)
    ]
    if tokens and tokens[-1].type == "fence" and not _is_contained(tamed):
        tamed.append(tokens[-1].markup)
    if _is_contained(tamed):
        return "\n".join(tamed).split("\n")
    fence = fence_for(text, 3)
    return [fence, *shown_lines(text), fence]


def _entity(character: str) -> str:
    return "&lt;" if character == "<" else "&#33;"


def _is_contained(lines: list[str]) -> bool:
    defined: dict[str, object] = {}
    *tokens, opening, _, _ = MarkdownIt().parse("\n".join(["# -", *lines, "", "# -"]), defined)
    inside = [each for token in tokens[3:] for each in (token, *(token.children or ()))]
    return (
        (opening.tag, opening.level) == ("h1", 0)
        and len(tokens) >= 3
        and not defined
        and all(_HARMLESS_LINK.match(str(each.attrs.get("href", ""))) for each in inside)
        and not any(each.type in _ACTIVE or each.tag in ("h1", "h2", "h3") for each in inside)
    )


def document(project: str, messages: list[Message], children: Children, facts: bool) -> str:
    """`children` gives the subagents of a conversation."""
    first, last = (clock.local(message.time) for message in (messages[0], messages[-1]))
    about = [*shared_facts(project, messages), counted(len(messages), "message")]
    about += [first if first == last else f"{first} to {last}", code(messages[0].session, 200)]
    lines = [f"# {label(title_of(messages))}", "", " · ".join(about), ""]
    if any(message.trace for message in messages):
        lines += [
            "_Long output is cut, and files that were read are left out. JSON exports have all._",
            "",
        ]
    lines += _conversation(messages, children, facts)
    return "\n".join(lines).rstrip("\n") + "\n"


def _conversation(messages: list[Message], children: Children, facts: bool) -> list[str]:
    waiting, addressee = list(children(messages)), labels_among(messages).addressee

    def subagents(due: list[Subagent]) -> list[str]:
        lines = []
        for each in due:
            waiting.remove(each)
            inner = [f"**Subagent: {label(title_of(each.messages))}**", ""]
            inner += _conversation(each.messages, children, facts)
            lines += [*(f"> {line}".rstrip() for line in inner[:-1]), ""]
        return lines

    lines: list[str] = []
    for message in messages:
        ended = "" if message.status == "ok" else f" · {message.status}"
        lines += [
            f"## {speaker(message, addressee)} · {message.about}{clock.local(message.time)}{ended}",
            "",
        ]
        if message.asked:
            lines += [f"_Asked: {label(message.asked, 1000)}_", ""]
        for part in in_order(message):
            if isinstance(part, str):
                lines += [*prose(part), ""]
                continue
            for step in part:
                lines += _step(step)
                lines += subagents([each for each in waiting if each.was_started_by(step)][:1])
        if message.is_reply:
            lines += subagents([each for each in waiting if each.messages[0].time < message.time])
        if message.body.strip():
            lines += [*prose(message.body.strip("\r\n").rstrip()), ""]
        lines += [line for remark in remarks(message) for line in (f"_{remark}_", "")]
        if message.step_count:
            lines += [group_heading(message, facts), ""]
    return lines + subagents(list(waiting))


def _step(step: Step) -> list[str]:
    """Folded, where the reader's Markdown allows it."""
    summary = f"{MARKS[outcome_of(step)]} {escape(one_line(step['tool'], 60))}"
    paths = [] if "command" in step else recorded_paths(step)
    if subject := one_line(" ".join(paths) or subject_of(step), 120):
        summary += f" <code>{escape(subject, quote=False)}</code>"
    if step["status"] != "ok":
        summary += f" — {steps.ending(step)}"
    elif outcome_of(step) == "unknown":
        summary += " — outcome unknown"
    elif paths and not changed_paths(step):
        return [f"<p>{summary}</p>", ""]  # What it read is in the repository.
    details = step_details(step, _MOST_LINES)
    return [f"<details><summary>{summary}</summary>", "", *details, "</details>", ""]
