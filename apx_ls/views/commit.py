"""The review of a commit or a range, fit to paste into a pull request."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from apx_ls import clock
from apx_ls.blame.commits import CommitConversation, Origins
from apx_ls.blame.final_checks import FinalCheck
from apx_ls.blame.git_history import RevisionRange
from apx_ls.blame.reasons import Passage
from apx_ls.secrets.scanning import shortened
from apx_ls.steps.paths import file_name
from apx_ls.views.blame import agent_of, unlinked
from apx_ls.views.escape import code, counted, label
from apx_ls.views.page import RULE, Offer, Page
from apx_ls.views.steps import MARKS
from apx_ls.views.transcript import YOU

MOST_CONVERSATIONS = 4
_MOST_LINES = 40
_MOST_CHECKS = 3
_MOST_FILES = 4
_WIDTH = 320
# Outside code, a forge would notify the person that `@name` names.
_CODE = re.compile(r"`([^`]+)`|(?<!\w)(@[\w/-]+)")


class Part(NamedTuple):
    """What the review says of one conversation."""

    conversation: CommitConversation
    title: str
    reasons: list[Passage]
    """The most telling first."""
    corrections: list[Passage]


def commit_page(
    span: RevisionRange,
    origins: Origins,
    parts: list[Part],
    checks: list[FinalCheck],
    mask: Callable[[str], str],
    full: bool,
) -> Page:
    """Texts are masked before they are cut and escaped, which would hide a secret from the mask."""
    if ".." in span.name:
        title = f"{code(span.name)}: {counted(len(span.commits), 'commit')}"
    else:
        title = f"`{span.tip:.8}`: {label(mask(span.commits[0].subject))}"
    page = Page(f"commit {span.name}", [f"# What made {title}", "", _share(span, origins), ""])
    if any(share.edits for each in origins.conversations for share in each.shares):
        page.lines += [*_checks(checks, bool(origins.unknown), mask, full), ""]
    rest = _rest(origins, origins.conversations[len(parts) :], full)
    # Each has a heading, its files and two blank lines; the end has a rule and a notice.
    room = _MOST_LINES - len(page.lines) - 4 * len(parts) - len(rest) - 4
    quotes = _fitted(parts, None if full else room)
    for part, own in zip(parts, quotes, strict=True):
        _add_part(page, part, own, mask, full)
    page.lines += [RULE, "", *rest, *[""] * bool(rest)] if parts or rest else []
    if parts and not full:
        said = sum(len(part.corrections) for part in parts)
        left = said - sum(
            q in p.corrections for p, own in zip(parts, quotes, strict=True) for q in own
        )
        notice = f"Left out: {counted(left, 'correction')}. " * bool(left)
        page.offer(f"{notice}This is a summary.", Offer("Show all", {"full": True}))
        page.hint = "`--full` shows every turn and file."
    return page


def _fitted(parts: list[Part], room: int | None) -> list[list[Passage]]:
    """Each conversation's best reason, then a correction, and so on in turn."""
    ranked = [
        (2 * rank + kind, at, quote)
        for at, part in enumerate(parts)
        for kind, quotes in enumerate((part.reasons, part.corrections))
        for rank, quote in enumerate(quotes)
    ]
    kept = [quote for *_, quote in sorted(ranked, key=lambda each: each[:2])[:room]]
    return [[q for q in (*part.reasons, *part.corrections) if q in kept] for part in parts]


def _add_part(
    page: Page, part: Part, quotes: list[Passage], mask: Callable[[str], str], full: bool
) -> None:
    conversation, first = part.conversation, part.conversation.shares[0].reply
    facts = [
        label(mask(part.title), 80),
        label(agent_of(first)),
        clock.local(first.time, "%Y-%m-%d"),
        _contribution(conversation),
    ]
    page.lines += [f"## {' · '.join(facts)} · `{first.id}`", ""]
    page.messages.append(first)
    for quote in quotes:
        message = quote.message
        who = YOU if message.type == "user" else label(agent_of(message))
        who += ", correcting" * (quote in part.corrections)
        opens = Offer("Open conversation", {"around": message.id}, "apx.chat")
        page.row(f"- {who}: “{_prose(mask(quote.text))}”", opens)
    if files := conversation.files:
        names = Counter(map(file_name, files))
        short = {it: it if full or names[file_name(it)] > 1 else file_name(it) for it in files}
        page.lines.append(f"- Files: {_listed(files, lambda path: code(short[path], 200), full)}")
    page.lines += [""] * bool(quotes or files)


def _prose(text: str) -> str:
    """On one line, with its code still code and nothing else active."""
    text = shortened(" ".join(unlinked(text).replace("**", "").split()), _WIDTH)
    pieces, at = [], 0
    for found in _CODE.finditer(text):
        pieces += [_plain(text[at : found.start()]), code(found[1] or found[2], _WIDTH)]
        at = found.end()
    return "".join([*pieces, _plain(text[at:])])


def _plain(text: str) -> str:
    """A label keeps no space at its ends. Between two code spans, nothing would fuse them."""
    return " ".join(label(word, _WIDTH) for word in text.split(" "))


def _share(span: RevisionRange, origins: Origins) -> str:
    if not span.commits:
        return "This range holds no commit."
    talks = counted(sum(not each.is_lead for each in origins.conversations), "conversation")
    if all(each.is_lead for each in origins.conversations) and not origins.withheld:
        return f"No recorded turn is known to have had a part in its {counted(span.added, 'line')}."
    if not span.added:
        return f"It adds no line of text. {talks} had a part in it."
    return (
        f"Agents wrote {origins.written:,} of {counted(span.added, 'added line')} "
        f"({origins.written * 100 // span.added}%), in {talks}."
    )


def _checks(
    checks: list[FinalCheck], has_unknown: bool, mask: Callable[[str], str], full: bool
) -> list[str]:
    if not checks:
        return ["No check is known to have run on this code."]
    # Failures always show, and then the widest and latest runs.
    ranked = sorted(checks, key=lambda each: (each.passed is False, len(each.kinds)))
    shown = checks if full else [each for each in checks if each in ranked[-_MOST_CHECKS:]]
    failed = sum(each.passed is False for each in checks)
    total = f" ({len(shown)} of {len(checks)}; {failed} failed)" * (len(shown) < len(checks))
    doubt = ", though lines of unknown origin may be newer" * has_unknown
    lines = [f"Checks after the last recorded edit of code{total}{doubt}:"]
    for check in shown:
        command = code(shortened(" ".join(mask(check.command).split()), 160), 160)
        if check.passed is None:
            lines.append(f"- {command} ran; its result is not recorded")
        else:
            mark, outcome = (MARKS["ok"], "passed") if check.passed else (MARKS["failed"], "failed")
            lines.append(f"- {mark} {command} {outcome}")
    return lines


def _contribution(conversation: CommitConversation) -> str:
    added, shares = conversation.added, conversation.shares
    removed = sum(each.removed for each in shares)
    parts = [counted(added, "line")] * bool(added)
    parts += [f"removed {counted(removed, 'line')}"] * bool(removed and not added)
    parts += ["committed"] * any(each.committed for each in shares)
    return ", ".join(parts) or "only a lead: it changed these files, and wrote like lines"


def _rest(origins: Origins, folded: list[CommitConversation], full: bool) -> list[str]:
    lines = []
    if folded:
        added = counted(sum(each.added for each in folded), "line")
        lines.append(f"- {counted(len(folded), 'smaller conversation')}: {added}")
    if origins.withheld:
        lines.append(f"- Another project's conversations: {counted(origins.withheld, 'line')}")

    def place(path: str) -> str:
        stretches = _stretches(origins.unknown[path])
        longest = sorted(stretches, key=len, reverse=True)[: None if full else 2]
        numbers = (
            f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in stretches if s in longest
        )
        more = ",…" * (len(longest) < len(stretches))
        cause = ", not UTF-8" * (path in origins.unreadable)
        return code(f"{path}:{','.join(numbers)}{more}", 2000) + cause

    if counts := Counter({path: len(rows) for path, rows in origins.unknown.items()}):
        total = counted(counts.total(), "line")
        lines.append(f"- Of unknown origin, {total}: {_listed(counts, place, full)}")
    return lines


def _stretches(rows: list[int]) -> list[range]:
    """As line numbers."""
    groups = (list(group) for _, group in groupby(enumerate(rows), lambda it: it[1] - it[0]))
    return [range(group[0][1] + 1, group[-1][1] + 2) for group in groups]


def _listed(files: Counter[str], name: Callable[[str], str], full: bool) -> str:
    shown = files.most_common(None if full else _MOST_FILES)
    names = [name(path) + f" ({count:,})" * bool(count and len(files) > 1) for path, count in shown]
    more = len(files) - len(shown)
    return ", ".join(names) + f" and {counted(more, 'more file')}" * bool(more)
