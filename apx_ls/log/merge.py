"""Merging day files from elsewhere into a store, by appending only what it lacks.

The files may be another home's, or a sync tool's conflicted copies. They are only read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from attrs import Factory, define

from apx_ls import clock, jsontext
from apx_ls.cancelling import stop_if_cancelled
from apx_ls.log import ids, rows
from apx_ls.log.assembling import MessageAssembler, glued_row_start, parse_row, rebuild
from apx_ls.log.blocklist import admitted, keep_out
from apx_ls.log.message import Message, Span, text_of
from apx_ls.log.rows import Row
from apx_ls.log.store import Store

_HEAD = ("ts", "type", "author", "channel")


@define
class ParsedDay:
    """A day file, read whole, with its lines."""

    lines: dict[Span, bytes] = Factory(dict)
    messages: list[Message] = Factory(list)
    is_damaged: bool = False
    lacks_newline: bool = False
    """Readers take such a last line for a write in progress."""

    @classmethod
    def read(cls, path: str | Path, day: int) -> "ParsedDay":
        with suppress(FileNotFoundError), open(path, "rb") as file:
            return cls.of(file, day)
        return cls()

    @classmethod
    def of(cls, lines: Iterable[bytes], day: int) -> "ParsedDay":
        stop_if_cancelled()
        found, assembler, offset = cls(), MessageAssembler(), 0

        def add(line: bytes, at: int) -> bool:
            try:
                assembler.add(parse_row(line, span := Span(day, at, len(line))))
            except ValueError:
                return False
            found.lines[span] = line
            return True

        for whole in lines:
            line = whole.removesuffix(b"\n")
            if line.strip(b" \t\r\xef\xbb\xbf") and not add(line, offset):
                if glued := glued_row_start(line):
                    add(line[glued:], offset + glued)
                found.is_damaged = True
            offset += len(whole)
            found.lacks_newline = line == whole
        found.messages = list(filter(None, assembler.changed.values()))
        return found

    def row(self, span: Span) -> Row:
        row: Row = jsontext.loads(self.lines[span])
        if type(row.get("meta")) is not dict:
            row["meta"] = {}
        if jsontext.too_deep(row["meta"]):
            row = jsontext.pruned(row)
        return row

    def versions(self, message: Message) -> list[bytes]:
        """What the message was after each of its rows."""
        lines = [(span, self.lines[span]) for span in message.spans]
        return [_content(rebuild(message.id, lines[: end + 1])) for end in range(len(lines))]


def names(message: Message) -> list[str]:
    """What it is known by in every log. Two routes, or two days, give a captured turn two ids."""
    half = message.half
    others = _twins(message).values() if half != "interjection" else ()
    own = message.id[3:] if message.origin.route else message.id
    return [own, *(ids.digest(text_of(name) + half, 9) for name in others)]


class Merger:
    """Merges into one project's stores, or into a global channel's."""

    def __init__(self, stores: list[Store], days: set[int] | None = None) -> None:
        """With `days`, only those are searched for what the stores already hold."""
        self.new_turns = 0
        self._places: dict[str, tuple[Store, int]] = {}
        self._turns: dict[str, Store] = {}
        for store in stores:
            for day in store.days():
                if days is None or day in days:
                    self._note(store, day, ParsedDay.read(store.path(day), day).messages)

    def merge(self, store: Store, day: int, incoming: list[Row]) -> None:
        """A message goes where its copy or its turn lies, else into `store`."""
        theirs = ParsedDay.of(map(orjson.dumps, admitted(incoming)), day)
        by_place: defaultdict[tuple[Store, int], list[Message]] = defaultdict(list)
        for message in theirs.messages:
            known = next(filter(None, map(self._places.get, names(message))), None)
            by_place[known or (self._turns.get(message.turn, store), day)].append(message)
        for (target, its_day), messages in by_place.items():
            with target.lock():
                ours = ParsedDay.read(target.path(its_day), its_day)
                new, added = _missing(ours, theirs, messages)
                keep_out([row for row in new if "forgotten" in row["meta"]])
                if new or ours.lacks_newline:
                    target.append(new, its_day)
            spoken = [message for message in added if not message.is_forgotten]
            self.new_turns += len({each.turn for each in spoken} - {""} - self._turns.keys())
            self.new_turns += sum(each.is_prompt and not each.turn for each in spoken)
            self._note(target, its_day, added)

    def _note(self, store: Store, day: int, messages: list[Message]) -> None:
        for message in messages:
            for name in names(message):
                self._places.setdefault(name, (store, day))
            if message.turn:
                self._turns.setdefault(message.turn, store)


def _missing(
    ours: ParsedDay, theirs: ParsedDay, messages: list[Message]
) -> tuple[list[Row], list[Message]]:
    """The rows that give us their messages, and those of the messages that are new."""
    known = {name: message for message in ours.messages for name in names(message)}
    # APX's rows have no id, and a reply's tool rows may be here without it.
    unnamed = (span for message in ours.messages if not message.turn for span in message.spans)
    held = Counter(_row_key(ours, span) for span in unnamed)
    copied, added = [], []
    amendments: list[Row] = []
    for message in messages:
        mine = next(filter(None, map(known.get, names(message))), None)
        if mine and (mine.is_forgotten or message.is_forgotten):
            continue
        is_amended = False
        for span in message.spans if mine is None or not message.turn else ():
            key = None if message.turn else _row_key(theirs, span)
            if mine and "amends" in theirs.row(span)["meta"]:
                is_amended = True
            elif key and held[key]:
                held[key] -= 1
            else:
                copied.append(span)
        if mine is None:
            added += [message] if message.spans[0] in copied[-len(message.spans) :] else []
        elif message.turn or is_amended:
            amendments += _amendment(mine, ours, message, theirs)
    return [*map(theirs.row, sorted(copied)), *amendments], added


def _row_key(day: ParsedDay, span: Span) -> tuple[object, ...]:
    row = parse_row(day.lines[span], span)
    return row.time, row.channel, row.type, row.author, row.agent, row.session, row.body


def _amendment(mine: Message, ours: ParsedDay, other: Message, theirs: ParsedDay) -> Iterator[Row]:
    """Makes our copy like theirs if theirs is the later one, or else the fuller one."""
    best = mine
    if _content(mine) != _content(other):
        we_had_theirs = _content(other) in ours.versions(mine)
        they_had_ours = _content(mine) in theirs.versions(other)
        is_fuller = _rank(other, theirs) > _rank(mine, ours)
        best = other if (is_fuller if we_had_theirs == they_had_ours else they_had_ours) else mine
    old, new = _fields(mine), _fields(best)
    changes = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    if mine.id == other.id and _twins(other).keys() - _twins(mine).keys():
        changes["twins"] = _twins(other) | _twins(mine)
    recast = {key: getattr(best, key) for key in _HEAD if getattr(best, key) != getattr(mine, key)}
    if best.time // clock.DAY != mine.spans[0].day:
        recast.pop("ts", None)
    if changes or recast or best.body != mine.body:
        row = rows.amendment_row(mine, changes, None if best.body == mine.body else best.body)
        row["meta"] |= {"recast": recast} if recast else {}
        yield row


def _twins(message: Message) -> dict[str, Any]:
    return twins if type(twins := message.meta.get("twins")) is dict else {}


def _fields(message: Message) -> dict[str, Any]:
    """Without what ties it to its own log."""
    own = ("id", "turn", "route", "twins", "external_id", "apx_id", "project_id")
    fields = message.meta | {"trace": message.trace}
    return {key: value for key, value in fields.items() if key not in own and value is not None}


def _content(message: Message) -> bytes:
    whole = [*(getattr(message, key) for key in _HEAD), message.body, _fields(message)]
    return orjson.dumps(whole, option=orjson.OPT_SORT_KEYS)


def _rank(message: Message, day: ParsedDay) -> list[tuple[int, int, int, bytes]]:
    """The same on both sides. The reply decides first, so that a turn is taken from one side."""
    reply = next(
        (m for m in day.messages if m.turn and m.turn == message.turn and m.is_reply), None
    )
    both = (reply or message, message)
    return [(each.step_count, each.time, len(_content(each)), _content(each)) for each in both]
