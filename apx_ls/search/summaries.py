"""A conversation in a few numbers. Each day has its own, and they add up."""

from typing import Any

from attrs import Factory, define

from apx_ls import clock
from apx_ls.ledger.message import Message
from apx_ls.secrets.scanning import shortened

TOTALS = ("turns", "actions", "failed_actions", "input_tokens", "output_tokens")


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

    def add(self, message: Message) -> None:
        self.messages += 1
        self.last, self.last_message = message.time, message.id
        self.thread = self.thread or message.thread
        self.parent = self.parent or message.origin.parent_session
        self.runtime = self.runtime or message.origin.runtime
        if not self.title:
            words = message.title or message.body
            self.title = shortened(" ".join(words.split(maxsplit=100)[:100]), 100)
        if message.type in ("agent", "tool"):
            usage = message.usage
            counts = [
                int(message.is_reply),
                message.step_count,
                message.failed_steps,
                usage.all_input,
                usage.output,
            ]
            self._count(message.author, counts)
        elif agent := message.agent:
            self._count(agent, [0] * len(TOTALS))

    def extend(self, later: "Summary") -> None:
        self.messages += later.messages
        self.last, self.last_message = later.last, later.last_message
        self.title, self.thread = self.title or later.title, self.thread or later.thread
        for agent, counts in later.agents.items():
            self._count(agent, counts)

    def _count(self, agent: str, counts: list[int]) -> None:
        before = self.agents.get(agent)
        self.agents[agent] = (
            [a + b for a, b in zip(before, counts, strict=True)] if before else counts
        )

    def as_json(self) -> dict[str, Any]:
        totals = [sum(counts[at] for counts in self.agents.values()) for at in range(len(TOTALS))]
        return {
            "id": self.id,
            "channel": self.channel,
            "title": self.title,
            "agents": sorted(self.agents),
            "thread": self.thread or None,
            "parent": self.parent or None,
            "started": clock.stamp(self.first),
            "last": clock.stamp(self.last),
            "last_message": self.last_message,
            "messages": self.messages,
            **dict(zip(TOTALS, totals, strict=True)),
        }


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


def totals_by_agent(summaries: list[Summary]) -> dict[str, dict[str, int]]:
    whole = Summary("", "", 0, 0, "")
    for summary in summaries:
        whole.extend(summary)
    return {
        agent: dict(zip(TOTALS, counts, strict=True))
        for agent, counts in sorted(whole.agents.items())
    }
