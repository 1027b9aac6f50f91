"""`apx.sessions`: conversations and a2a threads, with totals."""

from typing import Any, TypedDict

from apx_ls.commands.arguments import Filters
from apx_ls.commands.call import Call, Result
from apx_ls.search.sessions import find_sessions
from apx_ls.search.summaries import totals_by_agent
from apx_ls.views.sessions import sessions_page

Arguments = Filters


class Answer(TypedDict):
    sessions: list[dict[str, Any]]
    agents: dict[str, dict[str, int]]


def run(call: Call, arguments: Filters) -> Result[Answer]:
    found = find_sessions(call.log, arguments.as_query(), arguments.limit)
    data: Answer = {
        "sessions": [each.as_json() for each in found],
        "agents": totals_by_agent(found),
    }
    return Result(data, lambda: sessions_page(call.project.name, found))
