"""Masking secrets in a command's result: its data and its page."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from apx_ls.commands.call import Call, Result
from apx_ls.recall.masking import mask_for
from apx_ls.secrets.masking import Mask
from apx_ls.views.page import Page

_LINK = re.compile(r"(\[redacted [\w ]+\])(?=[(\[:])")


def masked(call: Call, result: Result[Any], everywhere: bool) -> Result[Any]:
    mask = mask_for(call.log, {*result.sessions, *_sessions_in(result.data)}, everywhere)
    data, draw = mask.data(result.data), result.page

    def page() -> Page:
        assert draw
        return _masked_page(draw(), mask)

    return Result(data, page if draw else None)


def _sessions_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for child in value:
            yield from _sessions_in(child)
    elif isinstance(value, dict):
        if isinstance(value.get("session"), str):
            yield value["session"]
        for name in value.keys() - {"trace", "meta"}:
            yield from _sessions_in(value[name])


def _masked_page(page: Page, mask: Mask) -> Page:
    # Markdown would take a marker with a bracket after it for a link.
    lines = [_LINK.sub(r"\1 ", line) for line in mask.lines(page.lines)]
    matches = [
        each
        for each in page.matches
        if lines[each.line][: each.end] == page.lines[each.line][: each.end]
    ]
    now = {old: new for old, new in zip(page.lines, lines, strict=True) if old != new}
    return replace(
        page,
        name=mask.text(page.name),
        lines=lines,
        matches=matches,
        offers={now.get(line, line): offers for line, offers in page.offers.items()},
    )
