"""Labels for messages' headings: channel, project and conversation, where they differ."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from apx_ls.db.find import Source
from apx_ls.db.sessions import titles_of
from apx_ls.home.identity import Claims, apx_folders
from apx_ls.log.message import Message
from apx_ls.log.project_log import Log
from apx_ls.log.store import Store
from apx_ls.recall.masking import title_among
from apx_ls.views.escape import one_line


class Labels(NamedTuple):
    channel: bool = True
    addressee: bool = True
    """Whether a prompt names the agent that it is for."""
    places: Mapping[str, list[str]] = {}
    """By message id: its project and its conversation, as far as they are worth naming."""
    recalled: Mapping[str, str] = {}
    """By the id of a message that was recalled: its conversation's title."""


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
    projects = {each.owner or each.stamp for each in messages} if scope != "project" else ()
    names = {project: project_name(log, project) for project in projects}
    places = {}
    for (owner, channel), conversations in stores.items():
        store = (
            Store.of_project(owner, log.project.ids * (owner in log.project.ids))
            if owner
            else Store.of_channel(channel)
        )
        titles = titles_of(Source(store), conversations) if titled else {}
        for session, members in conversations.items():
            title = plain_title(titles.get(session, ""), members)
            for message in members:
                repeats = _opens_with(message.body, title)
                project = names.get(owner or message.stamp, "")
                unusual = message.channel if steady and message.channel != "runtime" else ""
                parts = unusual, project, "" if repeats else title
                places[message.id] = list(filter(None, parts))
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


def plain_title(title: str, messages: list[Message] | None = None) -> str:
    """Masked, and without Markdown. A verbatim view gives some of the conversation's messages."""
    return _without_markdown(title_among(title, messages or []))


def _without_markdown(title: str) -> str:
    return one_line(title.replace("`", "").replace("**", "").lstrip("# "), 100)


def _opens_with(text: str, title: str) -> bool:
    title = title.rstrip("…")
    first = text[:1]
    if first.isalnum() and first != title[:1]:
        return False
    return _without_markdown(text[:400]).startswith(title)


def _known(log: Log) -> set[str]:
    return {store.folder.parent.name for store in log.other_stores}
