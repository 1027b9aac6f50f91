"""`apx.digest`: what happened in a day or a week, and what it cost.

A project's `conversations` begin with the unfinished. `tokens.input` excludes `cached` and
`cacheWrite`, and `cost` is null if nothing has a price.
"""

from collections import defaultdict
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TypedDict

from apx_ls import clock
from apx_ls.apc.notes import read_notes
from apx_ls.apc.project import Project
from apx_ls.commands.arguments import Filters, is_limit
from apx_ls.commands.call import Call, Result
from apx_ls.db.digest import (
    Conversation,
    Entry,
    Outcome,
    ProjectDigest,
    by_model,
    conversations_in,
    entries_within,
)
from apx_ls.db.find import newest
from apx_ls.db.prices import Bill, CostJson, Prices, added
from apx_ls.db.query import Query
from apx_ls.db.sessions import by_project, summaries_of, tell_apart
from apx_ls.errors import BadArgument
from apx_ls.shapes import argument, light_dataclass
from apx_ls.views.digest import DigestPage
from apx_ls.views.labels import project_folder, project_name, scope_name
from apx_ls.views.page import Page

_WEEK = 7 * clock.DAY
_TITLE_BYTES = 32 * 1024 * 1024
"""Of days that are in no database yet: a title is not worth a long scan."""
_LATEST = clock.parse("9999-01-01")


class TokensJson(TypedDict):
    input: int
    cached: int
    cacheWrite: int
    output: int


class BillJson(CostJson):
    tokens: TokensJson


class ModelJson(BillJson):
    agent: str
    model: str | None


class TotalsJson(BillJson):
    sessions: int
    turns: int
    unfinished: int
    models: list[ModelJson]


class ConversationJson(BillJson):
    id: str
    title: str
    branch: str | None
    outcome: Outcome
    failedChecks: list[str]
    last: str
    lastMessage: str
    lastWords: str
    turns: int
    files: list[str]
    commits: list[dict[str, str | None]]


class ProjectJson(TotalsJson):
    id: str
    name: str
    folder: str | None
    conversations: list[ConversationJson]
    notes: list[dict[str, str | None]]


def totals_json(conversations: list[Conversation]) -> TotalsJson:
    return {
        "sessions": len(conversations),
        "turns": sum(each.turns for each in conversations),
        "unfinished": sum(each.is_unfinished for each in conversations),
        **_bill(added(each.bill for each in conversations)),
        "models": [
            {"agent": agent, "model": model or None, **_bill(bill)}
            for agent, model, bill in by_model(conversations)
        ],
    }


def project_json(project: ProjectDigest, limit: int) -> ProjectJson:
    listed = sorted(project.conversations, key=lambda each: not each.is_unfinished)[:limit]
    return {
        "id": project.id,
        "name": project.name,
        "folder": project.folder,
        **totals_json(project.conversations),
        "conversations": [_conversation(each) for each in listed],
        "notes": [
            {"id": note.id, "title": note.name, "kind": note.kind, "status": note.status}
            for note in project.notes
        ],
    }


def _conversation(each: Conversation) -> ConversationJson:
    return {
        "id": each.id,
        "title": each.title,
        "branch": each.branch or None,
        "outcome": each.outcome,
        "failedChecks": each.failed_checks,
        "last": clock.stamp(each.last.time),
        "lastMessage": each.last.id,
        "lastWords": each.last.words,
        "turns": each.turns,
        "files": each.files,
        "commits": [{"hash": name or None, "subject": text} for text, name in each.commits.items()],
        **_bill(each.bill),
    }


def _bill(bill: Bill) -> BillJson:
    fresh, cached, written, output, *_ = bill.usage
    tokens: TokensJson = {"input": fresh, "cached": cached, "cacheWrite": written, "output": output}
    return {"tokens": tokens, **bill.as_json()}


@light_dataclass
class Arguments(Filters):
    limit: int = argument(
        "How many conversations to list.", default=20, check=is_limit, flags=("-n", "--limit")
    )


class Uncaptured(TypedDict):
    folder: str
    agents: list[str]


class Answer(TypedDict):
    since: str
    until: str
    projects: list[ProjectJson]
    totals: TotalsJson
    uncaptured: list[Uncaptured]


def run(call: Call, arguments: Arguments) -> Result[Answer]:
    query = arguments.as_query()
    until = clock.now() if query.until is None else min(max(query.until, 0), _LATEST)
    since = max(until - _WEEK + 1 if query.since is None else query.since, 0)
    if since > until:
        raise BadArgument(
            "since", "is in the future" if query.until is None else "is after `until`"
        )
    query = query.where(since=since)
    projects = _projects(call, query)
    uncaptured = _uncaptured(call) if query.scope == "all" and not call.confined else []

    @cache
    def page() -> Page:
        name = scope_name(call.log, query.scope)
        times = [each.last.time for project in projects for each in project.conversations]
        drawn = DigestPage(name, projects, (since, until), asdict(arguments))
        before = [] if times else newest(call.log, query.where(since=None), 1)
        drawn.draw(before[0].time if before else None)
        drawn.add_uncaptured([(each["folder"], each["agents"]) for each in uncaptured])
        return drawn.page

    data: Answer = {
        "since": clock.stamp(since),
        "until": clock.stamp(until),
        "totals": totals_json([each for project in projects for each in project.conversations]),
        "projects": [project_json(project, arguments.limit) for project in projects],
        "uncaptured": uncaptured,
    }
    sessions = [each["id"] for project in data["projects"] for each in project["conversations"]]
    opened = {way.arguments.get("around") for ways in page().offers.values() for way in ways}
    every = [each for project in projects for each in project.conversations]
    sessions += [each.id for each in every if each.last.id in opened]
    return Result(data, page, sessions=sessions)


def _projects(call: Call, query: Query) -> list[ProjectDigest]:
    """The busiest first. A project may have logged under several ids."""
    log, prices = call.log, Prices(call.settings)
    found = [
        (it.message.owner or it.message.stamp, it) for it in entries_within(log, query, prices)
    ]
    known: dict[object, ProjectDigest] = {}
    by_owner: dict[str | None, ProjectDigest] = {}
    for owner in sorted({log.project.id, *(owner for owner, _ in found)}):
        folder = project_folder(log, owner)
        name = log.project.id if owner in log.stamps else owner
        new = ProjectDigest(name, project_name(log, owner), str(folder) if folder else None)
        by_owner[owner] = known.setdefault(folder or owner, new)
    entries: dict[ProjectDigest, list[Entry]] = defaultdict(list)
    for owner, entry in found:
        entries[by_owner[owner]].append(entry)
    for project in known.values():
        project.conversations = conversations_in(project.id, entries[project])
        _add_notes(call, project, query)
    wanted = {each.id for project in known.values() for each in project.conversations}
    summaries = [
        it
        for each in by_project(log, query)
        for it in summaries_of(each, wanted, _TITLE_BYTES).values()
    ]
    wholes = {(by_owner.get(it.owner or None), it.id): it for it in tell_apart(summaries)}
    for project in known.values():
        for each in project.conversations:
            if whole := wholes.get((project, each.id)) or wholes.get((None, each.id)):
                each.title = whole.thread.replace("~", " ⇄ ") or whole.title
                each.goes_on |= query.until is not None and whole.last > query.until
    active = [each for each in known.values() if each.conversations or each.notes]
    return sorted(active, key=lambda each: -len(entries[each]))


def _add_notes(call: Call, project: ProjectDigest, query: Query) -> None:
    if not project.folder or query.scope == "global":
        return
    root = Path(project.folder)  # Another project is not opened, which would register it.
    place = call.project if project.id == call.project.id else Project(root, "", (), root)
    notes = [note for note in read_notes(place) if note.is_between(query.since, query.until)]
    if any(name not in ("since", "until") for name, _ in query.filters):
        ids = {entry.id for each in project.conversations for entry in each.entries}
        notes = [note for note in notes if note.message in ids]
    project.notes = notes


def _uncaptured(call: Call) -> list[Uncaptured]:
    from apx_ls.capture.all_projects import uncaptured  # It loads every agent's reader.

    if any("capture" in mistake.tables for mistake in call.settings.mistakes):
        return []
    return [{"folder": str(each.root), "agents": each.agents} for each in uncaptured(call.settings)]
