"""One conversation under its title, opened at a message or at what a search found in it."""

from apx_ls.db import sessions
from apx_ls.db.query import Query
from apx_ls.log.message import Message
from apx_ls.views.escape import label
from apx_ls.views.hits import best_line, matches_in, matching_steps
from apx_ls.views.labels import plain_title
from apx_ls.views.outline import outline
from apx_ls.views.page import RULE, Offer, Page
from apx_ls.views.transcript import transcript_page

RESUME = "Resume conversation"
_MORE = 1000


def title_of(messages: list[Message]) -> str:
    if threads := {message.thread for message in messages} - {""}:
        return ", ".join(sorted(threads)).replace("~", " ⇄ ")
    is_one = len({message.session for message in messages if not message.is_forgotten}) == 1
    return plain_title(sessions.title_of(messages) if is_one else "", messages) or "Conversation"


def shared_facts(project: str, messages: list[Message]) -> list[str]:
    """What all its messages have in common, so that no heading has to say it."""
    agents = sorted({name for message in messages for name in message.agents})
    channels = {message.channel for message in messages}
    branch = next((message.branch for message in messages if message.branch), "")
    facts = [project, ", ".join(agents), branch and f"on {branch}"]
    facts += channels - {"runtime"} if len(channels) == 1 else ()
    return [label(fact) for fact in facts if fact]


def conversation_page(
    project: str,
    messages: list[Message],
    *,
    facts: bool,
    focus: str | None,
    up_to_now: bool,
    earlier: bool,
    later: bool,
) -> Page:
    """`earlier` and `later` say at which ends messages were left out."""
    title = title_of(messages)
    page = transcript_page(
        f"chat {title}",
        label(title),
        messages,
        facts=facts,
        focus=focus,
        empty="No such conversation.",
        up_to_now=up_to_now and not later,
        whole=True,
    )
    more = {"limit": len(messages) + max(len(messages), _MORE)}
    if earlier:
        page.offer("Earlier messages are left out.", Offer("Show more", more), at=2)
    if later:
        page.lines += [RULE, ""]
        page.offer("Later messages are left out.", Offer("Show more", more))
    if messages:
        parent = messages[0].origin.parent_session
        ways = [Offer("Open parent conversation", {"session": parent}, "apx.chat")] * bool(parent)
        if messages[-1].origin.runtime and not parent:
            named = {"session": messages[-1].id}
            another = Offer("Hand over to another agent", named | {"choose": True}, "apx.resume")
            ways += [Offer(RESUME, named, "apx.resume"), another]
        page.offer(" · ".join(shared_facts(project, messages)), *ways, at=2)
    return page


def land_on_match(page: Page, query: Query) -> None:
    """Mark the query's words everywhere, and open where the message in focus has most of them."""
    page.matches = matches_in(page.lines, query)
    section = next((each for each in outline(page.lines) if each.start == page.focus), None)
    if section is None:
        return
    if query.in_tools:
        message = next(each for each in page.messages if each.id == section.message)
        steps = [section.steps[at] for at in matching_steps(message, query) if section.steps[at:]]
        page.focus = next(iter(steps), page.focus)
    elif own := matches_in(page.lines, query, section.start, section.end + 1):
        page.matches = sorted({*page.matches, *own})
        page.focus = best_line(page.lines, own)


def land_on_step(page: Page, step: int) -> None:
    """Open at a step of the message in focus, counted from 1."""
    for section in outline(page.lines):
        if section.start == page.focus and 0 < step <= len(section.steps):
            page.focus = section.steps[step - 1]
