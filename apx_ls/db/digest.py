"""A period's work by project and conversation, with how each ended and what it cost."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import orjson
from attrs import Factory, define

from apx_ls.apc.notes import Note
from apx_ls.clock import DAY
from apx_ls.db import rows
from apx_ls.db.find import find_rows, sources_for
from apx_ls.db.prices import Bill, Prices, added
from apx_ls.db.query import Query
from apx_ls.db.sessions import spends_in
from apx_ls.db.titles import plan_named, title_from
from apx_ls.log.message import Message, text_of
from apx_ls.log.project_log import Log
from apx_ls.steps.outcome import TraceOutcome

Outcome = Literal["finished", "continued", "stopped", "failed", "failed check", "unanswered"]
_OUTCOMES: dict[str, Outcome] = {"cancelled": "stopped", "failed": "failed", "asked": "unanswered"}
_COLUMNS = f"role, outcome, usage, {rows.COLUMNS}"
_ASKING = ("prompt", "interjection")
_NONE = "[[], [], []]"


class Entry:
    """What one message did and cost."""

    def __init__(self, message: Message, outcome: TraceOutcome, bills: list[tuple[str, Bill]]):
        self.message, self.outcome, self.id, self.time = message, outcome, message.id, message.time
        self.bills = bills
        """Each with its model."""
        self.parent = text_of(message.meta.get("parent_session"))
        self.ending = message.status if message.is_reply else "asked" if message.is_prompt else ""

    @property
    def is_turn(self) -> bool:
        """A subagent's turns are a part of the turn that started it."""
        return self.ending not in ("", "asked") and not self.parent

    @property
    def words(self) -> str:
        """How a reply opens, or why it failed."""
        message = self.message
        return title_from(message.body or message.failure_reason) if message.is_reply else ""

    @property
    def plan(self) -> str:
        """The heading of the plan that a prompt holds, or that a stopped turn ended on."""
        message = self.message
        if message.is_prompt:
            return plan_named(message.body)
        remarks = message.remarks if message.status != "ok" else []
        return plan_named(remarks[-1].text) if remarks else ""


def entries_within(log: Log, query: Query, prices: Prices) -> list[Entry]:
    """Oldest first. Of prompts, only those that open with a plan or that nothing follows."""
    sources, found, followed = sources_for(log, query), [], set()
    queries = [query, query.where(session=None, parent=query.session)] if query.session else [query]
    for each in queries:
        for source, (role, outcome, usage, *row), _ in find_rows(sources, each, _COLUMNS):
            *_, session, _, body = row
            is_followed = (source, session) in followed
            followed.add((source, session))
            if role == "forgotten" or (role in _ASKING and is_followed and not plan_named(body)):
                continue
            if role or usage or outcome:
                message = rows.message_of(source.store, tuple(row))
                spends = spends_in(usage)
                bills = [(it.model, prices.bill(message.time // DAY, it)) for it in spends]
                found.append(Entry(message, TraceOutcome(*orjson.loads(outcome or _NONE)), bills))
    return sorted(found, key=lambda entry: (entry.time, entry.message.order))


def bill_of(entries: Iterable[Entry]) -> Bill:
    return added(bill for entry in entries for _, bill in entry.bills)


@define(eq=False)
class Conversation:
    """The part of it within the period, with its subagents' work."""

    project: str
    id: str
    entries: list[Entry] = Factory(list)
    title: str = ""
    goes_on: bool = False
    """After the period, or as the plan that opens another conversation."""

    @cached_property
    def own(self) -> list[Entry]:
        return [each for each in self.entries if each.ending and not each.parent] or self.entries

    @property
    def last(self) -> Entry:
        return self.own[-1]

    @cached_property
    def turns(self) -> int:
        return sum(each.is_turn for each in self.own)

    @cached_property
    def branch(self) -> str:
        return next(filter(None, (each.message.branch for each in reversed(self.own))), "")

    @cached_property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for entry in self.entries for path in entry.outcome.files))

    @cached_property
    def commits(self) -> dict[str, str]:
        """Hashes by subject, so that an amended commit counts once."""
        return {
            title_from(subject): name for it in self.entries for subject, name in it.outcome.commits
        }

    @cached_property
    def failed_checks(self) -> list[str]:
        """Of the last turn that did anything."""
        return next(
            (it.outcome.failed_checks for it in reversed(self.own) if it.message.step_count), []
        )

    @property
    def outcome(self) -> Outcome:
        if self.goes_on:
            return "continued"
        ended_well: Outcome = "failed check" if self.failed_checks else "finished"
        return _OUTCOMES.get(self.last.ending, ended_well)

    @property
    def is_unfinished(self) -> bool:
        return self.outcome not in ("finished", "continued")

    @cached_property
    def bills(self) -> dict[tuple[str, str], Bill]:
        """By agent and model."""
        parts = defaultdict(list)
        for entry in self.entries:
            for model, bill in entry.bills:  # A subagent's tokens belong to its runtime.
                parts[entry.message.origin.runtime or entry.message.author, model].append(bill)
        return {key: added(each) for key, each in parts.items()}

    @cached_property
    def bill(self) -> Bill:
        return added(self.bills.values())


@define(eq=False)
class ProjectDigest:
    id: str
    name: str
    folder: str | None
    conversations: list[Conversation] = Factory(list)
    """The latest first."""
    notes: list[Note] = Factory(list)


def conversations_in(project: str, entries: list[Entry]) -> list[Conversation]:
    """From one project's entries, oldest first."""
    parents = {entry.message.session: entry.parent for entry in entries}
    found: dict[str, Conversation] = {}
    for entry in entries:
        session, seen = entry.message.session, set()
        while (parent := parents.get(session)) and session not in seen:
            seen.add(session)
            session = parent
        if session not in found:
            found[session] = Conversation(project, session)
        found[session].entries.append(entry)
    # Approving a plan in a fresh context stops the turn that proposed it.
    begun = {each.own[0].plan: each for each in found.values() if each.own[0].ending == "asked"}
    for each in found.values():
        each.goes_on = bool(each.last.plan) and begun.get(each.last.plan, each) is not each
    return sorted(found.values(), key=lambda each: each.last.time, reverse=True)


def by_model(conversations: Iterable[Conversation]) -> list[tuple[str, str, Bill]]:
    """Each agent and model with its bill, the dearest first."""
    bills = defaultdict(list)
    for key, bill in (pair for each in conversations for pair in each.bills.items()):
        bills[key].append(bill)
    rows = [(agent, model, added(parts)) for (agent, model), parts in bills.items()]
    return sorted(rows, key=lambda row: (-(row[2].cost or 0), -row[2].usage.all_input, row[:2]))
