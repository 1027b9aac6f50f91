"""What was forgotten stays out of every log on the machine, whichever project meets it next."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from apx_ls import clock
from apx_ls.home import paths, private
from apx_ls.home.mapping import mapped
from apx_ls.ledger import fingerprints, rows
from apx_ls.ledger.scrubbing import scrubbed

# What capture needs to know a turn again; none of it is content.
_KEPT = ("runtime", "route", "twins", "apx_id", "project_id", "parent_session")
_MARKER = re.compile(rb'"id":"\w{3}(\w{9})","turn":"\w+","forgotten":"(\w+)"[^\n]*?"route":"')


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


def admitted(new: list[rows.Row]) -> list[rows.Row]:
    """The rows as they may be written."""
    captured = [row["meta"] for row in new if "route" in row["meta"] and "id" in row["meta"]]
    if captured and (halves := _forgotten_halves()):
        gone = {meta["id"]: meta for meta in captured if meta["id"][3:] in halves}
        new = [
            marker(clock.parse(row["ts"]), row["channel"], halves[meta["id"][3:]], meta)
            if (meta := gone.get(row["meta"].get("id")))
            else row
            for row in new
        ]
    prints = fingerprints.stored() if new else ()
    return [scrubbed(row, prints) for row in new] if prints else new


def keep_out(markers: list[rows.Row]) -> None:
    """A captured message has the same id in every project, but for the day at its start."""
    found = [half for row in markers for half in _listed(orjson.dumps(row))]
    if found and _list_file().exists():
        with open(_list_file(), "ab", opener=private.opener) as file:
            file.write(b"".join(found))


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
