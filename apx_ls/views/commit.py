"""What made a commit or a range, fit to paste into a pull request."""

from apx_ls import clock
from apx_ls.blame.commits import CommitConversation, FinalCheck, Share
from apx_ls.blame.git_history import RevisionRange
from apx_ls.blame.requests import Requests
from apx_ls.log.message import Message
from apx_ls.secrets.masking import mask_title
from apx_ls.views.authors import agent_of, excerpt
from apx_ls.views.escape import code, counted, label
from apx_ls.views.page import RULE, Page
from apx_ls.views.steps import MARKS
from apx_ls.views.transcript import YOU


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
        title = f"`{span.tip:.8}`: {label(mask_title(span.subjects[span.commits[0]]))}"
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
                page.lines += [f"_{clock.local(prompt.time)} · {_part(shares)}_", ""]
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
