"""For a merge: knowing a turn that one log has from the proxy and the other from a file."""

from contextlib import suppress
from pathlib import Path

from apx_ls.capture.logged_turns import Logged, turns_in, twins
from apx_ls.home.private import mapped
from apx_ls.log import ids
from apx_ls.log.merge import ParsedDay
from apx_ls.log.message import Message, text_of
from apx_ls.log.rows import Row

DayFiles = list[tuple[int, Path]]


class Renaming:
    """Gives such turns of theirs the names that they have here."""

    def __init__(self, ours: DayFiles, theirs: DayFiles) -> None:
        self._meta: dict[str, Row] = {}
        """By their id for a message."""
        near = {day + step for day, _ in theirs for step in (-1, 0, 1)}
        proxied = {day for day, path in (*ours, *theirs) if day in near and _has_proxied(path)}
        for day in sorted(proxied):
            here, there = _turns_around(ours, day), _turns_around(theirs, day)
            shared = _names(here) & _names(there)
            here, there = ([t for t in side if not _names([t]) & shared] for side in (here, there))
            for route in ("file", "acp"):
                alone = {each.names[route]: each for each in there if each.names.keys() == {route}}
                turns = {name: each.as_turn() for name, each in alone.items()}
                for name, twin in twins(turns, route, [t for t in here if t.first.turn]).items():
                    self._add(alone[name], twin.first)

    def marker(self, marker: Message) -> Message:
        meta = self._meta.get(marker.id)
        return marker.replace(id=meta["id"], meta=marker.meta | meta) if meta else marker

    def apply(self, rows: list[Row]) -> None:
        for meta in (row["meta"] for row in rows):
            if amended := self._meta.get(text_of(meta.get("amends"))):
                meta["amends"] = amended["id"]
            else:
                meta.update(self._meta.get(text_of(meta.get("id")), {}))

    def _add(self, theirs: Logged, ours: Message) -> None:
        meta = {"turn": ours.turn, "route": ours.origin.route, "twins": theirs.names}
        for half in theirs.halves:
            name = ids.message_id(half.spans[0].day, ours.turn + half.half)
            self._meta[half.id] = {"id": name, **meta}
        for said in theirs.interjections:
            self._meta[said.id] = {"id": said.id, "turn": ours.turn}


def _has_proxied(path: Path) -> bool:
    with suppress(FileNotFoundError), mapped(path) as data:
        return data.find(b'"route":"acp"') >= 0
    return False


def _turns_around(files: DayFiles, day: int) -> list[Logged]:
    days = (ParsedDay.read(path, at) for at, path in sorted(files) if abs(at - day) <= 1)
    return turns_in((message, "", False) for each in days for message in each.messages)


def _names(turns: list[Logged]) -> set[str]:
    return {name for each in turns for name in each.names.values() if name}
