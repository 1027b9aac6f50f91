"""What a heading says of a message: only what tells it from the others in its view."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from attrs import Factory, frozen

from apx_ls.home.id_holders import Claims, apx_folders
from apx_ls.ledger.log import Log, stamp_of
from apx_ls.ledger.message import Message
from apx_ls.ledger.store import Store
from apx_ls.search.index import Index
from apx_ls.search.summaries import Summary, summarise
from apx_ls.views.inert import one_line


@frozen
class Labels:
    channel: bool = True
    addressee: bool = True
    """Whether a prompt names the agent that it is for."""
    places: Mapping[str, list[str]] = Factory(dict)
    """By message id: its project and its conversation, as far as they are worth naming."""
    recalled: Mapping[str, str] = Factory(dict)
    """By the id of a message that was recalled: its conversation's title."""


def labels_among(messages: list[Message]) -> Labels:
    return Labels(
        channel=len({message.channel for message in messages}) > 1,
        addressee=len({name for message in messages for name in message.agents}) > 1,
    )


def labels_across(log: Log, messages: list[Message], scope: str, steady: bool = False) -> Labels:
    """For messages of any conversations. A `steady` heading does not change as others arrive."""
    conversations: dict[tuple[Store, str], list[Message]] = defaultdict(list)
    for message in messages:
        store = (
            Store.of_project(message.owner) if message.owner else Store.of_channel(message.channel)
        )
        conversations[store, message.session].append(message)
    titles = titles_of(conversations) if steady or len(conversations) > 1 else {}
    projects = {each.owner or stamp_of(each) for each in messages} if scope != "project" else ()
    names = {project: project_name(log, project) for project in projects}
    places = {}
    for conversation, members in conversations.items():
        title = plain_title(titles.get(conversation, ""))
        for message in members:
            repeats = plain_title(message.body[:400]).startswith(title.rstrip("…"))
            project = names.get(message.owner or stamp_of(message), "")
            unusual = message.channel if steady and message.channel != "runtime" else ""
            places[message.id] = list(filter(None, [unusual, project, "" if repeats else title]))
    among = Labels(channel=False) if steady else labels_among(messages)
    return Labels(among.channel, among.addressee, places)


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
    """Without the Markdown of the words that it was taken from."""
    return one_line(title.replace("`", "").replace("**", "").lstrip("# "), 100)


def _known(log: Log) -> set[str]:
    return {store.folder.parent.name for store in log.other_stores}


def titles_of(
    conversations: dict[tuple[Store, str], list[Message]],
) -> dict[tuple[Store, str], str]:
    """From the index, and from the days in view that it lacks: a title is not worth a long scan."""
    titles = {}
    for store in {store for store, _ in conversations}:
        wanted = {session for each, session in conversations if each == store}
        days = {each.spans[0].day for session in wanted for each in conversations[store, session]}
        parts: dict[str, list[Summary]] = defaultdict(list)
        with closing(Index(store)) as index:
            for day in (day for day in days if not index.covers(day)):
                theirs = [each for each in store.read(day).messages if each.session in wanted]
                for session, summary in summarise(theirs).items():
                    parts[session].append(summary)
            with suppress(sqlite3.Error, ValueError, TypeError):
                for session in wanted:
                    indexed = index.summaries_of(session).items()
                    parts[session] += [summary for day, summary in indexed if index.covers(day)]
        for session, found in parts.items():
            first, *later = sorted(found, key=lambda part: part.first) or [
                Summary("", "", 0, 0, "")
            ]
            for part in later:
                first.extend(part)
            titles[store, session] = first.title
    return titles
