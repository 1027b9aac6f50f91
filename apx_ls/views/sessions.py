"""The list of conversations, with totals."""

from collections.abc import Mapping
from typing import Any

from apx_ls import clock
from apx_ls.search.summaries import Summary, totals_by_agent
from apx_ls.views.inert import INDENT, counted, label, one_line
from apx_ls.views.page import Page


def sessions_page(
    project_name: str, summaries: list[Summary], *, totals: dict[str, dict[str, int]] | None = None
) -> Page:
    """`totals` are by agent, and cover the conversations that are not listed too."""
    lines = [f"# Conversations · {label(project_name)}", ""]
    if not summaries:
        return Page("sessions", [*lines, "_No conversations yet._"])
    for agent, counts in (totals or totals_by_agent(summaries)).items():
        if any(counts.values()):
            lines.append(f"- {label(agent)}: {_totals(counts)}")
    lines.append("")
    for summary in summaries:
        who = " ⇄ ".join(summary.thread.split("~")) or ", ".join(sorted(summary.agents))
        when, channel = clock.local(summary.last), label(summary.channel)
        lines += [f"## {label(who) or channel} · {when} · {channel} · `{summary.last_message}`", ""]
        if summary.title:
            lines += [INDENT + one_line(summary.title), ""]
        lines += [f"_{_totals(summary.as_json())} · session {label(summary.id, 200)}._", ""]
    return Page("sessions", lines)


def _totals(totals: Mapping[str, Any]) -> str:
    parts = [counted(totals["turns"], "turn") if totals["turns"] else "No reply"]
    if totals["actions"]:
        failed = f" ({totals['failed_actions']:,} failed)" if totals["failed_actions"] else ""
        parts.append(counted(totals["actions"], "action") + failed)
    if totals["input_tokens"] or totals["output_tokens"]:
        parts.append(f"{totals['input_tokens']:,} tokens in, {totals['output_tokens']:,} out")
    return ", ".join(parts)
