"""A reply's steps with their arguments and results, and one step whole."""

from apx_ls.db.query import Query
from apx_ls.log.message import Message
from apx_ls.log.steps import Step
from apx_ls.views.escape import indented, label, shown_lines
from apx_ls.views.hits import best_line, matches_in
from apx_ls.views.page import Offer, Page
from apx_ls.views.steps import group_heading, step_details, step_line
from apx_ls.views.transcript import heading, in_order

_MOST_LINES = 20


def actions_page(message: Message, facts: bool) -> Page:
    """Opens at the last step that failed. A long part is cut, and leads to the rest."""
    page = _opening(message, f"Actions of {label(message.author)}", f"of {message.author}")
    if not message.trace:
        page.lines.append(
            "_No tool ran._" if message.trace == [] else "_No actions were recorded._"
        )
        return page
    page.lines += [group_heading(message, facts), ""]
    number = 0
    for part in in_order(message):
        if isinstance(part, str):
            page.lines += ["### Said on the way", "", *indented(shown_lines(part)), ""]
            continue
        for step in part:
            number += 1
            if step["status"] == "failed" and number > 1:
                page.focus = len(page.lines)
            _add_step(page, step, {"message": message.id, "step": number})
    return page


def step_page(message: Message, number: int, query: Query | None = None) -> Page:
    """Step `number`, from 1. It opens at what the query finds, else at the end of a failure."""
    step = (message.trace or [])[number - 1]
    title = f"Step {number:,} of {message.step_count:,}"
    page = _opening(message, title, f"{title} {step['tool']}")
    page.lines += [f"### {step_line(step)}", "", *step_details(step)]
    page.matches = matches_in(page.lines, query) if query else []
    if page.matches:
        page.focus = best_line(page.lines, page.matches)
    elif step["status"] != "ok":
        lines = [*page.lines, "**Arguments**"]
        page.focus = lines.index("**Arguments**") - 2
    return page


def _opening(message: Message, title: str, name: str) -> Page:
    return Page(f"actions {name}", [f"# {title}", "", heading(message), ""], [message])


def _add_step(page: Page, step: Step, place: dict[str, object]) -> None:
    details = step_details(step, _MOST_LINES)
    page.lines += [f"### {step_line(step)}", "", *details]
    if details != step_details(step):
        page.offer(
            f"Step {place['step']} is cut short.", Offer("Show all of it", place, "apx.actions")
        )
