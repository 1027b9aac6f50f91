"""A conversation as a Markdown document for someone who has neither the log nor the editor."""

from collections.abc import Callable
from html import escape

from apx_ls import clock
from apx_ls.db.conversations import Subagent
from apx_ls.ledger.message import Message
from apx_ls.ledger.steps import Step, changed_paths, outcome_of
from apx_ls.steps.paths import recorded_paths
from apx_ls.views import output
from apx_ls.views.conversation import shared_facts, title_of
from apx_ls.views.inert import code, counted, label, one_line
from apx_ls.views.labels import labels_among
from apx_ls.views.prose import prose
from apx_ls.views.steps import MARKS, group_heading, step_details, subject_of
from apx_ls.views.transcript import in_order, remarks, speaker

_MOST_LINES = 20
Children = Callable[[list[Message]], list[Subagent]]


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
        lines += [f"## {speaker(message, addressee)} · {clock.local(message.time)}{ended}", ""]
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
        summary += f" — {output.ending(step)}"
    elif outcome_of(step) == "unknown":
        summary += " — outcome unknown"
    elif paths and not changed_paths(step):
        return [f"<p>{summary}</p>", ""]  # What it read is in the repository.
    details = step_details(step, _MOST_LINES)
    return [f"<details><summary>{summary}</summary>", "", *details, "</details>", ""]
