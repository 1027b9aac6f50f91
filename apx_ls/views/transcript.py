"""Messages in order, as a conversation."""

from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

from apx_ls import clock
from apx_ls.db.find import Source, messages_named
from apx_ls.db.sessions import titles_of
from apx_ls.log import ids
from apx_ls.log.message import Message, text_of
from apx_ls.log.steps import Step
from apx_ls.log.store import Store
from apx_ls.views.escape import code, counted, indented, label, shown_lines
from apx_ls.views.labels import Labels, labels_among, plain_title
from apx_ls.views.page import PERHAPS_REWOUND, Page
from apx_ls.views.steps import action_group, group_heading, run_lines

_NOTE = "note:"
_LAST_REPLIES = 10
_MOST_NAMED = 12
YOU = "You"
WAITING = "_Waiting for a reply…_"
_MOST_CHARACTERS = 20_000
_drawn: WeakKeyDictionary[Message, tuple[object, list[str]]] = WeakKeyDictionary()
"""A followed view is drawn again for each new message, and for each piece of a streamed one."""


def _recalled_titles(messages: list[Message]) -> dict[str, str]:
    """For each message that the latest of these recalled, the title of its conversation."""
    replies = [each for each in messages if each.owner and each.recalled][-_LAST_REPLIES:]
    sources = {owner: Source(Store.of_project(owner)) for owner in {it.owner for it in replies}}
    return {
        name: _title(sources[reply.owner], name)
        for reply in replies
        for name in filter(ids.is_id, reply.recalled[:_MOST_NAMED])
    }


def _recalled_remark(recalled: list[str], titles: Mapping[str, str]) -> str:
    named, others = [], len(recalled[_MOST_NAMED:])
    for name in recalled[:_MOST_NAMED]:
        if title := titles.get(name) if ids.is_id(name) else name.removeprefix(_NOTE):
            named.append("the note " * name.startswith(_NOTE) + f"“{label(title, 50)}”")
        else:
            others += 1
    rest = [counted(others, "other message" if named else "earlier message")] * bool(others)
    return f"Recalled: {', '.join([*dict.fromkeys(named), *rest])}."


def _title(source: Source, message_id: str) -> str:
    message = next(iter(messages_named(source, [message_id])), None)
    if message is None or message.is_forgotten:
        return ""
    return plain_title(titles_of(source, [message.session]).get(message.session, ""), [message])


def heading(message: Message, labels: Labels | None = None, facts: bool = False) -> str:
    labels = labels or Labels()
    parts = [speaker(message, labels.addressee), message.about + clock.local(message.time)]
    parts += [label(message.channel)] * labels.channel
    parts += [label(place, 50) for place in labels.places.get(message.id, ())]
    if facts and _has_unbacked_claim(message):
        parts.append("⚠ unbacked claim")
    return f"## {' · '.join(parts)} · `{message.id}`"


def speaker(message: Message, addressee: bool) -> str:
    if message.is_forgotten:
        return "Forgotten"
    if message.type == "compact":
        return "Summary of earlier turns"
    if message.type == "user":
        name = YOU if message.author in ("user", "owner") else label(message.author)
        return " → ".join(filter(None, [name, label(message.agent) if addressee else ""]))
    # An agent that calls itself "You" must not pass for the person.
    name = f"“{YOU}”" if label(message.author) == YOU else label(message.author)
    return " → ".join(filter(None, [name, label(message.recipient)]))


def in_order(message: Message) -> Iterator[str | list[Step]]:
    """What came before a reply's last words: each remark, and each run of steps between them."""
    trace, done = message.trace or [], 0
    for text, after in message.remarks:
        if trace[done:after]:
            yield trace[done:after]
        done = max(done, after)
        if text.strip():
            yield text.strip("\r\n").rstrip()
    if trace[done:]:
        yield trace[done:]


def message_lines(
    message: Message, facts: bool, whole: bool = False, labels: Labels | None = None
) -> list[str]:
    labels = labels or Labels()
    titles = [labels.recalled.get(name) for name in message.recalled]
    how = (facts, whole, labels.channel, labels.addressee, labels.places.get(message.id), titles)
    drawn = _drawn.get(message)
    if drawn is None or drawn[0] != how:
        drawn = _drawn[message] = how, _lines_of(message, facts, whole, labels)
    return list(drawn[1])


def _lines_of(message: Message, facts: bool, whole: bool, labels: Labels) -> list[str]:
    blocks = [[heading(message, labels, facts)]]
    if message.asked:
        blocks.append([f"_Asked: {label(message.asked, 1000)}_"])
    on_the_way = list(in_order(message)) if message.remarks else []
    for part in (*on_the_way, message.body.rstrip()):
        blocks += _speech(part, whole) if isinstance(part, str) else [run_lines(part)]
    blocks += [[f"_{remark}_"] for remark in remarks(message, labels)]
    if on_the_way and message.trace:
        blocks.append([group_heading(message, facts)])
    else:
        blocks.append(action_group(message, facts))
    return [line for block in blocks if block for line in (*block, "")]


def remarks(message: Message, labels: Labels | None = None) -> list[str]:
    """What the view itself has to say about a message."""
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
    elif not message.said.strip():
        found.append("No words.")
    elif message.is_interjection and not message.asked:
        found.append("Said during the turn below.")
    if message.is_rewound:
        found.append(PERHAPS_REWOUND if message.is_perhaps_rewound else "Taken back by a rewind.")
    if recalled := message.recalled:
        found.append(_recalled_remark(recalled, labels.recalled if labels else {}))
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
    whole: bool = False,
    labels: Labels | None = None,
) -> Page:
    """Opens at the message `focus`, else the last. Only `up_to_now` can a prompt be waiting."""
    page = Page(name, [f"# {title}", ""], messages)
    waiting = _waiting(messages) if up_to_now else set()
    labels = (labels or labels_among(messages))._replace(recalled=_recalled_titles(messages))
    for message in messages:
        if focus in (None, message.id):
            page.focus = len(page.lines)
        page.lines += message_lines(message, facts, whole or message.id == focus, labels)
        if message.id in waiting:
            page.lines += [WAITING, ""]
    if not messages:
        page.lines += [f"_{empty}_", ""]
    return page


def _speech(text: str, whole: bool) -> list[list[str]]:
    shown = text if whole else text[:_MOST_CHARACTERS]
    blocks = [indented(shown_lines(shown))] if shown else []
    if len(shown) < len(text):
        more = counted(len(text) - len(shown), "more character")
        blocks.append([f"_… {more}. Open the conversation here to read them._"])
    return blocks


def _failure(message: Message) -> str:
    reason = message.failure_reason
    known = reason == "failed" or reason in message.body
    if known:
        return "Failed."
    # An escape would show as a backslash, and inside code nothing needs one.
    shown = label(reason := reason.rstrip(". "), 300)
    return f"Failed: {code(reason, 300)}." if "\\" in shown else f"Failed: {shown}."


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


def _has_unbacked_claim(reply: Message) -> bool:
    if not reply.is_reply or reply.trace is None:
        return False
    # The rules' patterns are slow to compile, and most replies give them no cause.
    from apx_ls.steps.checks import shows_failure

    if reply.trace and not shows_failure(reply.trace):
        return False
    from apx_ls.db.backing import without_backing

    return without_backing(reply) is not None
