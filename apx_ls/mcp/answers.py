"""A command's result as an agent gets it: only speech, and cut to a size."""

from bisect import bisect_left
from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from apx_ls.apc.project import Project
from apx_ls.db.query import Query
from apx_ls.jsontext import strings_in
from apx_ls.views.hits import spans_in

SHORT_ANSWER, MAX_ANSWER = 5000, 30_000
"""In characters."""
_NARROWEST = 120
_FEWEST_FIELDS = 32
_FROM_A_CONVERSATION = 2


def selected(data: dict[str, Any], project: Project, query: Query) -> dict[str, Any]:
    chosen = {name: value for name, value in data.items() if value not in (None, "")}
    for for_editors in ("excerpts", "offerMeaning", "words"):
        chosen.pop(for_editors, None)
    if "notes" in data:
        chosen["notes"] = [
            note | {"path": project.relative(note["path"]), "line": note["line"] + 1}
            for note in data["notes"]
        ]
    if "messages" in chosen:
        chosen["messages"] = [_speech(each, query) for each in data["messages"] if _is_shown(each)]
    if "message" in data:
        chosen["message"] = _speech(data["message"], query) | {"trace": data["message"]["trace"]}
    if "caveat" in data:
        chosen["lines"] = _stretches(data["lines"])
    return chosen


def _stretches(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    stretches = []
    for _, alike in groupby(lines, itemgetter("commit", "message")):
        first, *rest = alike
        stretches.append(first | {"end": first["line"] + len(rest)})
    return stretches


def _is_shown(message: dict[str, Any]) -> bool:
    interim = message["meta"].get("streamed") and not message["meta"].get("final")
    return message["type"] in ("user", "agent", "tool") and not interim


def _speech(message: dict[str, Any], query: Query) -> dict[str, Any]:
    kept = ("id", "ts", "channel", "session", "type", "author", "body")
    speech = {name: message[name] for name in kept}
    passage = message["meta"].get("passage") or _matching_remark(message, query)
    if passage and passage != message["body"].strip():
        speech["passage"] = passage
    if code := message["meta"].get("code"):
        speech["code"] = code
    if trace := message["trace"]:
        ends = [step["status"] for step in trace]
        speech |= {"actions": len(trace), "failed_actions": ends.count("failed")}
        speech |= {"denied_actions": ends.count("denied")} if "denied" in ends else {}
    if message["meta"].get("failed") or message["meta"].get("exit_code"):
        speech["failed"] = True
    if message["meta"].get("status") == "cancelled":
        speech["cancelled"] = True
    if message["meta"].get("rewound") == "perhaps":
        speech["rewound"] = "Not known: the user took this back, or went on in another terminal."
    elif message["meta"].get("rewound"):
        speech["rewound"] = "The user took this turn back. It is no request and no decision."
    return speech


def _matching_remark(message: dict[str, Any], query: Query) -> str | None:
    """What a search found, where that was said before the final reply."""
    if not (query.terms or query.pattern) or spans_in(message["body"], query):
        return None
    remarks = strings_in(message["meta"].get("interim"))
    return next((text for text in remarks if spans_in(text, query)), None)


def varied(messages: list[dict[str, Any]], most: int) -> list[dict[str, Any]]:
    """Each text once, and at most two messages of a conversation."""
    kept: dict[str, dict[str, Any]] = {}
    counts = Counter[str]()
    for message in filter(_is_shown, messages):
        text = message["meta"].get("passage") or message["body"] or message["id"]
        if text not in kept and counts[message["session"]] < _FROM_A_CONVERSATION:
            kept[text] = message
            counts[message["session"]] += 1
    return list(kept.values())[:most]


def as_passages(messages: list[dict[str, Any]]) -> None:
    """What matched takes the place of each body."""
    for message in messages:
        if "passage" in message:
            message |= {"body": message.pop("passage"), "excerpt": True}


def bounded(data: dict[str, Any], query: Query, size: int, more: str) -> str:
    """As JSON. Long texts give way first, then long lists. `more` says how to get what was cut."""

    def text(width: int, items: int) -> str:
        left_out = Counter[str]()
        cut = _cut(_for_first_lines(data, items), "", width, items, query, left_out)
        if left_out:
            cut["left_out"] = left_out
        if more and cut != data:
            cut["more"] = f"{more} {data.get('more', '')}".strip()
        return orjson.dumps(cut).decode()

    if len(whole := orjson.dumps(data).decode()) <= size:
        return whole
    narrowest = _NARROWEST * (2 if size == SHORT_ANSWER else 1)
    counts = range(size // 20)
    items = bisect_left(counts, True, 1, key=lambda n: len(text(narrowest, n)) > size) - 1
    widths = range(narrowest, size, 20)
    return text(
        widths[bisect_left(widths, True, 1, key=lambda n: len(text(n, items)) > size) - 1], items
    )


def _for_first_lines(data: dict[str, Any], count: int) -> dict[str, Any]:
    """Of a file's authors, only the turns that the lines which are kept refer to."""
    if not isinstance(turns := data.get("turns"), dict):
        return data
    names = (line["message"] for line in data["lines"][:count])
    return data | {"turns": {name: turns[name] for name in names if name in turns}}


def _cut(
    value: Any, name: str, width: int, items: int, query: Query, left_out: Counter[str]
) -> Any:
    if isinstance(value, dict):
        is_table = name and all(isinstance(row, dict) for row in value.values())
        kept = list(value.items())[: items if is_table else max(items, _FEWEST_FIELDS)]
        left_out += {name[:40]: len(value) - len(kept)}
        return {key[:width]: _cut(it, key, width, items, query, left_out) for key, it in kept}
    if isinstance(value, list):
        left_out += {name[:40]: max(len(value) - items, 0)}
        return [_cut(child, name, width, items, query, left_out) for child in value[:items]]
    if not isinstance(value, str) or len(value) <= width + len(_gap(len(value))):
        return value
    found = _place_of_match(value, query)
    start = max(0, min(found - width // 4, len(value) - width))
    end = start + width if found >= 0 else width * 2 // 3
    # Without a match to show, the end stays too: that is where results and errors stand.
    tail = "" if found >= 0 else value[end - width :]
    return f"{_gap(start)}{value[start:end]}{_gap(len(value) - end - len(tail))}{tail}"


def _place_of_match(text: str, query: Query) -> int:
    """Of the longest, or -1."""
    return max(spans_in(text, query), key=lambda span: span[1] - span[0], default=(-1,))[0]


def _gap(length: int) -> str:
    return f"[… {length:,} characters cut …]" if length else ""
