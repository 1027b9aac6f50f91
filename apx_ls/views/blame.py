"""The view of a diff, and the names that views of blame share."""

import re

from apx_ls.blame.diffs import Diff
from apx_ls.blame.line_diff import signed_counts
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
from apx_ls.views.page import Page

NOTHING = "No edit is recorded."
_MOST_GAPS = 10
_FILE_LINK = re.compile(r"\[([^\[\]\n]+)\]\(<?(?:/|[A-Za-z]:[\\/])[^()\n]*\)")


def agent_of(reply: Message) -> str:
    """A subagent's own name, such as `general-purpose`, would not say whose it is."""
    name = (reply.origin.parent_session and reply.origin.runtime) or reply.author
    return one_line(name, 24)


def unlinked(text: str) -> str:
    """Codex links each file that it names by its whole path, which would fill a short quotation."""
    return _FILE_LINK.sub(r"\1", text)


def first_words(text: str, width: int = WIDTH) -> str:
    return visible(shortened(mask_title(title_from(text)), width))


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
