"""`apx.sessions`: conversations and a2a threads, with totals.

Totals count only the dates asked for. `agents` totals all that match, listed or not.
"""

from typing import TypedDict

from apx_ls.commands.arguments import Filters
from apx_ls.commands.call import Call, Result
from apx_ls.db.prices import CostJson, Prices, added
from apx_ls.db.sessions import SummaryJson, find_sessions, session_totals, totals_by_agent
from apx_ls.shapes import light_dataclass
from apx_ls.views.labels import project_name, scope_name
from apx_ls.views.page import Page
from apx_ls.views.sessions import sessions_page


@light_dataclass
class Arguments(Filters):
    subagents: bool | None = None
    """Only subagents' conversations, or none of them."""


class SessionJson(SummaryJson, CostJson):
    pass


class Answer(TypedDict):
    sessions: list[SessionJson]
    agents: dict[str, dict[str, int]]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = arguments.as_query().where(subagents=arguments.subagents)
    found = find_sessions(call.log, query, arguments.limit)
    is_all = len(found) < arguments.limit
    prices = Prices(call.settings)
    bills = [added(prices.bill(*spend) for spend in each.spends) for each in found]
    data: Answer = {
        "sessions": [
            {**each.as_json(), **bill.as_json()} for each, bill in zip(found, bills, strict=True)
        ],
        "agents": totals_by_agent(found) if is_all else session_totals(call.log, query),
    }

    def page() -> Page:
        owners = {each.owner for each in found} if query.scope == "all" else ()
        projects = {owner: project_name(call.log, owner) for owner in owners}
        name = scope_name(call.log, query.scope)
        return sessions_page(name, found, totals=data["agents"], projects=projects, bills=bills)

    return Result(data, page, sessions=[each.id for each in found])
