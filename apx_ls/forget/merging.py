"""Carrying `forget` through a merge or a restore: what was forgotten leaves, and stays out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from apx_ls.apc.project import Project
from apx_ls.forget import overwrite
from apx_ls.forget.copies import Copies, drop_derived_data, remove
from apx_ls.forget.targets import summarises
from apx_ls.forget.text import TextToForget
from apx_ls.home import forgotten
from apx_ls.home.fingerprints import Fingerprint, Place, places
from apx_ls.home.paths import apx_home
from apx_ls.home.private import Content, mapped
from apx_ls.log.blocklist import admitted, is_untitled, marker_of
from apx_ls.log.merge import ParsedDay, names
from apx_ls.log.message import Message
from apx_ls.log.rows import Row
from apx_ls.log.store import Store


class HashedText(TextToForget):
    """Texts of which only the fingerprints are known. Each has its own salt with it."""

    def __init__(self, prints: list[Fingerprint]) -> None:
        super().__init__([])
        self._prints = prints

    def places(self, data: bytes) -> list[Place]:
        return places(data, self._prints)

    def may_be_in(self, data: Content) -> bool:
        return bool(self._prints)


def markers_in(files: Iterable[tuple[int, Path]]) -> Iterator[Message]:
    for day, path in files:
        with suppress(FileNotFoundError), mapped(path) as data:
            if data.find(b'"forgotten":') >= 0:
                yield from (m for m in ParsedDay.read(path, day).messages if m.is_forgotten)


class MergeFilter:
    """Finds what must go from one log, whose days it is given oldest first."""

    def __init__(self, markers: list[Message]) -> None:
        self._names = {name for marker in markers for name in names(marker)}
        self._prompts = {each.turn for each in markers if each.half == "prompt"} - {""}
        self._unnamed = {_place(each) for each in markers if not each.turn}
        self._listed = forgotten.read()
        self._gone: list[Message] = []

    def incoming(self, day: ParsedDay) -> list[Row]:
        """Its rows, with a marker for each message that must go."""
        rows = {span: day.row(span) for span in day.lines}
        for message in self._unwanted(day):
            for span in message.spans:
                del rows[span]
            rows[message.spans[0]] = marker_of(message)
        for message in self._titled(day):
            for meta in (rows[span]["meta"] for span in message.spans if span in rows):
                for fields in (meta, meta.get("set")):
                    if type(fields) is dict:
                        fields.pop("title", None)
        return [rows[span] for span in sorted(rows)]

    def apply(self, store: Store, day: int, changing: Callable[[list[Message]], None]) -> None:
        """To a day of ours. `changing` hears of the messages before they are changed."""
        if not (self._names or self._listed.entries):
            return
        parsed = ParsedDay.read(store.path(day), day)
        if titled := self._titled(parsed):
            changing(titled)
            overwrite.drop_titles(store, titled)
        if unwanted := self._unwanted(parsed, self._listed.messages.get(store.name, ())):
            changing(unwanted)
            overwrite.blank_messages(store, unwanted, set())

    def _unwanted(self, day: ParsedDay, listed: Iterable[str] = ()) -> list[Message]:
        live = [message for message in day.messages if not message.is_forgotten]
        blocked = set(listed)
        if self._listed.sessions or self._listed.untitled:
            heads = [day.row(message.spans[0]) for message in live if message.origin.route]
            blocked |= {row["meta"]["id"] for row in admitted(heads) if "forgotten" in row["meta"]}
        found = [each for each in live if each.id in blocked or self._is_marked(each)]
        self._gone += found
        # A summary holds a message only if its own log still did.
        return found + [
            summary
            for summary in live
            if summary.type == "compact"
            and summary not in found
            and any(
                each.session == summary.session and each.time <= summary.time
                for each in self._gone
                if summarises(summary, each)
            )
        ]

    def _is_marked(self, message: Message) -> bool:
        # The id of a row of APX's is made from its words, which a forgotten text changes.
        reworded = not message.turn and _place(message) in self._unnamed
        gaps = (forgotten.GAP, forgotten.SHORT_GAP)
        return not self._names.isdisjoint(names(message)) or (
            reworded and any(gap in forgotten.without_texts(message.body) for gap in gaps)
        )

    def _titled(self, day: ParsedDay) -> list[Message]:
        return [
            each
            for each in day.messages
            if each.title
            and (each.turn in self._prompts or is_untitled(self._listed, each.session, each.time))
        ]


def forget_in(
    project: Project,
    work: Iterable[tuple[Store, set[int] | None, MergeFilter]],
    prints: list[Fingerprint],
) -> int:
    """In these days of each store, or in all. Gives how many messages lost something."""
    text = HashedText(prints)
    messages: list[Message] = []
    stores: list[Store] = []

    def remove_copies() -> None:
        exports = (copies := Copies(project, messages, None)).exports()
        remove(path for path in exports if path.is_relative_to(apx_home()))
        copies.unlist(exports)
        drop_derived_data(project, stores)
        remove(x for x in apx_home().glob("projects/*/apx-ls/views/*/*") if x.name != ".project")
        forgotten.announce()

    def changing(store: Store, found: list[Message]) -> None:
        messages.extend(found)
        if store not in stores:
            stores.append(store)
            remove_copies()  # After a kill, the next run could not tell that this store had it.

    try:
        for store, days, unwanted in work:
            # The id of a row of APX's is made from its words, so look before and after they change.
            for day in (day for day in store.days() if days is None or day in days):
                unwanted.apply(store, day, partial(changing, store))
            reworded = set()
            for found in overwrite.erase_text(store, text, days):
                changing(store, found)
                reworded |= {each.spans[0].day for each in found}
            for day in sorted(reworded):
                unwanted.apply(store, day, partial(changing, store))
    finally:
        if stores:
            remove_copies()
    return len({message.id for message in messages})


def _place(message: Message) -> tuple[int, str, str]:
    return message.time, message.session, message.half
