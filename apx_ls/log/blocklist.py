"""Keeping what was forgotten out of every log on the machine. All writes pass through here."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import attrs
import orjson

from apx_ls import clock
from apx_ls.home import forgotten, paths, private
from apx_ls.home.fingerprints import Place, places
from apx_ls.home.private import mapped
from apx_ls.log import rows
from apx_ls.log.message import Message, text_of
from apx_ls.log.turn import Turn

Finder = Callable[[bytes], list[Place]]

# What capture needs to know a turn again; none of it is content.
_KEPT = ("runtime", "route", "twins", "apx_id", "project_id", "parent_session")
_MARKER = re.compile(rb'"id":"\w{3}(\w{9})","turn":"\w+","forgotten":"(\w+)"[^\n]*?"route":"')
# What orders and joins rows is ours, whatever it happens to spell.
_STRUCTURE = frozenset(
    {"ts", "channel", "direction", "type", "id", "turn", "key", "amends", "amended_at", "twins"}
    | {"route", "status", "forgotten", "apx_id", "external_id", "actor_kind", "covers_until_ts"}
)
_TOOL_DATA = ("args", "result")


def admitted(new: list[rows.Row]) -> list[rows.Row]:
    """The rows as they may be written: a marker for a forgotten message, a gap for a text."""
    if not new:
        return new
    listed = forgotten.read()
    captured = [row for row in new if "route" in row["meta"] and "id" in row["meta"]]
    halves = _forgotten_halves() if captured else {}
    turns = _turns_of_forgotten_sessions(captured, listed)
    gone = {
        meta["id"]
        for meta in (row["meta"] for row in captured)
        if meta["id"][3:] in halves or meta.get("turn") in turns
    }
    kept = []
    for row in new:
        meta, time = row["meta"], clock.parse(row["ts"])
        if text_of(meta.get("id")) in gone:
            row = marker(time, row["channel"], halves.get(meta["id"][3:]) or _half(row), meta)
        elif "title" in meta and is_untitled(listed, text_of(meta.get("session_id")), time):
            row = row | {"meta": {key: value for key, value in meta.items() if key != "title"}}
        if text_of(meta.get("amends")) not in gone:
            kept.append(row)
    find = partial(places, prints=listed.texts)
    return [scrubbed(row, find) for row in kept] if listed.texts else kept


def without_forgotten(turn: Turn) -> Turn:
    """Before it is compared with the log, and before a cut could leave half of a text."""
    listed = forgotten.read()
    time = turn.reply_time or turn.time or clock.now()
    # A reply is stamped after its prompt, even where the agent gave both one time.
    if turn.title and is_untitled(listed, turn.session or "", time + 1):
        turn = attrs.evolve(turn, title=None)
    if not listed.texts:
        return turn
    fields = attrs.asdict(turn, recurse=False)
    return attrs.evolve(turn, **scrubbed(fields, partial(places, prints=listed.texts)))


def scrubbed(value: Any, find: Finder, in_tool: bool = False) -> Any:
    """A copy of a JSON value. It is never longer than the value, when both are written."""
    if isinstance(value, str):
        found = find(data := value.encode(errors="replace"))
        return forgotten.with_gaps(data, found).decode(errors="replace") if found else value
    if isinstance(value, dict) and in_tool:
        return {scrubbed(k, find): scrubbed(v, find, True) for k, v in value.items()}
    if isinstance(value, dict):
        return {
            key: each if key in _STRUCTURE else scrubbed(each, find, key in _TOOL_DATA)
            for key, each in value.items()
        }
    if hasattr(value, "_asdict"):
        return value._replace(**scrubbed(value._asdict(), find))
    if isinstance(value, list):
        return [scrubbed(each, find, in_tool) for each in value]
    if in_tool and type(value) is int and find(b"%d" % value):
        return forgotten.SHORT_GAP
    return value


def marker(time: int, channel: str, half: str, known: dict[str, Any]) -> rows.Row:
    """What is left of a forgotten message, from its `meta` with `id` and `session_id`."""
    meta = {
        "id": known["id"],
        "turn": known.get("turn"),
        "forgotten": half,
        "session_id": known.get("session_id"),
        **{key: known[key] for key in _KEPT if key in known},
    }
    return rows.row(time, channel, "system", "system", "", meta) | {"meta": meta}


def marker_of(message: Message) -> rows.Row:
    known = message.meta | {"id": message.id, "session_id": message.session}
    half = "interjection" if message.is_interjection else "prompt" if message.is_prompt else "reply"
    return marker(message.time, message.channel, text_of(known.get("forgotten")) or half, known)


def keep_out(markers: list[rows.Row]) -> None:
    """A captured message has the same id in every project, but for the day at its start."""
    found = [half for row in markers for half in _listed(orjson.dumps(row))]
    if found and _list_file().exists():
        try:
            with open(_list_file(), "ab", opener=private.opener) as file:
                file.write(b"".join(found))
        except OSError:
            _list_file().unlink()


def _turns_of_forgotten_sessions(captured: list[rows.Row], listed: forgotten.Forgotten) -> set[str]:
    """Only an agent's own id for a conversation is unique, so only captured rows count."""
    sessions, turns = dict(listed.sessions), set()
    for row in sorted(captured, key=lambda row: row["ts"]) if sessions else ():
        own, parent = (text_of(row["meta"].get(key)) for key in ("session_id", "parent_session"))
        if parent in sessions and own not in sessions:
            sessions[own] = sessions[parent]
            forgotten.add_sessions([own], sessions[own])  # For the subagent's own subagents.
        if clock.parse(row["ts"]) <= max(sessions.get(own, -1), sessions.get(parent, -1)):
            turns.add(text_of(row["meta"].get("turn")))
    return turns


def is_untitled(listed: forgotten.Forgotten, session: str, time: int) -> bool:
    return session in listed.sessions or listed.untitled.get(session, time + 1) <= time


def _half(row: rows.Row) -> str:
    meta = row["meta"]
    if meta.get("interjection"):
        return "interjection"
    asks = row["type"] == "user" or ("to" in meta and not meta.get("reply_to"))
    return text_of(meta.get("forgotten")) or ("prompt" if asks else "reply")


def _forgotten_halves() -> dict[str, str]:
    try:
        data = _list_file().read_bytes()
    except OSError:
        data = b"".join(_from_the_logs())
        with suppress(OSError):
            private.replace_file(_list_file(), data)
    return _parsed(data)


@lru_cache(maxsize=1)
def _parsed(data: bytes) -> dict[str, str]:
    return dict(re.findall(r"(\w{9}) (\w+)\n", data.decode(errors="replace")))


def _from_the_logs() -> Iterator[bytes]:
    for path in paths.apx_home().glob("projects/*/messages/*.jsonl"):
        with suppress(OSError), mapped(path) as data:
            if data.find(b'"forgotten":"') >= 0:
                yield from _listed(data)


def _listed(data: Any) -> list[bytes]:
    return [b"%s %s\n" % found for found in _MARKER.findall(data)]


def _list_file() -> Path:
    """Made again from the logs when it is deleted."""
    return paths.machine_state() / "forgotten-messages"
