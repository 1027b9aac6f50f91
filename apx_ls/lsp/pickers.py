"""The rows of a plugin's picker for search and recall, each with the command that opens it."""

from typing import Any

from apx_ls.commands.call import Result
from apx_ls.db.query import parse_search
from apx_ls.views.hits import matching_steps
from apx_ls.views.outline import outline


def picker_rows(result: Result[Any], regex: bool) -> list[dict[str, Any]]:
    """A row says what the hit's heading does: who, when, and in which conversation."""
    if not (result.page and result.data.get("excerpts")):
        return []
    page, rows = result.page(), []
    headings = {section.message: section.title for section in outline(page.lines)}
    query = parse_search(page.query, regex)
    for message, excerpt in zip(page.messages, result.data["excerpts"], strict=True):
        # A conversation does not show tools' text, so a hit in it opens the step.
        step = next(iter(matching_steps(message, query)), None) if query.in_tools else None
        place = (
            {"around": message.id} if step is None else {"message": message.id, "step": step + 1}
        )
        code = f" · code: {status}" if (status := message.meta.get("code")) else ""
        rows.append(
            {
                "label": excerpt or "(no words)",
                "detail": headings.get(message.id, "") + code,
                "command": "apx.chat" if step is None else "apx.actions",
                "arguments": place | {"query": page.query, "regex": regex},
            }
        )
    return rows
