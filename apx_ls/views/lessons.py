"""Lessons: each with its evidence, and the action that opens a draft of its note."""

from apx_ls import clock
from apx_ls.log.message import Message
from apx_ls.recall.lessons import Correction, Failure
from apx_ls.views.escape import code, counted, fence_for, label, one_line
from apx_ls.views.notes import EDIT_NOTE
from apx_ls.views.page import Offer, Page
from apx_ls.views.transcript import speaker

_MOST_OF_A_DRAFT = 600


def lessons_page(
    project: str, corrections: list[Correction], failures: list[Failure], totals: dict[str, int]
) -> Page:
    page = Page(f"lessons {project}", [f"# Lessons · {label(project)}", ""])
    _heading(page, "Corrections", len(corrections), totals["corrections"])
    for number, (message, repeats) in enumerate(corrections, 1):
        page.row(f"{number}. {label(message.body, 400)}", _draft(message, body=message.body))
        _evidence(page, [message, *repeats], label(repeats[0].body, 70) if repeats else "")
    _heading(page, "Failures", len(failures), totals["failures"])
    for number, failure in enumerate(failures, 1):
        page.row(f"{number}. {code(failure.text, 120)}", _failure_draft(failure))
        fix = f"then worked: {code(failure.fix, 120)}" if failure.fix else "no fix was recorded"
        _evidence(page, failure.messages, f"{code(failure.command, 60)}; {fix}", is_first=True)
    page.lines.append("")
    if len(corrections) + len(failures) < sum(totals.values()):
        more = Offer("Show more lessons", {"limit": max(len(corrections), len(failures)) + 20})
        page.offer("A higher `limit` shows more.", more)
    return page


def _heading(page: Page, name: str, shown: int, total: int) -> None:
    count = f"{shown:,} of {total:,}" if shown < total else f"{total:,}" if total else "none"
    page.lines += [""] * bool(page.lines[-1]) + [f"### {name}: {count}", ""]


def _evidence(page: Page, messages: list[Message], quote: str, is_first: bool = False) -> None:
    """`quote` is from the first message, or else from the second."""
    rows = [quote, ""] if is_first else ["", quote]
    for at, (message, text) in enumerate(zip(messages, rows, strict=False)):
        if text or not at:
            count = counted(len(messages), "conversation") * (not at and len(messages) > 1)
            facts = [speaker(message, False), clock.local(message.time, "%Y-%m-%d"), count, text]
            opened = Offer("Open conversation", {"around": message.id}, "apx.chat")
            page.row(f"   - {' · '.join(filter(None, facts))} · `{message.id}`", opened)


def _draft(source: Message, **text: str) -> Offer:
    return Offer("Draft a note", text | {"kind": "constraint", "message": source.id}, EDIT_NOTE)


def _failure_draft(failure: Failure) -> Offer:
    body = f"{code(failure.command, 200)} failed with {code(failure.text, 300)}."
    if 0 < len(failure.fix) <= _MOST_OF_A_DRAFT:
        fence = fence_for(failure.fix, 3)
        body += f" This then worked:\n\n{fence}{'diff' if failure.is_lint else 'sh'}\n"
        body += f"{failure.fix}\n{fence}"
    title = ("Lint rule " if failure.is_lint else "Command error: ") + failure.name.rstrip(":")
    return _draft(failure.messages[0], title=one_line(title, 80), body=body)
