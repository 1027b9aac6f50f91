"""Views of who changed what: a commit's conversations, and a diff."""

from apx_ls import clock
from apx_ls.blame.commits import CommitConversation, FinalCheck, Share
from apx_ls.blame.diffs import Diff
from apx_ls.blame.git_history import RevisionRange
from apx_ls.blame.line_diff import signed_counts
from apx_ls.blame.requests import Requests
from apx_ls.db.titles import WIDTH, title_from
from apx_ls.log.message import Message
from apx_ls.log.steps import Step
from apx_ls.secrets.masking import mask_title
from apx_ls.secrets.scanning import shortened
from apx_ls.views.escape import (
    code,
    counted,
    indented,
    label,
    one_line,
    shown_lines,
    visible,
)
from apx_ls.views.page import RULE, Page
from apx_ls.views.steps import MARKS
from apx_ls.views.transcript import YOU

NOTHING = "No edit is recorded."
_MOST_GAPS = 10


def agent_of(reply: Message) -> str:
    """A subagent's own name, such as `general-purpose`, would not say whose it is."""
    name = (reply.origin.parent_session and reply.origin.runtime) or reply.author
    return one_line(name, 24)


def first_words(text: str, width: int = WIDTH) -> str:
    return visible(shortened(mask_title(title_from(text)), width))


def excerpt(text: str, most_lines: int, width: int = 500) -> list[str]:
    lines = [line for line in shown_lines(shortened(text.strip(), width)) if line.strip()]
    return indented(lines[:most_lines] + ["…"] * (len(lines) > most_lines))


def commit_page(
    revision: str,
    span: RevisionRange,
    conversations: list[CommitConversation],
    checks: list[FinalCheck],
    requests: Requests,
) -> Page:
    if ".." in revision:
        title = f"{code(revision)}: {counted(len(span.commits), 'commit')}"
    else:
        title = f"`{span.tip:.8}`: {label(mask_title(span.commits[0].subject))}"
    page = Page(f"commit {revision}", [f"# What made {title}", "", _share(span, conversations), ""])
    for conversation in conversations:
        turns: dict[Message, list[Share]] = {}
        for share in conversation.shares:
            turns.setdefault([*requests.behind(share.reply), share.reply][0], []).append(share)
        first = next(iter(turns))
        who = f"{YOU} → {label(agent_of(conversation.shares[0].reply))}"
        day = clock.local(first.time, "%Y-%m-%d")
        page.lines += [f"## {who} · {day} · {_part(conversation.shares)} · `{first.id}`", ""]
        page.messages.append(first)
        for prompt, shares in turns.items():
            if len(turns) > 1:
                page.lines += [f"_{prompt.about}{clock.local(prompt.time)} · {_part(shares)}_", ""]
            said = excerpt(prompt.body, 6) if prompt.is_prompt else []
            page.lines += [*said, ""] if said else ["_Its prompt was not recorded._", ""]
    if any(share.edits for each in conversations for share in each.shares):
        page.lines += [RULE, "", "**Checks after the last edit**", ""]
        page.lines += [_check_line(check) for check in checks]
        page.lines += [] if checks else ["_None is recorded._"]
    return page


def _share(span: RevisionRange, conversations: list[CommitConversation]) -> str:
    if not span.commits:
        return "This range holds no commit."
    conversations = [each for each in conversations if not each.is_lead]
    if not conversations:
        return f"No recorded turn is known to have had a part in its {counted(span.added, 'line')}."
    written, talks = sum(each.added for each in conversations), len(conversations)
    if not span.added:
        return f"It adds no line of text. {counted(talks, 'conversation')} had a part in it."
    return (
        f"Agents wrote {written:,} of {counted(span.added, 'added line')} "
        f"({written * 100 // span.added}%), in {counted(talks, 'conversation')}."
    )


def _part(shares: list[Share]) -> str:
    added, removed = sum(each.added for each in shares), sum(each.removed for each in shares)
    parts = [counted(added, "line")] * bool(added)
    parts += [f"removed {counted(removed, 'line')}"] * bool(removed and not added)
    parts += ["committed"] * any(each.committed for each in shares)
    return ", ".join(parts) or "only a lead: it changed these files, and wrote like lines"


def _check_line(check: FinalCheck) -> str:
    if check.passed is None:
        return f"- {code(check.command, 160)} ran; its result is not recorded"
    mark, outcome = (MARKS["ok"], "passed") if check.passed else (MARKS["failed"], "failed")
    return f"- {mark} {code(check.command, 160)} {outcome}"


def gaps(diff: Diff) -> list[tuple[str | None, str, str]]:
    """Why it may be incomplete: a path or None for any, what happened to it, and the command."""
    found = {
        (path, "changed" if path else "may have changed files", _cause(step)): None
        for path, step in diff.unseen
    }
    return list(found)


def diff_page(name: str, title: str, diff: Diff) -> Page:
    counts = [file.counts for file in diff.files]
    totals = signed_counts(sum(each[0] for each in counts), sum(each[1] for each in counts))
    summary = f"{counted(len(counts), 'file')}, {totals}" if counts else f"_{NOTHING}_"
    lines = [f"# {title}", "", summary, ""]
    unseen = gaps(diff)
    for path, what, cause in unseen[:_MOST_GAPS]:
        lines += [
            f"_Incomplete: {code(cause, 120)} {what} {code(path or '', 200)}".rstrip() + "._",
            "",
        ]
    if len(unseen) > _MOST_GAPS:
        lines += [
            f"_Incomplete in {len(unseen) - _MOST_GAPS:,} more ways; `--json` lists all._",
            "",
        ]
    for file, count in zip(diff.files, counts, strict=True):
        lines += [f"## {label(file.path, 200)} · {signed_counts(*count)}", ""]
        lines += [line for remark in file.remarks for line in (f"_{remark}_", "")]
        lines += [*indented(shown_lines("\n".join(file.hunks))), ""]
    return Page(f"diff {name}", lines)


def _cause(step: Step) -> str:
    return step.get("command") or step["tool"]
