"""Two texts as the hunks of a unified diff."""

import re
from difflib import unified_diff
from itertools import islice

from apx_ls.evidence.changes import work_in
from apx_ls.evidence.keyed import shared_ends
from apx_ls.ledger.steps import Step

_CONTEXT = 3
_START = re.compile(r"(?<=[-+])(\d+)")


def hunk_lines(before: str, after: str, old_line: int = 1, new_line: int = 1) -> list[str]:
    """The texts start at those lines of their files."""
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    # Comparing costs the square of the length, and most of a file is the same.
    head, tail = (max(count - _CONTEXT, 0) for count in shared_ends(old, new))
    compared = unified_diff(old[head : len(old) - tail], new[head : len(new) - tail], n=_CONTEXT)
    lines = []
    for line in islice(compared, 2, None):
        if line.startswith("@@"):
            _, was, between, now, end = _START.split(line)
            line = f"@@ -{int(was) + head + old_line - 1}{between}"
            line += f"{int(now) + head + new_line - 1}{end}"
        lines.append(line.removesuffix("\n"))
        lines += [] if line.endswith("\n") else ["\\ No newline at end of file"]
    return lines


def counts(lines: list[str]) -> tuple[int, int]:
    """The lines added and removed."""
    signs = [line[0] for line in lines]
    return signs.count("+"), signs.count("-")


def signed_counts(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}"


def ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def step_counts(step: Step) -> tuple[int, int] | None:
    """None for a step that recorded no change of text."""
    changes = work_in([step]).changes if step["status"] == "ok" else []
    pairs = [_counts_between(ended(each.old), ended(each.new)) for each in changes]
    return (sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs)) if pairs else None


def _counts_between(before: str, after: str) -> tuple[int, int]:
    if before and after:
        return counts(hunk_lines(before, after))
    return after.count("\n"), before.count("\n")
