"""A period's work by project and conversation, with how each ended and what it cost."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from attrs import Factory, define

from apx_ls.apc.notes import Note
from apx_ls.clock import DAY
from apx_ls.search.bills import Bill, Prices, added
from apx_ls.search.work import Work

Outcome = Literal["finished", "continued", "stopped", "failed", "failed check", "unanswered"]
_OUTCOMES: dict[str, Outcome] = {"cancelled": "stopped", "failed": "failed", "asked": "unanswered"}


class Entry(NamedTuple):
    work: Work
    bills: list[tuple[str, Bill]]
    """Each with its model."""


def priced(work: Work, prices: Prices) -> Entry:
    return Entry(work, [(each.model, prices.bill(work.time // DAY, each)) for each in work.spends])


def bill_of(entries: Iterable[Entry]) -> Bill:
    return added(bill for entry in entries for _, bill in entry.bills)


def is_turn(work: Work) -> bool:
    """A subagent's turns are a part of the turn that started it."""
    return work.ending not in ("", "asked") and not work.parent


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
    def own(self) -> list[Work]:
        every = [entry.work for entry in self.entries]
        return [work for work in every if work.ending and not work.parent] or every

    @property
    def last(self) -> Work:
        return self.own[-1]

    @cached_property
    def turns(self) -> int:
        return sum(map(is_turn, self.own))

    @cached_property
    def branch(self) -> str:
        return next((work.branch for work in reversed(self.own) if work.branch), "")

    @cached_property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for entry in self.entries for path in entry.work.files))

    @cached_property
    def commits(self) -> dict[str, str]:
        """Hashes by subject, so that an amended commit counts once."""
        return {subject: name for entry in self.entries for subject, name in entry.work.commits}

    @cached_property
    def failed_checks(self) -> list[str]:
        """Of the last turn that did anything."""
        return next((work.failed_checks for work in reversed(self.own) if work.steps), [])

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
        for work, priced_parts in self.entries:
            for model, bill in priced_parts:
                parts[work.payer, model].append(bill)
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
    parents = {entry.work.session: entry.work.parent for entry in entries}
    found: dict[str, Conversation] = {}
    for entry in entries:
        session, seen = entry.work.session, set()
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
