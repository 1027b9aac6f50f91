"""Two texts as the hunks of a unified diff."""

import re

from apx_ls.evidence.changes import work_in
from apx_ls.evidence.comparing import Comparison
from apx_ls.ledger.steps import Step

_CONTEXT = 3


def hunk_lines(before: str, after: str, old_line: int = 1, new_line: int = 1) -> list[str]:
    """The texts start at those lines of their files."""
    old, new = (re.findall(r".*\n|.+", text) for text in (before, after))
    lines = []
    for group in Comparison(old, new).get_grouped_opcodes(_CONTEXT):
        was = _range(old_line + group[0][1], group[-1][2] - group[0][1])
        lines.append(f"@@ -{was} +{_range(new_line + group[0][3], group[-1][4] - group[0][3])} @@")
        for kind, start, end, new_start, new_end in group:
            signed = [(" " if kind == "equal" else "-") + line for line in old[start:end]]
            signed += [f"+{line}" for line in new[new_start:new_end] if kind != "equal"]
            for line in signed:
                lines += [line[:-1]] if line[-1] == "\n" else [line, "\\ No newline at end of file"]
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


def _range(start: int, count: int) -> str:
    """An empty one is numbered by the line before it."""
    return str(start) if count == 1 else f"{start - (not count)},{count}"
