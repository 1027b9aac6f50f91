"""Finding a keyed turn without reading the whole log."""

import re
from collections import defaultdict
from pathlib import Path

from apx_ls.home import private
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store

_TURN = re.compile(rb'"turn": ?"([0-9a-z]{16})"')
_DAY = re.compile(rb" (\d{1,5})\n")


class Keys:
    """Hints from a turn's name to its day files, in 32 small files. Used under the store's lock.

    A hint is written before its rows and checked against them, so a crash between the two does
    no harm. Deleted hints are made again from the log.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.state / "index" / "keys"

    def messages(self, name: str) -> list[Message]:
        try:
            hints = self._shard(name).read_bytes()
        except FileNotFoundError:
            self._rebuild()
            hints = self._shard(name).read_bytes()
        days = {int(day[1]) for day in map(_DAY.match, hints.split(name.encode())[1:]) if day}
        return [
            message
            for day in sorted(days)
            for message in self._store.read(day).messages
            if message.turn == name
        ]

    def remember(self, name: str, days: set[int]) -> None:
        # Never creates the file: one that lacked the older hints would pass for complete.
        try:
            with self._shard(name).open("r+b") as file:
                file.seek(0, 2)
                file.write("".join(f"{name} {day}\n" for day in days).encode())
        except FileNotFoundError:
            pass

    def _shard(self, name: str) -> Path:
        return self._folder / name[0]

    def _rebuild(self) -> None:
        shards: defaultdict[str, bytearray] = defaultdict(bytearray)
        for day in self._store.days():
            with open(self._store.path(day), "rb") as file:
                blocks = iter(lambda: file.read(1 << 20) + file.readline(), b"")
                names = {name for block in blocks for name in _TURN.findall(block)}
            for name in names:
                shards[chr(name[0])] += b"%s %d\n" % (name, day)
        for letter in "0123456789abcdefghjkmnpqrstvwxyz":
            private.replace_file(self._folder / letter, bytes(shards[letter]))
