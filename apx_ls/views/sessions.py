"""The list of conversations, two lines for each, with totals and costs."""

from collections.abc import Mapping, Sequence
from typing import Any

from apx_ls import clock
from apx_ls.db.prices import Bill
from apx_ls.db.sessions import Summary, totals_by_agent
from apx_ls.views.escape import counted, label, rounded
from apx_ls.views.labels import plain_title
from apx_ls.views.page import RULE, Offer, Page

ESTIMATES = "Costs are estimates at list prices, not your bill."
_MORE, _AGENTS_ATOP = 200, 3


def dollars(bill: Bill) -> str:
    """Empty where no tokens were recorded."""
    if bill.cost is None:
        return "no price" if bill.unpriced else ""
    amount = f"${bill.cost:,.{2 * (bill.cost < 99.995)}f}"
    if 0 < bill.cost < 0.005:
        amount = "under $0.01"
    return f"{amount} + unpriced" if bill.unpriced else amount


def sessions_page(
    project_name: str,
    summaries: list[Summary],
    *,
    totals: dict[str, dict[str, int]],
    projects: Mapping[str, str],
    bills: Sequence[Bill],
) -> Page:
    """`totals` by agent cover unlisted conversations too. `projects` names each one's owner."""
    page = Page(f"sessions {project_name}", [f"# Conversations · {label(project_name)}", ""])
    if not summaries:
        page.lines.append("_No conversations yet._")
        return page
    by_agent = totals_by_agent(summaries)
    busiest = sorted((totals or by_agent).items(), key=lambda entry: -entry[1]["turns"])
    agents = [f"- {label(name)}: {_totals(sums)}" for name, sums in busiest if any(sums.values())]
    costs = [dollars(bill) if bill.cost is not None else "" for bill in bills]
    page.lines += [*agents[:_AGENTS_ATOP], *[f"_{ESTIMATES}_"] * any(costs), ""]
    page.focus = len(page.lines)
    for summary, cost in zip(summaries, costs, strict=True):
        who = " ⇄ ".join(summary.thread.split("~")) or ", ".join(sorted(summary.agents))
        title = label(plain_title(summary.title), 70) or label(who) or "Untitled"
        project = label(projects.get(summary.owner, ""))
        named = " · ".join(filter(None, [title, project, clock.local(summary.last)]))
        facts = [
            label(who) if summary.thread or len(by_agent) > 1 else "",
            label(summary.channel) if summary.channel not in ("runtime", "a2a") else "",
            _totals(summary.as_json()),
            cost,
            f"session {label(summary.id, 200)}.",
        ]
        page.lines += [
            f"## {named} · `{summary.last_message}`",
            f"_{' · '.join(filter(None, facts))}_",
        ]
    more = bool(totals) and totals != by_agent
    page.lines += ["", RULE, ""] * (more or len(agents) > _AGENTS_ATOP)
    if more:
        older = Offer("Show more conversations", {"limit": len(summaries) + _MORE})
        page.offer("There are older conversations.", older)
    if others := agents[_AGENTS_ATOP:]:
        page.lines += ["_The other agents:_", "", *others]
    return page


def work_done(totals: Mapping[str, Any]) -> str:
    turns = counted(totals["turns"], "turn") if totals["turns"] else "No reply"
    ends = [f"{n:,} {end}" for end in ("failed", "denied") if (n := totals[f"{end}_actions"])]
    actions = counted(totals["actions"], "action") + f" ({', '.join(ends)})" * bool(ends)
    return f"{turns}, {actions}" if totals["actions"] else turns


def _totals(totals: Mapping[str, Any]) -> str:
    given, made = totals["input_tokens"], totals["output_tokens"]
    tokens = f", {rounded(given)} tokens in, {rounded(made)} out"
    return work_done(totals) + tokens * bool(given or made)
