"""What a heading says of a message: only what tells it from the others in its view."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing, suppress
from functools import cache
from itertools import accumulate, chain
from pathlib import Path

from attrs import Factory, frozen

from apx_ls.home.id_holders import Claims, apx_folders
from apx_ls.ledger.dayfile import is_cached
from apx_ls.ledger.log import Log, stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search.facets import facet
from apx_ls.search.index import Index
from apx_ls.search.summaries import Summary, summarise, title_of
from apx_ls.secrets.masking import mask_title
from apx_ls.views.inert import one_line

_TITLE_BYTES = 4 * 1024 * 1024
_Covers = Callable[[int], bool]


@frozen
class Labels:
    channel: bool = True
    addressee: bool = True
    """Whether a prompt names the agent that it is for."""
    places: Mapping[str, list[str]] = Factory(dict)
    """By message id: its project and its conversation, as far as they are worth naming."""
    recalled: Mapping[str, str] = Factory(dict)
    """By the id of a message that was recalled: its conversation's title."""
    unsuspected: Collection[str] = ()
    """The replies in which the index has found no claim to doubt."""


def labels_among(messages: list[Message]) -> Labels:
    return Labels(
        channel=len({message.channel for message in messages}) > 1,
        addressee=len({name for message in messages for name in message.agents}) > 1,
    )


def labels_across(log: Log, messages: list[Message], scope: str, steady: bool = False) -> Labels:
    """For messages of any conversations. A `steady` heading does not change as others arrive."""
    stores: dict[tuple[str, str], dict[str, list[Message]]] = defaultdict(lambda: defaultdict(list))
    for message in messages:
        home = message.owner, "" if message.owner else message.channel
        stores[home][message.session].append(message)
    titled = steady or sum(map(len, stores.values())) > 1
    projects = {each.owner or stamp_of(each) for each in messages} if scope != "project" else ()
    names = {project: project_name(log, project) for project in projects}
    places, unsuspected = {}, set()
    for (owner, channel), conversations in stores.items():
        store = Store.of_project(owner) if owner else Store.of_channel(channel)
        with closing(Index(store)) as index:
            covers = cache(index.covers)
            titles = _titles(store, index, covers, conversations) if titled else {}
            unsuspected |= _unsuspected(index, covers, chain(*conversations.values()))
        for session, members in conversations.items():
            title = plain_title(titles.get(session, ""))
            for message in members:
                repeats = _opens_with(message.body, title)
                project = names.get(owner or stamp_of(message), "")
                unusual = message.channel if steady and message.channel != "runtime" else ""
                parts = unusual, project, "" if repeats else title
                places[message.id] = list(filter(None, parts))
    among = Labels(channel=False) if steady else labels_among(messages)
    return Labels(among.channel, among.addressee, places, unsuspected=unsuspected)


def scope_name(log: Log, scope: str) -> str:
    return {"all": "all projects", "global": "global store"}.get(scope, log.project.name)


def project_name(log: Log, project: str) -> str:
    """For a project's id, or APX's `#position`. Where no folder is known, the id stands for it."""
    if not project:
        return "global store"
    if project in log.stamps:
        return log.project.name
    return folder.name if (folder := project_folder(log, project)) else project


def project_folder(log: Log, project: str) -> Path | None:
    if project in log.stamps:
        return log.project.root
    if project.startswith("#"):
        return {f"#{at}": folder for at, folder in enumerate(apx_folders(), 1)}.get(project)
    folders = Claims(project).folders if project in _known(log) else []
    return Path(folders[0]) if folders else None


def plain_title(title: str) -> str:
    """Masked, and without the Markdown of the words that it was taken from."""
    return _without_markdown(mask_title(title))


def _without_markdown(title: str) -> str:
    return one_line(title.replace("`", "").replace("**", "").lstrip("# "), 100)


def conversation_title(store: Store, message: Message) -> str:
    with closing(Index(store)) as index:
        titles = _titles(store, index, index.covers, {message.session: [message]})
    return titles.get(message.session, "")


def _opens_with(text: str, title: str) -> bool:
    title = title.rstrip("…")
    first = text[:1]
    if first.isalnum() and first != title[:1]:
        return False
    return _without_markdown(text[:400]).startswith(title)


def _known(log: Log) -> set[str]:
    return {store.folder.parent.name for store in log.other_stores}


def _unsuspected(index: Index, covers: _Covers, messages: Iterable[Message]) -> set[str]:
    """The rules for claims take longer to load than a search does."""
    days = {each.id: each.spans[0].day for each in messages if each.type == "agent"}
    days = {name: day for name, day in days.items() if covers(day)}
    if days:
        with suppress(sqlite3.Error):
            first, last = min(days.values()), max(days.values())
            return days.keys() - index.ids_with(facet("is:unbacked"), first, last)
    return set()


def _titles(
    store: Store, index: Index, covers: _Covers, conversations: Mapping[str, list[Message]]
) -> dict[str, str]:
    """From the index, and from the days in view that it lacks: a title is not worth a long scan."""
    days = {each.spans[0].day for each in chain(*conversations.values())}
    parts: dict[str, list[Summary]] = defaultdict(list)
    for day in _quick_to_read(store, [day for day in days if not covers(day)]):
        theirs = [each for each in store.read(day).messages if each.session in conversations]
        for session, summary in summarise(theirs).items():
            parts[session].append(summary)
    with suppress(sqlite3.Error, ValueError, TypeError):
        for session in conversations:
            indexed = index.summaries_of(session).items()
            parts[session] += [summary for day, summary in indexed if covers(day)]
    return {session: title_of(found) for session, found in parts.items()}


def _quick_to_read(store: Store, days: list[int]) -> list[int]:
    """Those in memory, and the newest few of the others."""
    held = [day for day in days if is_cached(store.path(day))]
    others = sorted(set(days) - set(held), reverse=True)
    read = accumulate(map(store.size, others))
    return held + [day for day, size in zip(others, read, strict=True) if size <= _TITLE_BYTES]
