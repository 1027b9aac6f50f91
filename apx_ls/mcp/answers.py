"""A command's result as an agent gets it: speech, of bounded size."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from apx_ls.apc.project import Project
from apx_ls.db.query import parse_query
from apx_ls.db.text import fold

MAX_ANSWER = 30_000
"""In characters."""

_NARROWEST = 120


def selected(data: dict[str, Any], project: Project) -> dict[str, Any]:
    chosen = {name: value for name, value in data.items() if value not in (None, "")}
    for for_editors in ("excerpts", "offerMeaning", "words"):
        chosen.pop(for_editors, None)
    if "notes" in data:
        chosen["notes"] = [
            note | {"path": project.relative(note["path"]), "line": note["line"] + 1}
            for note in data["notes"]
        ]
    if "messages" in data:
        chosen["messages"] = [_speech(each) for each in data["messages"] if _is_shown(each)]
    if "message" in data:
        chosen["message"] = _speech(data["message"]) | {"trace": data["message"]["trace"]}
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


def _speech(message: dict[str, Any]) -> dict[str, Any]:
    kept = ("id", "ts", "channel", "session", "type", "author", "body")
    speech = {name: message[name] for name in kept}
    if (passage := message["meta"].get("passage")) and passage != message["body"].strip():
        speech["passage"] = passage
    if trace := message["trace"]:
        failed = sum(step["status"] != "ok" for step in trace)
        speech |= {"actions": len(trace), "failed_actions": failed}
    if message["meta"].get("failed") or message["meta"].get("exit_code"):
        speech["failed"] = True
    if message["meta"].get("status") == "cancelled":
        speech["cancelled"] = True
    if message["meta"].get("rewound"):
        speech["rewound"] = "The user took this turn back. It is no request and no decision."
    return speech


def bounded(data: dict[str, Any], query: str) -> str:
    """Long texts give way first, then long lists."""
    terms = parse_query(query).terms
    width = items = MAX_ANSWER
    while len(text := orjson.dumps(_cut(data, width, items, terms)).decode()) > MAX_ANSWER:
        if width > _NARROWEST:
            width = width * 2 // 3
        else:
            items = items * 2 // 3
    return text


def _cut(value: Any, width: int, items: int, terms: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        kept = list(value.items())[:items]
        fields = {name[:width]: _cut(child, width, items, terms) for name, child in kept}
        return fields | ({"…": f"{len(value) - items} more"} if len(value) > items else {})
    if isinstance(value, list):
        more = [f"[… {len(value) - items} more …]"] * (len(value) > items)
        return [_cut(child, width, items, terms) for child in value[:items]] + more
    if not isinstance(value, str) or len(value) <= width:
        return value
    found = fold(value).find(max(terms, key=len)) if terms else -1
    start = max(0, min(found - width // 4, len(value) - width))
    end = start + width if found >= 0 else width * 2 // 3
    # Without a match to show, the end stays too: that is where results and errors stand.
    tail = "" if found >= 0 else value[end - width :]
    return f"{_gap(start)}{value[start:end]}{_gap(len(value) - end - len(tail))}{tail}"


def _gap(length: int) -> str:
    return f"[… {length:,} characters cut …]" if length else ""
