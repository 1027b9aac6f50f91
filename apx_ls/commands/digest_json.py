"""The digest as plain data."""

from typing import TypedDict

from apx_ls import clock
from apx_ls.db.digest import Conversation, Outcome, ProjectDigest, by_model
from apx_ls.db.prices import Bill, CostJson, added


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
    fresh, cached, written, output, _ = bill.usage
    tokens: TokensJson = {"input": fresh, "cached": cached, "cacheWrite": written, "output": output}
    return {"tokens": tokens, **bill.as_json()}
