"""A conversation in a few numbers. Each day has its own, and they add up."""

from collections.abc import Iterator
from typing import TypedDict

from attrs import Factory, define

from apx_ls import clock
from apx_ls.ledger.message import Message
from apx_ls.ledger.spending import Spend
from apx_ls.ledger.usage import Usage
from apx_ls.search.titles import title_from, told_apart

TOTALS = ("turns", "actions", "failed_actions", "input_tokens", "output_tokens")


class SummaryJson(TypedDict):
    id: str
    channel: str
    title: str
    branch: str | None
    agents: list[str]
    thread: str | None
    parent: str | None
    started: str
    last: str
    last_message: str
    messages: int
    turns: int
    actions: int
    failed_actions: int
    input_tokens: int
    output_tokens: int


@define
class Summary:
    id: str
    channel: str
    first: int
    last: int
    last_message: str
    title: str = ""
    thread: str = ""
    parent: str = ""
    messages: int = 0
    agents: dict[str, list[int]] = Factory(dict)
    """Each agent's `TOTALS`."""
    runtime: str = ""
    named: bool = False
    """Whether the agent or the user gave the title."""
    prompts: list[str] = Factory(list)
    """The openings of the first two."""
    branches: list[str] = Factory(list)
    """The latest comes last."""
    spent: dict[str, list[int]] = Factory(dict)
    """A `Usage` for each `DAY SIZE MODEL`, since a price depends on all three."""
    owner: str = ""
    """As on a message. The index does not know it."""

    def add(self, message: Message) -> None:
        self.messages += 1
        self.last, self.last_message = message.time, message.id
        self.thread = self.thread or message.thread
        self.parent = self.parent or message.origin.parent_session
        self.runtime = self.runtime or message.origin.runtime
        if message.title:
            self.title, self.named = title_from(message.title), True
        elif not self.title:
            self.title = title_from(message.body)
        if len(self.prompts) < 2 and message.is_prompt:
            self.prompts.append(title_from(message.body))
        if message.branch:
            self._worked_on([message.branch])
        for model, beyond, used in message.spends if "usage" in message.meta else ():
            _add(self.spent, f"{message.time // clock.DAY} {beyond} {model}", list(used))
        if message.type in ("agent", "tool"):
            usage = message.usage
            counts = [
                int(message.is_reply),
                message.step_count,
                message.failed_steps,
                usage.all_input,
                usage.output,
            ]
            _add(self.agents, message.author, counts)
        elif agent := message.agent:
            _add(self.agents, agent, [0] * len(TOTALS))

    def extend(self, later: "Summary") -> None:
        self.messages += later.messages
        self.last, self.last_message = later.last, later.last_message
        self.title = later.title if later.named else self.title or later.title
        self.named, self.thread = self.named or later.named, self.thread or later.thread
        self.parent, self.runtime = self.parent or later.parent, self.runtime or later.runtime
        self.prompts = [*self.prompts, *later.prompts][:2]
        self._worked_on(later.branches)
        for agent, counts in later.agents.items():
            _add(self.agents, agent, counts)
        for key, counts in later.spent.items():
            _add(self.spent, key, counts)

    @property
    def spends(self) -> Iterator[tuple[int, Spend]]:
        """Each with its day."""
        for key, counts in self.spent.items():
            day, beyond, model = key.split(" ", 2)
            yield int(day), Spend(model, int(beyond), Usage(*counts))

    @property
    def branch(self) -> str:
        return self.branches[-1] if self.branches else ""

    def _worked_on(self, branches: list[str]) -> None:
        self.branches = [each for each in self.branches if each not in branches] + branches

    def as_json(self) -> SummaryJson:
        turns, actions, failed, tokens_in, tokens_out = (
            sum(counts[at] for counts in self.agents.values()) for at in range(len(TOTALS))
        )
        return {
            "id": self.id,
            "channel": self.channel,
            "title": self.title,
            "branch": self.branch or None,
            "agents": sorted(self.agents),
            "thread": self.thread or None,
            "parent": self.parent or None,
            "started": clock.stamp(self.first),
            "last": clock.stamp(self.last),
            "last_message": self.last_message,
            "messages": self.messages,
            "turns": turns,
            "actions": actions,
            "failed_actions": failed,
            "input_tokens": tokens_in,
            "output_tokens": tokens_out,
        }


def _add(sums: dict[str, list[int]], key: str, counts: list[int]) -> None:
    before = sums.get(key)
    sums[key] = [a + b for a, b in zip(before, counts, strict=True)] if before else counts


def summarise(messages: list[Message]) -> dict[str, Summary]:
    summaries: dict[str, Summary] = {}
    for message in messages:
        if message.is_forgotten:
            continue
        summary = summaries.get(message.session)
        if summary is None:
            summary = Summary(message.session, message.channel, message.time, 0, "")
            summaries[message.session] = summary
        summary.add(message)
    return summaries


def title_of(parts: list[Summary]) -> str:
    """That of one conversation's days together: its latest name, or else its first words."""
    title = ""
    for part in sorted(parts, key=lambda part: part.first):
        title = part.title if part.named else title or part.title
    return title


def tell_apart(summaries: list[Summary]) -> None:
    """Those that open alike gain their next prompt, or else their branch."""
    alike: dict[str, list[Summary]] = {}
    for summary in summaries:
        if not summary.named:
            alike.setdefault(summary.title, []).append(summary)
    for group in alike.values():
        words = ["".join(each.prompts[1:]) or each.branch for each in group]
        for summary, telling in zip(group, words, strict=True) if len(set(words)) > 1 else ():
            summary.title = told_apart(summary.title, telling)


def added_up(summaries: list[Summary]) -> Summary:
    """Their counts and their span, and no words."""
    first = min((each.first for each in summaries), default=0)
    whole = Summary("", "", first, max((each.last for each in summaries), default=0), "")
    for summary in summaries:
        for agent, counts in summary.agents.items():
            _add(whole.agents, agent, counts)
    return whole


def totals_by_agent(summaries: list[Summary]) -> dict[str, dict[str, int]]:
    return {
        agent: dict(zip(TOTALS, counts, strict=True))
        for agent, counts in sorted(added_up(summaries).agents.items())
    }
