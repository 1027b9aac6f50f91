"""Messages in order, as a conversation."""

from apx_ls import clock
from apx_ls.ledger.message import Message, text_of
from apx_ls.views.inert import code, counted, indented, label, shown_lines
from apx_ls.views.page import Page
from apx_ls.views.steps import action_group, group_heading, step_details, step_line

YOU = "You"
_MOST_CHARACTERS = 20_000


def heading(message: Message) -> str:
    if message.is_forgotten:
        who = "Forgotten"
    elif message.type == "user":
        speaker = YOU if message.author in ("user", "owner") else label(message.author)
        who = " → ".join(filter(None, [speaker, label(message.agent)]))
    elif message.type == "compact":
        who = "Summary of earlier turns"
    else:
        # An agent that calls itself "You" must not pass for the person.
        speaker = f"“{YOU}”" if label(message.author) == YOU else label(message.author)
        who = " → ".join(filter(None, [speaker, label(message.recipient)]))
    return f"## {who} · {clock.local(message.time)} · {label(message.channel)} · `{message.id}`"


def message_lines(message: Message, facts: bool, whole: bool = False) -> list[str]:
    body = message.body.rstrip()
    shown = body if whole else body[:_MOST_CHARACTERS]
    blocks = [[heading(message)], indented(shown_lines(shown)) if shown else []]
    if len(shown) < len(body):
        more = counted(len(body) - len(shown), "more character")
        blocks.append([f"_… {more}. Open the conversation here to read them._"])
    blocks += [[f"_{remark}_"] for remark in remarks(message)]
    blocks.append(action_group(message, facts))
    return [line for block in blocks if block for line in (*block, "")]


def remarks(message: Message) -> list[str]:
    if message.is_forgotten:
        return ["This message was forgotten."]
    found = []
    if message.type == "tool":
        found.append("No reply has followed these actions.")
    elif message.type == "system" and not message.body:
        found.append(
            label(text_of(message.meta.get("kind")).replace("_", " ").capitalize() or "Event") + "."
        )
    elif message.is_interim:
        found.append("Said on the way; not the final reply.")
    elif message.status == "cancelled":
        found.append("Cancelled.")
    elif message.status == "failed":
        found.append(_failure(message))
    elif not message.body.strip():
        found.append("No words.")
    if recalled := message.recalled:
        found.append(f"Recalled: {', '.join(code(name, 60) for name in recalled[:12])}.")
    return found


def transcript_page(
    name: str,
    title: str,
    messages: list[Message],
    *,
    facts: bool,
    focus: str | None = None,
    empty: str = "Nothing here yet.",
    up_to_now: bool = True,
) -> Page:
    """Opens at the message `focus`, else the last. Only `up_to_now` can a prompt be waiting."""
    page = Page(name, [f"# {title}", ""], messages)
    waiting = _waiting(messages) if up_to_now else set()
    for message in messages:
        if focus in (None, message.id):
            page.focus = len(page.lines)
        page.lines += message_lines(message, facts, whole=message.id == focus)
        if message.id in waiting:
            page.lines += ["_Waiting for a reply…_", ""]
    if not messages:
        page.lines.append(f"_{empty}_")
    return page


def actions_page(message: Message, facts: bool) -> Page:
    lines = [f"# Actions of {label(message.author)}", "", heading(message), ""]
    if not message.trace:
        lines.append("_No tool ran._" if message.trace == [] else "_No actions were recorded._")
        return Page(f"actions {message.id}", lines, [message])
    lines += [group_heading(message, facts), ""]
    for step in message.trace:
        lines += [f"### {step_line(step)}", "", *step_details(step)]
    if interim := [remark.text for remark in message.remarks]:
        lines += ["### Said on the way", "", *indented(shown_lines("\n\n".join(interim)))]
    return Page(f"actions {message.id}", lines, [message])


def _failure(message: Message) -> str:
    reason = message.failure_reason
    known = reason == "failed" or reason in message.body
    return "Failed." if known else f"Failed: {label(reason, 300)}."


def _waiting(messages: list[Message]) -> set[str]:
    """The prompts after which their agent has said nothing in their conversation."""
    last = {
        (message.session, min(message.agents, default="")): message
        for message in messages
        if message.is_prompt or message.is_reply
    }
    ended = {message.session: message for message in messages}
    answered = {message.turn for message in messages if not message.is_prompt}
    return {
        message.id
        for message in last.values()
        # APX's prompts may name no agent, and its agents' notices expect no answer.
        if message.is_prompt
        and (
            message.turn not in answered
            if message.turn
            else message.type == "user" and ended[message.session] is message
        )
    }
